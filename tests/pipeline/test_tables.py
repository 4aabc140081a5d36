import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.chainage import read_number
from calibration.errors import InputError
from pipeline.tables import read_table


def lengths(folder, text):
    (folder / "t.csv").write_bytes(text.encode())
    return [row.value("length_mm", read_number) for row in read_table(folder / "t.csv", ("name", "length_mm"))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name;length_mm\na;1,250", [1.25]),
        ("name;length_mm\na;1.250", [1.25]),
        ("name\tlength_mm\na\t1,250\nb\t2,5", [1.25, 2.5]),
        ("Name,Length (mm)\na,12 mm\n\u200bb,\u202a3MM\0", [12, 3]),
        ('name,length_mm,note\na,1,"wet\nand dirty"\nb,2,6" pipe', [1, 2]),
    ],
)
def test_numbers_are_read_as_their_file_means_them(tmp_path, text, expected):
    assert lengths(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;length_mm\na;2,5\nb;1.250", "line 3: length_mm: .* could be 1,250 or 1250"),
        ("name;length_mm\na;2.5\nb;1,250", "line 3: length_mm: .* could be 1.250 or 1250"),
        ("name,length_mm\na,12 m", "isn't a number"),
        ('name,length_mm,note\na,1,"\nb,2,"\nc,3,', "line 2: a quote there runs on"),
        ('name,length_mm,note\na,1,"wet\nb,2', "line 2: a quote there runs on"),
    ],
)
def test_what_could_be_misread_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        lengths(tmp_path, text)


@given(
    numbers=st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=5),
    decimals=st.sampled_from([1, 2, 4]),
    mark=st.sampled_from(".,"),
    grouped=st.booleans(),
    name=st.text(st.characters(categories=("L", "P", "Zs")), max_size=8),
    dialect=st.fixed_dictionaries(
        {
            "delimiter": st.sampled_from(",;\t|"),
            "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
    ),
    above=st.sampled_from([[], [["Line 4, left; by night"], []], [["", ""]]]),
    header=st.sampled_from([["name", "length_mm"], [" NAME ", "Length (mm)"]]),
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_any_way_to_save_a_table_gives_its_numbers(
    tmp_path_factory, numbers, decimals, mark, grouped, name, dialect, above, header, bom
):
    values, text = [number / 10**decimals for number in numbers], io.StringIO()
    marks = str.maketrans(".,", ".," if mark == "." else ",.")
    body = [[name, f"{value:{',' * grouped}.{decimals}f}".translate(marks)] for value in values]
    csv.writer(text, **dialect).writerows([*above, header, ["", ""], *body, []])
    assert lengths(tmp_path_factory.getbasetemp(), bom + text.getvalue()) == values
