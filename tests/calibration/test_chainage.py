import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.chainage import Notation, read_chainage, read_number
from calibration.errors import InputError


@pytest.mark.parametrize(
    ("text", "metres"),
    [
        ("K12+345.678", 12345.678),
        ("12+345.678", 12345.678),
        ("ZDK3+020", 3020),
        ("K3+20", 3020),
        ("12k345m", 12345),
        ("12.345 km", 12345),
        ("12345.6", 12345.6),
        ("12345.6 m", 12345.6),
        ("STA 123+45.67", 3762.960),
        ("12m 34ch", 19996.099),
        ("12m 748yd", 19996.099),
        (" k 12 + 345,678 ", 12345.678),
        ("\uff2b\uff11\uff12\uff0b\uff13\uff14\uff15\uff0e\uff16", 12345.6),
        ("12345,6", 12345.6),
        ("12,345.6", 12345.6),
        ("12.345,6", 12345.6),
        ("1.23456E+04", 12345.6),
        ("K0-012.5", -12.5),
        ("K0-1500", -1500),
        ("-0.4", -0.4),
    ],
)
def test_each_notation_reads_as_metres(text, metres):
    assert read_chainage(text).metres == pytest.approx(metres, abs=0.0005)


@pytest.mark.parametrize(("text", "choices"), [("123+45.67", "K123\\+45.67 or STA 123"), ("12,345", "12.345 or 12345")])
def test_an_ambiguous_chainage_names_the_choices(text, choices):
    with pytest.raises(InputError, match=choices):
        read_chainage(text)


@pytest.mark.parametrize(
    "text", ["", "K", "nan", "inf", "1e99", "K1+1000", "12m 80ch", "1.2.3", "2024-01-02", "K5-100"]
)
def test_what_is_no_chainage_is_refused(text):
    with pytest.raises(InputError):
        read_chainage(text)


def test_a_source_of_decimal_commas_settles_the_ambiguity():
    assert read_number("12,345", decimal_comma=True) == 12.345


def test_the_prefix_is_kept_and_rounding_carries():
    assert read_chainage("zdk3+020").notation.write(1999.9996) == "ZDK2+000.000"


@given(
    st.floats(-5000, 500_000),
    st.sampled_from(["plus", "k-m", "km", "metres", "station", "chains", "yards"]),
)
def test_what_is_written_reads_back_to_a_millimetre(metres, style):
    read = read_chainage(Notation(style).write(metres))
    assert read.metres == pytest.approx(metres, abs=0.0011)
    assert read.notation.style == style
