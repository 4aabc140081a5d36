from itertools import islice

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from calibration.gauge import Gauge
from calibration.grades import Grades
from models.findings import Findings
from models.tracing import Crack
from pipeline.accuracy import accuracy
from pipeline.gauging.flat import crack_sizes
from pipeline.gauging.sections import read_sections
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger
from pipeline.register.records import Observation
from pipeline.track.survey import Survey
from rig.config import resolve_config
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest
from tests.drawn_cracks import backgrounds, draw, measured_on, wander

PLAIN = np.full((200, 200), 150, np.uint8)


def traced(path, by_px=(1, -1)):
    """As a model would give it: in whole pixels, and off the middle."""
    corners = cv2.approxPolyDP((path[::10] + by_px).round().astype(np.int32), 1, closed=False)
    return [Crack([list(map(tuple, corners[:, 0].tolist()))], 0.99)]


def straight(width_px, degrees=30, darkness=0.8):
    path = 100 + np.outer(np.arange(-85, 85, 0.1), (np.cos(np.radians(degrees)), np.sin(np.radians(degrees))))
    return draw(PLAIN, path, np.full(len(path), width_px), darkness, 0.53), traced(path)


def test_cracks_drawn_on_real_photographs_meet_the_targets(shared_data):
    random = np.random.default_rng(0)
    pictures = islice(backgrounds(shared_data, "train", random, 256, crops=4), 120)
    score = accuracy(measured_on(pictures, random, lambda _, true: traced(true.path, random.uniform(-1.4, 1.4, 2))))
    assert score.cracks == 120
    assert score.width_of_allowed <= 1
    assert 0.85 <= score.in_interval <= 0.97
    assert score.span_of_allowed <= 1
    assert score.length_error <= 0.05


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
@pytest.mark.parametrize("width_px", [0.4, 1, 2.5, 7])
def test_a_crack_of_the_usual_darkness_has_its_width_in_any_direction(width_px, degrees):
    (size,) = crack_sizes(*straight(width_px, degrees), 10, Gauge())
    assert size.width.width_mm == pytest.approx(10 * width_px, rel=0.05)
    assert size.width.width_low_mm < 10 * width_px < size.width.width_high_mm


@pytest.mark.parametrize("width_px", [6, 14, 30])
def test_a_wide_pale_crack_is_measured_by_its_shape(width_px):
    (size,) = crack_sizes(*straight(width_px, darkness=0.45), 1, Gauge())
    assert size.width.width_mm == pytest.approx(width_px, rel=0.08)


def test_a_gap_and_a_blot_change_neither_the_width_nor_the_greatest():
    image, cracks = straight(1.2, 0)
    image[:, 30:70] = 150
    cv2.circle(image, (135, 100), 5, 20, -1)
    (size,) = crack_sizes(image, cracks, 1, Gauge())
    assert (size.width.width_mm, size.width.width_max_mm) == pytest.approx((1.2, 1.2), rel=0.06)


def test_a_line_on_plain_concrete_along_an_edge_or_in_the_dark_has_no_width():
    edge, cracks = PLAIN.copy(), traced(np.linspace((20, 100), (180, 100), 1601), 0)
    edge[100:] = 40
    for image in (PLAIN, edge, PLAIN * 0):
        assert crack_sizes(image, cracks, 1, Gauge())[0].width is None


def test_a_panorama_too_wide_for_opencv_is_gauged_alike():
    image, cracks = straight(2)
    panorama = np.pad(image, ((0, 0), (0, 33000)), "edge")
    assert crack_sizes(panorama, cracks, 1, Gauge())[0].width.width_mm == pytest.approx(2, rel=0.04)


def test_a_dense_frame_is_sampled():
    lines = [traced(wander(np.random.default_rng(seed), PLAIN.shape))[0].paths[0] for seed in range(300)]
    assert 300 <= len(read_sections(PLAIN, lines).area_px) <= 320


def row_of(image, cracks, grades=None, **optics):
    camera = {"width": 200, "height": 200, "field_deg": 2.122, "angle_deg": 0} | optics  # 0.5 mm/px
    run = Manifest(
        resolve_config({"camera": [camera]}, "rig.toml"), "simulated", Chainage(0), grades=grades or Grades()
    )
    seen = Observation(Frame(0, Trigger(0, 0, 0), 200, 200), Findings(cracks, []))
    merger = Merger(run)
    merger.add(Locator(Survey(run)).locate(replace(seen, sections=read_sections(image, cracks[0].paths))))
    return merger.revise().defects[0].row


def test_millimetres_allow_for_range_obliquity_and_the_gauge():
    along, across = straight(1.4, 90), straight(1.4, 0)
    square_mm = row_of(*along).width_mm
    assert square_mm == pytest.approx(0.7, rel=0.04)
    assert row_of(*along, up_m=-1.35).width_mm == pytest.approx(1.5 * square_mm, rel=0.02)
    assert row_of(*along, tilt_deg=45).width_mm == pytest.approx(2**0.5 * square_mm, rel=0.02)
    assert row_of(*across, tilt_deg=45).width_mm == pytest.approx(2 * square_mm, rel=0.02)
    assert row_of(*straight(1.4, darkness=0.5), gauge={"darkness": 0.5}).width_mm == pytest.approx(0.7, rel=0.04)


def test_a_width_near_a_break_says_to_gauge_on_site():
    row = row_of(*straight(1.4))
    assert (row.grade, row.note) == ("3", None)
    row = row_of(*straight(1.4), Grades("ours", (0.66,), ("watch", "repair"), "repair"))
    assert (row.grade, row.note) == ("repair", "gauge on site")
