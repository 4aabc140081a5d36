"""Made-up ties, with faults that the renderer can't draw."""

from itertools import combinations

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from calibration.fitting.adjustment import adjust
from calibration.fitting.poses import Estimate, Placing
from calibration.fitting.sheets import Shot
from calibration.fitting.ties import Ties
from calibration.tunnel import Tunnel
from calibration.view import BoreView
from rig.config import load_config
from tests.true_rig import as_built, spread_mm, with_lenses

RIG = load_config(None)
TRUE = as_built(RIG, 1)


def seen(stops, points, sway_m=0.0, proud_share=0.0):
    """Shots and their ties. The vehicle sways sideways and rolls, and cables stand 60 mm proud of the lining."""
    rng = np.random.default_rng(0)
    lining = rng.uniform((-0.5, -6.5), (0.75 * stops, 6.5), (points, 2))
    proud = (lining[:, 1] * 2 % 1 < proud_share)[:, None]
    shots, pixels = [], []
    for stop in range(stops):
        right_m, roll_deg = rng.normal(0, (sway_m, np.degrees(sway_m / 2.7)))
        for index, camera in enumerate(TRUE.cameras):
            swayed = replace(camera, right_m=camera.right_m + right_m, angle_deg=camera.angle_deg + roll_deg)
            on, off = (
                BoreView(swayed, Tunnel(diameter_m)).to_pixels((lining - (0.75 * stop, 0)) * (1, diameter_m / 5.4))
                for diameter_m in (5.4, 5.28)
            )
            shots.append(Shot(index, stop, np.empty(0)))
            pixels.append(np.where(proud, off, on) + rng.normal(0, 0.3, on.shape))
    pixels = np.array(pixels)
    inside = ((pixels > 0) & (pixels < (4095, 2167))).all(axis=2)
    pairs = [(point, pair) for point in range(points) for pair in combinations(np.flatnonzero(inside[:, point]), 2)]
    both = np.array([pixels[pair, point] for point, pair in pairs])
    return shots, Ties(np.array([pair for _, pair in pairs]), both, set())


def adjusted(config, shots, ties):
    placing = Placing(config.cameras, config.tunnel, 1, shots, np.arange(shots[-1].stop + 1) * 0.75)
    poses = adjust(placing, placing.start, ties).poses
    return replace(config, cameras=tuple(placing.view(index, pose).optics for index, pose in enumerate(poses)))


def test_lenses_that_were_never_calibrated_are_estimated():
    assert spread_mm(adjusted(RIG, *seen(12, 6000)), TRUE) < 8


def test_wrong_lenses_cannot_shrink_the_tunnel_to_close_their_gaps():
    wrong = replace(RIG, cameras=tuple(replace(each, distortion=(0.001, 0, 0, 0, 0)) for each in RIG.cameras))
    assert spread_mm(adjusted(wrong, *seen(4, 6000)), TRUE) < 40


def test_sway_cables_and_false_matches_barely_move_the_fit():
    shots, ties = seen(24, 6000, sway_m=0.005, proud_share=0.15)
    ties.pixels[::10, 0] += np.random.default_rng(0).uniform(-200, 200, ties.pixels[::10, 0].shape)
    assert spread_mm(adjusted(with_lenses(RIG, TRUE), shots, ties), TRUE) < 5


def test_sway_moves_a_frame_as_a_rigid_vehicle_would():
    camera = replace(TRUE.cameras[1], tilt_deg=15, right_m=-0.4, up_m=0.2, ahead_m=0.3)
    placing = Placing([camera], RIG.tunnel, 1, [Shot(0, 0, np.empty(0))], np.zeros(1))
    stop, pixels = np.array([0.1, -0.08, 0.12, 0.004, -0.003, 2]), np.array([[0.0, 0.0], [4000.0, 2000.0]])
    swayed = placing.on_lining(Estimate(placing.start.poses, stop[None]), np.zeros(2, int), pixels)[0]
    # Taken back into the vehicle's own frame, each of those points must lie on its pixel's ray.
    place = np.array([camera.right_m, camera.ahead_m, camera.up_m])
    seen, steady = (
        np.insert(RIG.tunnel.outline().points(points[:, 1]), 1, points[:, 0], axis=1)
        for points in (swayed, BoreView(camera, RIG.tunnel).to_lining(pixels))
    )
    carried = (seen - stop[[3, 5, 4]]) @ cv2.Rodrigues(np.radians(stop[:3]))[0]
    assert np.cross(carried - place, steady - place) == pytest.approx(np.zeros((2, 3)), abs=2e-4)
