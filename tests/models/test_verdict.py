import pytest

from models.boxes import Box
from models.tracing import Crack
from models.verdict import is_look_alike

JAGGED = Crack([[(x, 100 + x % 30 // 3) for x in range(0, 600, 15)]], 0.8)


def test_a_smooth_line_is_a_look_alike_and_a_jagged_one_is_not():
    assert is_look_alike(Crack([[(0, 0), (200, 10), (400, 40)]], 0.8), [])
    assert not is_look_alike(JAGGED, [])


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        (Box("joint", 0.9, (0, 80, 4096, 130)), True),
        (Box("cable", 0.9, (280, 0, 330, 2168)), False),
        (Box("seepage", 0.9, (0, 0, 900, 900)), False),
    ],
    ids=["along a joint", "across a cable", "in seepage"],
)
def test_only_lying_along_a_fitting_counts_against_a_crack(box, expected):
    assert is_look_alike(JAGGED, [box]) is expected
