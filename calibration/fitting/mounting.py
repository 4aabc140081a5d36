"""Refines each camera's pose from the overlaps and ring joints of a stretch of frames."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from calibration.errors import InputError
from calibration.fitting.adjustment import adjust, off_joints_m
from calibration.fitting.joints import find_joints
from calibration.fitting.poses import ONWARDS, Estimate, Placing
from calibration.fitting.sheets import Sheet, Shot
from calibration.fitting.ties import Indices, Ties, find_ties
from calibration.tunnel import Points, Tunnel
from calibration.view import Optics

# A wide search for a few ties brings the frames close enough for a narrow one to find many.
_WIDE = {"reach": 90, "most": 8}
_NARROW = {"reach": 10, "most": 24}
_FEWEST_TIES = 20
_WILD = 5.0  # times the median gap
_MOST_GAP_M = 0.005


class MountingFit(msgspec.Struct, frozen=True):
    """`cameras`, `places_m`, `before_m` and `after_m` have a row for each tie. Places are relative to the vehicle."""

    optics: dict[str, Optics]
    moves_m: Points
    sways_m: Points
    wheel_scale: float
    off_joints_m: Points
    joints: int
    cameras: Indices
    places_m: Points
    before_m: Points
    after_m: Points

    def of(self, camera: int) -> NDArray[np.bool_]:
        return np.asarray((self.cameras == camera).any(axis=1))

    def groups(self) -> list[list[str]]:
        """The cameras that ties join to each other."""
        names = list(self.optics)
        joined = DisjointSet(names)
        for a, b in _tied(self.cameras):
            joined.merge(names[a], names[b])
        return [[name for name in names if name in group] for group in joined.subsets()]


def fit_mounting(
    cameras: Mapping[str, Optics],
    tunnel: Tunnel,
    sign: int,
    shots: Sequence[Shot],
    wheel_m: Points,
    by_rings: bool = True,
    shift_m: Points | None = None,
) -> MountingFit:
    """`wheel_m` is the wheel's distance at each stop. It gives the scale unless the rings do."""
    names, turn_m = list(cameras), tunnel.circumference_m
    placing = Placing(list(cameras.values()), tunnel, sign, shots, wheel_m)
    estimate = placing.start
    ties = find_ties(shots, _sheets(placing, estimate, shots), placing.places_m(estimate), turn_m, **_WIDE)
    estimate = adjust(placing, estimate, ties)
    sheets, places_m = _sheets(placing, estimate, shots), placing.places_m(estimate)
    expected, ties = ties.overlapping, find_ties(shots, sheets, places_m, turn_m, **_NARROW)
    _require_tied(names, placing.camera_of[ties.shots], expected)
    joints = find_joints(shots, sheets, places_m, tunnel.ring_m) if by_rings else None
    estimate = adjust(placing, estimate, ties, joints, shift_m)

    gaps_m = np.hypot(*placing.gaps_m(estimate, ties)[0].T)
    tame = gaps_m < max(_WILD * np.median(gaps_m), sheets[0].cell_m)
    ties = Ties(ties.shots[tame], ties.pixels[tame], expected)
    steady = Estimate(estimate.poses, estimate.stops * ONWARDS)
    fit = MountingFit(
        optics={name: placing.view(camera, estimate.poses[camera]).optics for camera, name in enumerate(names)},
        moves_m=placing.moves_m(estimate),
        sways_m=placing.places_m(estimate) - placing.places_m(steady),
        wheel_scale=estimate.wheel_scale,
        off_joints_m=off_joints_m(placing, estimate, joints)[0] if joints else np.empty(0),
        joints=len(np.unique(joints.rings)) if joints else 0,
        cameras=placing.camera_of[ties.shots],
        places_m=placing.from_vehicle(estimate.poses, ties.shots[:, 0], ties.pixels[:, 0]),
        before_m=placing.gaps_m(placing.start, ties)[0],
        after_m=placing.gaps_m(estimate, ties)[0],
    )
    _require_tied(names, fit.cameras, expected)
    for camera, name in enumerate(names):
        if (gap_m := np.median(np.hypot(*fit.after_m[fit.of(camera)].T))) > _MOST_GAP_M:
            raise InputError(
                f"{name}'s overlaps still disagree by {gap_m * 1000:.0f} mm, so no mounting explains them. "
                "Calibrate its lens, check [tunnel], and record again on straight, smooth track."
            )
    return fit


def _sheets(placing: Placing, estimate: Estimate, shots: Sequence[Shot]) -> list[Sheet]:
    views = [placing.view(camera, pose) for camera, pose in enumerate(estimate.poses)]
    shapes = {shot.camera: shot.image.shape for shot in shots}
    cell_m = np.median([view.m_per_px * view.optics.width / shapes[index][1] for index, view in enumerate(views)])
    return [Sheet(view, shapes[index], float(cell_m)) for index, view in enumerate(views)]


def _tied(cameras: Indices) -> set[tuple[int, int]]:
    pairs, counts = np.unique(np.sort(cameras, axis=1), axis=0, return_counts=True)
    return {(a, b) for a, b in pairs[counts >= _FEWEST_TIES].tolist()}


def _require_tied(names: list[str], cameras: Indices, expected: set[tuple[int, int]]) -> None:
    tied = _tied(cameras)
    for camera, name in enumerate(names):
        if (camera, camera) not in expected:
            raise InputError(f"{name}'s frames barely overlap along the track. Record with a lower trigger.pitch_m.")
        if (camera, camera) not in tied:
            raise InputError(
                f"{name}'s frames don't match each other where they should overlap. "
                "Check its focus, flash and roll_deg, and the wheel, then record a stretch of bare lining again."
            )
    for a, b in sorted(expected):
        if (a, b) not in tied:
            raise InputError(
                f"{names[a]} and {names[b]} show nothing in common where they should overlap. Check that they aren't "
                "swapped, and are within 3° of their angle_deg, then record a stretch where no cable fills the overlap."
            )
