import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage, Equation, Notation
from pipeline.mosaic import axes
from pipeline.track.survey import Survey
from tests.large_result import made_up_manifest


@pytest.mark.parametrize(
    ("notation", "least_m", "ticks"),
    [
        (Notation(), 12, {"K1+000": 1000, "K1+020": 1020, "K1+040": 1040}),
        (Notation("station"), 25, {"STA 33+00": 1005.84, "STA 34+00": 1036.32}),
        (Notation("km"), 20, {"1 km": 1000, "1.02 km": 1020, "1.04 km": 1040}),
        (Notation(equations=(Equation(1010, 2003),)), 20, {"K1+000": 1000, "K2+020": 1027, "K2+040": 1047}),
    ],
)
def test_chainage_ticks_are_round_as_the_line_writes_them(notation, least_m, ticks):
    survey = Survey(replace(made_up_manifest(), start=Chainage(1000, notation)))
    assert {each.label: each.at_m for each in axes.chainage_ticks(survey, 995, 1050, least_m)} == pytest.approx(ticks)


def test_the_hours_are_directions_from_the_axis_in_any_section():
    survey = Survey(made_up_manifest(tunnel={"section": [[-2, 2], [3, 2], [3, -2], [-2, -2]]}))
    ticks = {each.label: each.at_m for each in axes.round_ticks(survey, -4.5, 5.5, 4)}
    assert ticks == pytest.approx({"9:00": -4, "12:00": 0, "3:00": 5}, abs=0.001)
