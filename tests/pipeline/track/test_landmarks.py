import numpy as np
import pytest

from calibration.chainage import Chainage
from pipeline.track.landmarks import LandmarkFinder
from pipeline.track.motion import CameraMotion
from rig.config import resolve_config
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest
from sim.lining import Lining, Renderer

SIZE = (768, 408)


def rig(**optics):
    return resolve_config({"camera": [{"width": SIZE[0], "height": SIZE[1], **optics}]}, None)


def seen(places_m, roll_deg=0.0, spoil=lambda image: image):
    """The camera is really rolled by a degree more than the rig says."""
    config, true = rig(roll_deg=roll_deg), rig(roll_deg=roll_deg - 1)
    finder = LandmarkFinder(Manifest(config, "vehicle", Chainage(0)))
    renderer = Renderer(Lining(config.tunnel, 21, 0), true.view(0))
    images = (spoil(renderer.frame(at_m, number)) for number, at_m in enumerate(places_m))
    return config.view(0), [finder.find(Frame(0, Trigger(0, 0, 0), *SIZE), image) for image in images]


def motion(view, marks, wheel_m):
    signatures = {number: each.signature for number, each in enumerate(marks)}
    moved = CameraMotion(signatures[0], view, np.diff(wheel_m, prepend=0), signatures.get)
    for number, signature in signatures.items():
        moved.see(number, signature)
    moved.conclude()
    return moved


@pytest.mark.parametrize("roll_deg", [0, 90, 180])
def test_joints_and_motion_are_measured_to_millimetres_however_the_camera_is_turned(roll_deg):
    places_m = [0.1, 0.85, 1.6, 2.35, 3.18, 3.58]
    view, marks = seen(places_m, roll_deg)
    joints_m = [
        at_m + view.to_lining(np.array(pixel))[0]
        for at_m, each in zip(places_m, marks, strict=True)
        for pixel in each.joints_px
    ]
    assert len(joints_m) >= 4
    assert joints_m == pytest.approx(np.round(np.divide(joints_m, 1.2)) * 1.2, abs=0.005)
    assert motion(view, marks, 0.75 * np.arange(6)).steps_m[1:] == pytest.approx(np.diff(places_m), abs=0.002)


def test_frames_a_ring_too_far_apart_do_not_match_by_their_joints_and_pockets():
    view, marks = seen([0, 0.75, 1.5, 2.25, 4.2, 7.35])
    assert motion(view, marks, 0.75 * np.arange(6)).apart.tolist() == [False] * 4 + [True] * 2


def test_rows_of_bolt_pockets_are_not_taken_for_joints():
    config = rig(angle_deg=16.65)
    finder, view = LandmarkFinder(Manifest(config, "vehicle", Chainage(0))), config.view(0)
    renderer = Renderer(Lining(config.tunnel, 7003, 0), view)
    for ring in range(6):
        middle = renderer.frame(0.6 + 1.2 * ring, ring)
        assert finder.find(Frame(0, Trigger(0, 0, 0), *SIZE), middle).joints_px == []


def test_dirt_on_the_lens_before_a_blank_wall_is_not_taken_for_standing_still():
    rng = np.random.default_rng(0)
    dirt = rng.normal(120, 10, SIZE[::-1])
    view, marks = seen([0] * 5, spoil=lambda _: rng.normal(dirt, 2).astype(np.uint8))
    moved = motion(view, marks, 0.75 * np.arange(5))
    assert np.isnan(moved.steps_m).all()
    assert not moved.apart.any()
    assert not any(each.joints_px for each in marks)


@pytest.mark.parametrize("size", [(1, 1), (30, 20), (3000, 40), (40, 3000), (700, 500)])
def test_a_flat_image_of_any_shape_is_safe(size):
    finder = LandmarkFinder(Manifest(rig(), "imported", Chainage(0), mm_per_px=1))
    found = finder.find(Frame(0, Trigger(0, 0, 0), *size), np.zeros(size[::-1], np.uint8))
    assert found is None or (found.joints_px, found.signature) == ([], None)
