"""The least-squares adjustment of every camera's pose, with the vehicle's stops and the wheel's scale.

Overlaps can't show a shift of all cameras along the track, nor a turn of them all about a circular bore's axis.
Each pose is drawn weakly to where it started, which settles both: the mean `ahead_m` and `angle_deg` stay as they were.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy import sparse

from calibration.errors import InputError
from calibration.fitting.joints import Joints
from calibration.fitting.sheets import Shot
from calibration.fitting.ties import Indices, Ties
from calibration.tunnel import Points, Tunnel
from calibration.view import BoreView, Optics

# How far each may be from its drawing: one standard deviation.
POSE = {"angle_deg": 2.0, "tilt_deg": 2.0, "roll_deg": 2.0, "right_m": 0.05, "up_m": 0.05, "ahead_m": 0.05}

_SLACK = np.array(list(POSE.values()))
_NUDGE = 1e-5
_ROUNDS = 16
_HELD = 1e-5
_FINEST_M = {"tie": 0.0001, "joint": 0.002, "step": 0.001}


class Estimate(msgspec.Struct, frozen=True):
    """`poses` has a row of POSE's keys for each camera. `stops_m` is how far the vehicle had come at each trigger."""

    poses: Points
    stops_m: Points
    wheel_scale: float = 1.0
    first_joint_m: float = 0.0


class Adjustment:
    """Everything is as the vehicle sees it, facing the way that it travels."""

    def __init__(
        self, cameras: Sequence[Optics], tunnel: Tunnel, sign: int, shots: Sequence[Shot], wheel_m: Points
    ) -> None:
        self._cameras, self._tunnel, self._sign = cameras, tunnel, sign
        self.camera_of = np.array([shot.camera for shot in shots])
        self._stop_of = np.array([shot.stop for shot in shots])
        self._shifts_m = np.array([shot.shift_m for shot in shots])
        self.start = Estimate(np.array([[getattr(camera, key) for key in POSE] for camera in cameras]), wheel_m)

    def view(self, camera: int, pose: Points) -> BoreView:
        optics = msgspec.structs.replace(self._cameras[camera], **dict(zip(POSE, pose.tolist(), strict=True)))
        if not self._tunnel.outline(self._sign).holds(np.array([optics.right_m, optics.up_m])):
            raise InputError("No mounting inside the tunnel fits these frames. Check [tunnel] and the cameras' lenses.")
        return BoreView(optics, self._tunnel, self._sign)

    def places_m(self, estimate: Estimate) -> Points:
        """What to add to each shot's view of the lining."""
        places_m: Points = self._shifts_m + np.outer(estimate.stops_m[self._stop_of], (1, 0))
        return places_m

    def on_lining(self, estimate: Estimate, shots: Indices, pixels: Points) -> Points:
        points = self.places_m(estimate)[shots]
        for camera, pose in enumerate(estimate.poses):
            own = self.camera_of[shots] == camera
            points[own] += self.view(camera, pose).to_lining(pixels[own])
        return points

    def gaps_m(self, estimate: Estimate, ties: Ties) -> Points:
        """From each tie's second sighting to its first."""
        first, second = (self.on_lining(estimate, ties.shots[:, side], ties.pixels[:, side]) for side in (0, 1))
        gaps_m, turn_m = first - second, self._tunnel.circumference_m
        gaps_m[:, 1] = (gaps_m[:, 1] + turn_m / 2) % turn_m - turn_m / 2
        return gaps_m

    def off_joints_m(self, estimate: Estimate, joints: Joints) -> Points:
        along_m = self.on_lining(estimate, joints.shots, joints.pixels)[:, 0]
        return along_m - estimate.first_joint_m - joints.rings * self._tunnel.ring_m

    def moves_m(self, estimate: Estimate) -> Points:
        """How far the middle of each camera's frame has moved on the lining."""
        middles = self._middles()
        still = Estimate(estimate.poses, self.start.stops_m)
        return self.on_lining(still, *middles) - self.on_lining(self.start, *middles)

    def solve(self, estimate: Estimate, ties: Ties, joints: Joints | None, shift_m: Points | None) -> Estimate:
        """Gauss-Newton, reweighted each round. Without `joints` the wheel gives the scale.

        `shift_m` is a surveyed datum: the frames' middles move by that much, on average.
        """
        poses, unknowns = estimate.poses.size, len(_vector(estimate))
        wheel_m = np.diff(self.start.stops_m)
        same = np.equal(*self.camera_of[ties.shots.T])
        steps = np.diff(np.eye(len(wheel_m) + 1, unknowns, poses), axis=0)
        steps[:, -2] = -wheel_m
        stops_slack = [_HELD, *np.full(len(wheel_m), 1e3)]
        slack = np.concatenate([np.resize(_SLACK, poses), stops_slack, [0.05 if joints else _HELD, 1e3]])
        for number in range(_ROUNDS):
            vector, least_m = _vector(estimate), 0.05 * 0.5**number
            gaps_m, off_steps_m = self.gaps_m(estimate, ties), steps @ vector
            slopes = [self._slopes(estimate, ties.shots[:, side], ties.pixels[:, side]) for side in (0, 1)]
            weights = np.empty(len(same))
            # The vehicle's sway spreads forward ties, and not those between cameras that fire together.
            for kind in (same, ~same):
                weights[kind] = _weights(np.hypot(*gaps_m[kind].T), max(least_m, _FINEST_M["tie"]))
            trust = _weights(off_steps_m, max(least_m, _FINEST_M["step"]))
            mean_step = trust @ steps / trust.sum()
            terms = [
                (slopes[0] - slopes[1], gaps_m.ravel(), weights.repeat(2)),
                (steps, off_steps_m, trust),
                # A step may slip, but not all of them: shrinking the whole tunnel would close any gap.
                (mean_step[None], mean_step[None] @ vector, np.full(1, _HELD**-2)),
                (np.eye(unknowns), vector - _vector(self.start), slack**-2),
            ]
            if joints:
                off_m = self.off_joints_m(estimate, joints)
                slope = self._slopes(estimate, joints.shots, joints.pixels)[::2].toarray()
                slope[:, -1] = -1
                terms.append((slope, off_m, _weights(off_m, max(least_m, _FINEST_M["joint"]))))
            if shift_m is not None:
                slope = self._slopes(estimate, *self._middles()).toarray().reshape(-1, 2, unknowns).mean(axis=0)
                slope[:, poses:] = 0
                terms.append((slope, self.moves_m(estimate).mean(axis=0) - shift_m, np.full(2, _HELD**-2)))
            matrix = sparse.vstack([sparse.csr_array(slope) for slope, _, _ in terms])
            weighted = matrix.T @ sparse.diags_array(np.concatenate([each for _, _, each in terms]))
            misses = np.concatenate([each for _, each, _ in terms])
            vector -= np.linalg.solve((weighted @ matrix).toarray(), weighted @ misses)
            estimate = Estimate(vector[:poses].reshape(-1, len(POSE)), vector[poses:-2], *vector[-2:].tolist())
        return estimate

    def _middles(self) -> tuple[Indices, Points]:
        return np.unique(self.camera_of, return_index=True)[1], np.array([each.middle_px for each in self._cameras])

    def _slopes(self, estimate: Estimate, shots: Indices, pixels: Points) -> sparse.csr_array:
        """Of each point's along and then round, against the unknowns. A point depends on one pose and one stop."""
        keys, here = len(POSE), self.on_lining(estimate, shots, pixels)
        nudged = (Estimate(estimate.poses + nudge, estimate.stops_m) for nudge in np.diag(_SLACK * _NUDGE))
        changes = np.stack([self.on_lining(each, shots, pixels) - here for each in nudged], axis=-1)
        slopes = np.dstack([changes / (_SLACK * _NUDGE), np.broadcast_to((1.0, 0.0), here.shape)])
        own = self.camera_of[shots, None] * keys + np.arange(keys)
        columns = np.column_stack([own, estimate.poses.size + self._stop_of[shots]]).repeat(2, axis=0)
        rows = np.arange(here.size).repeat(keys + 1)
        return sparse.csr_array((slopes.ravel(), (rows, columns.ravel())), (here.size, len(_vector(estimate))))


def _vector(estimate: Estimate) -> Points:
    return np.concatenate([estimate.poses.ravel(), estimate.stops_m, [estimate.wheel_scale, estimate.first_joint_m]])


def _weights(misses_m: Points, least_m: float) -> Points:
    """Cauchy's, on the misses' own scale, so that a false match or a cable that stands proud counts for little."""
    spread_m = max(float(np.median(np.abs(misses_m))), least_m) if len(misses_m) else least_m
    return 1 / (spread_m**2 + (misses_m / 2) ** 2)
