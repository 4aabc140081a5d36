import json

import numpy as np
import pytest

from calibration.errors import InputError
from models.datasets import examples
from pipeline.mosaic.footprints import Footprints
from pipeline.review.anchoring import sightings
from pipeline.review.decisions import Review
from pipeline.review.labelling import export_labels
from pipeline.review.records import Judgement
from tests.painted import analyse, painted_result

REAL = [(99.9, -1.2), (100.1, -0.9), (100.2, -0.5)]
UNSEEN = [(99.8, -0.8), (99.9, -0.4)]
PEN = [(101.4, 0.5), (101.6, 1.0)]
WET = [(102.1, -1.0), (102.4, -0.7)]


@pytest.fixture
def result(tmp_path):
    made = painted_result(tmp_path, lines=[REAL, UNSEEN, PEN])
    analyse(made, [REAL, UNSEEN, PEN], [WET])
    review = Review(made)
    for at, said in ((1, "confirmed"), (2, "rejected"), (3, "confirmed")):
        review.decide(at, Judgement(said), sightings(review.proposed[at], made, Footprints(made)))
    return made


def test_labels_lie_on_the_cracks_and_a_rejection_is_a_line_that_is_no_crack(result, tmp_path):
    assert str(export_labels(result, tmp_path / "set")) == "2 crops of confirmed defects and 1 of rejected ones"
    real, pen, wet = examples(tmp_path / "set", "train")
    image, mask = real.read()
    assert np.median(image[mask]) == 20
    assert mask[image == 20].mean() > 0.9, "the crack that nobody reviewed must not be taught as background"
    said = sorted(shape["description"] for shape in json.loads(real.labels.read_text())["shapes"])
    assert said == ["model-labelled, checked in review", "model-labelled, not reviewed"]
    image, mask = pen.read()
    assert (image == 20).sum() > 300
    assert not mask.any()
    assert [thing.kind for each in (pen, wet) for thing in each.read_things()[1]] == ["lookalike", "seepage"]


def test_what_the_latest_model_misses_is_still_exported(result, tmp_path):
    analyse(result)
    assert export_labels(result, tmp_path / "set").confirmed == 2


@pytest.mark.parametrize("decided", [REAL[:2], REAL], ids=["a part", "the whole"])
def test_all_of_a_confirmed_crack_is_drawn_after_a_new_analysis_and_none_of_it_needlessly(tmp_path, decided):
    made = painted_result(tmp_path, lines=[REAL])
    analyse(made, [decided])
    (review := Review(made)).decide(0, Judgement("confirmed"), sightings(review.proposed[0], made, Footprints(made)))
    analyse(made, [np.add(REAL, 0.001)])
    export_labels(made, tmp_path / "set")
    (crop,) = examples(tmp_path / "set", "train")
    image, mask = crop.read()
    assert mask[image == 20].mean() > 0.9
    assert len(json.loads(crop.labels.read_text())["shapes"]) == (1 if decided == REAL else 2)


def test_a_crack_that_is_reclassified_is_exported_as_a_box(result, tmp_path):
    review = Review(result)
    review.decide(2, Judgement("confirmed", "spalling"), sightings(review.proposed[2], result, Footprints(result)))
    export_labels(result, tmp_path / "set")
    shapes = (shape for path in (tmp_path / "set").glob("*.json") for shape in json.loads(path.read_text())["shapes"])
    assert [shape["shape_type"] for shape in shapes if shape["label"] == "spalling"] == ["rectangle"]


def test_labels_are_never_overwritten(result, tmp_path):
    export_labels(result, tmp_path / "set")
    with pytest.raises(InputError, match="never overwritten"):
        export_labels(result, tmp_path / "set")
