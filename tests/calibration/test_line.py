import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.chainage import Equation, Notation, read_chainage
from calibration.errors import InputError
from calibration.line import load_line

LONG = '[[equation]]\nback = "K1+210"\nahead = "K1+200"\n'
SHORT = '[[equation]]\nback = "K1+195"\nahead = "K1+200"\n'


@pytest.fixture
def line(tmp_path):
    def load(text):
        (tmp_path / "line.toml").write_text(text, encoding="utf-8")
        return load_line(tmp_path / "line.toml").notation

    return load


def metres(text, notation):
    return read_chainage(text, line=notation).metres


# The source gives each chain's length and not its place, which doesn't change the distance.
@pytest.mark.parametrize(
    ("start", "equations", "distance_m"),
    [
        ("CK1+525.069", [("CK2+072.255", "CK2+600")], 1208.636),
        ("CK1+524.798", [("CK1+814.302", "CK1+800"), ("CK2+063.470", "CK2+600")], 1214.424),
    ],
)
def test_the_two_real_lines_have_their_published_lengths(line, start, equations, distance_m):
    notation = line("".join(f'[[equation]]\nback = "{back}"\nahead = "{ahead}"\n' for back, ahead in equations))
    assert metres("CK3+261.45", notation) - metres(start, notation) == pytest.approx(distance_m, abs=1e-6)


def test_a_value_in_a_long_chain_names_both_places_and_either_can_be_chosen(line):
    notation = line(LONG)
    with pytest.raises(
        InputError, match=re.escape("'K1+205.000 back' (1205.000 m) or 'K1+205.000 ahead' (1215.000 m)")
    ):
        metres("K1+205", notation)
    assert [metres(text, notation) for text in ("K1+205 back", "k1+205 (AH)", "K1+211")] == [1205, 1215, 1221]
    written = [notation.write(at_m) for at_m in (1199, 1205, 1215, 1221)]
    assert written == ["K1+199.000", "K1+205.000 back", "K1+205.000 ahead", "K1+211.000"]


def test_a_value_in_a_short_chain_names_the_nearest_that_exist(line):
    notation = line(SHORT)
    with pytest.raises(InputError, match=re.escape("K1+195.000 or K1+200.000")):
        metres("K1+197", notation)
    assert metres("K1+195", notation) == metres("K1+200", notation) == 1195


def test_a_prefix_can_change_at_an_equation_and_then_tells_the_sections_apart(line):
    notation = line('[[equation]]\nback = "ZDK5+000"\nahead = "ZCK0+000"\n')
    assert (metres("ZDK0+100", notation), metres("ZCK0+100", notation)) == (100, 5100)
    assert notation.write(5100) == "ZCK0+100.000"
    with pytest.raises(InputError, match="another track"):
        metres("YDK0+100", notation)


@pytest.mark.parametrize(
    ("style", "text", "expected_m"),
    [
        ("station", "123+45.67", 3762.960),
        ("plus", "123+45.67", 123045.67),
        ("chains", "12.34", 19996.099),
        ("chains", "12,34", 19996.099),
        ("yards", "12.0748", 19996.099),
        ("km", "12.34", 12340),
        ("plus", "12.34", 12.34),
        ("chains", "12.34 m", 12.34),
        ("station", "K12+345", 12345),
    ],
)
def test_the_lines_notation_settles_a_bare_number(line, style, text, expected_m):
    assert metres(text, line(f'notation = "{style}"')) == pytest.approx(expected_m, abs=0.0005)


@pytest.mark.parametrize(("style", "text"), [("chains", "12.3"), ("station", "12345.67"), ("km", "12345.6")])
def test_a_bare_number_that_the_line_cannot_settle_names_the_choices(line, style, text):
    with pytest.raises(InputError, match=f"Write {text} m, or "):
        metres(text, line(f'notation = "{style}"'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG.replace("[[equation]]", "[equation]"), "double brackets"),
        ("", "is empty"),
        ('notation = "miles"', "Use one of plus, k-m"),
        (LONG + SHORT, "equation #2: K1+195.000 isn't past the equation before"),
        (LONG.replace("K1+200", "soon"), "equation #1: 'soon' isn't a chainage"),
        (LONG.replace("ahead", "forward"), "unknown key `forward`"),
        ('notation = "chains"\n[[equation]]\nback = 12.30\nahead = 12.40\n', "put quotes round 12.3"),
    ],
)
def test_a_bad_line_file_is_refused_by_equation(line, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        line(text)


@given(
    st.sampled_from(["plus", "k-m", "km", "metres", "station", "chains", "yards"]),
    st.lists(st.tuples(st.floats(1, 300), st.floats(-400, 400)), max_size=5),
    st.floats(-50, 1500),
    st.booleans(),
)
def test_any_place_on_any_line_reads_back_from_what_is_written(style, chains, beyond_m, at_equation):
    equations, at_m, offset_m = [], 3000.0, 0.0
    for length_m, jump_m in chains:
        at_m, offset_m = at_m + length_m, offset_m + jump_m
        equations.append(Equation(at_m, at_m + offset_m))
    notation, place_m = (
        Notation(style, "ZDK", tuple(equations)),
        at_m + beyond_m / 1e5 if at_equation else 3000 + beyond_m,
    )
    assert metres(notation.write(place_m), notation) == pytest.approx(place_m, abs=0.0035)
