import numpy as np
import pytest
from msgspec.structs import asdict, replace

from pipeline.mosaic.footprints import Footprints
from pipeline.register.records import Revision
from pipeline.review.anchoring import sightings
from pipeline.review.decisions import Review, reviewed_rows
from pipeline.review.records import Judgement, is_traced
from tests.painted import analyse, painted_result

LONG = np.array([(100.0, -0.6), (101.6, 0.5)])
BLEMISH = np.array([(101.0, -1.2), (101.2, -1.2)])
WET = [(101.9, 0.8), (102.2, 1.1)]


@pytest.fixture
def result(tmp_path):
    made = painted_result(tmp_path, lines=[LONG, BLEMISH])
    analyse(made, [LONG, BLEMISH], [WET])
    return made


def decide(result, at, **said):
    review = Review(result)
    review.decide(at, Judgement(**said), sightings(review.proposed[at], result, Footprints(result)))


def reviewed(result):
    return Review(result).defects


def states(result):
    assert list(reviewed_rows(result)) == [each.row for each in reviewed(result)]
    return [(each.row.kind, each.row.review, each.row.review_note) for each in reviewed(result)]


def test_a_gauged_width_sets_the_grade_and_another_kind_has_none(result):
    decide(result, 0, review="confirmed", gauged_mm=1.4, note="wet, 3 o'clock")
    decide(result, 1, review="confirmed", kind="spalling", gauged_mm=1.4)
    first, second, third = (defect.row for defect in reviewed(result))
    assert (first.review, first.gauged_mm, first.grade, first.review_note) == ("confirmed", 1.4, "4", "wet, 3 o'clock")
    assert (second.kind, second.grade, second.gauged_mm, third.review) == ("spalling", None, None, None)


def test_decisions_follow_their_defects_when_another_model_names_and_traces_them_otherwise(result):
    decide(result, 0, review="confirmed", note="long")
    decide(result, 1, review="rejected", note="pen")
    decide(result, 2, review="confirmed", kind="spalling")
    before = [defect.row.id for defect in reviewed(result)]
    newcomers = [[(99.7, -0.3), (99.7, -1.3)], BLEMISH + np.array([-0.05, 0.06])]
    shorter = LONG + np.array([(0.16, 0.114), (0, 0.004)])
    analyse(result, [*newcomers, shorter, BLEMISH + 0.005], [np.add(WET, 0.03)])
    assert before[0] in [defect.row.id for defect in reviewed(result) if defect.row.review is None]
    assert states(result) == [
        ("crack", None, None),
        ("crack", "confirmed", "long"),
        ("crack", None, None),
        ("crack", "rejected", "pen"),
        ("spalling", "confirmed", None),
    ]


def test_a_decision_that_fits_no_row_is_kept_and_applies_when_the_defect_is_found_again(result):
    decide(result, 0, review="confirmed", note="long")
    analyse(result, [BLEMISH])
    assert states(result) == [("crack", None, None)]
    assert [decision.judgement.note for decision in Review(result).unmatched()] == ["long"]
    analyse(result, [LONG + 0.003])
    assert states(result) == [("crack", "confirmed", "long")]
    assert Review(result).unmatched() == []


def test_a_rejected_blemish_never_rejects_a_long_crack_that_passes_through_it(result):
    decide(result, 1, review="rejected")
    analyse(result, [[(100.2, -1.2), (102.0, -1.2)]])
    assert states(result) == [("crack", None, None)]
    assert len(Review(result).unmatched()) == 1


def test_a_gauged_hairline_never_lowers_the_grade_of_a_wide_crack_that_it_joins(result):
    decide(result, 1, review="confirmed", gauged_mm=0.1)
    analyse(result, [[(100.2, -1.2), (102.0, -1.2)]])
    (joined,) = result.defects()
    result.revise(Revision([replace(joined, row=replace(joined.row, width_mm=2.0, grade="5"))], []))
    (row,) = reviewed_rows(result)
    assert (row.review, row.grade, row.gauged_mm) == ("confirmed", "5", None)
    assert row.review_note == "a part was gauged at 0.1 mm"
    decide(result, 0, **asdict(Review(result).judgement(0)))
    assert list(reviewed_rows(result)) == [row]
    analyse(result, [BLEMISH])
    assert [(each.gauged_mm, each.review_note) for each in reviewed_rows(result)] == [(0.1, None)]


def test_a_patch_that_is_made_a_crack_is_still_only_a_box(result):
    decide(result, 2, review="confirmed", kind="crack")
    assert not is_traced(reviewed(result)[2].row)


def test_rows_that_split_share_a_decision_and_rows_that_join_keep_both(result):
    halves = [[(100.0, -0.6), (100.64, -0.16)], [(100.96, 0.06), (101.6, 0.5)]]
    decide(result, 0, review="confirmed", note="whole")
    analyse(result, halves)
    assert states(result) == [("crack", "confirmed", "whole")] * 2
    decide(result, 0, review="confirmed", note="wide end", gauged_mm=1.2)
    assert [note for *_, note in states(result)] == ["wide end", "whole"]
    decide(result, 1, review="confirmed", note="fine end", gauged_mm=0.3)
    analyse(result, [LONG])
    (row,) = (defect.row for defect in reviewed(result))
    assert (row.review_note, row.gauged_mm) == ("wide end; fine end", 1.2)
    decide(result, 0)
    assert states(result) == [("crack", None, None)]
    assert Review(result).unmatched() == []
