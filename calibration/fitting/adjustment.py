"""The least-squares adjustment of every camera's pose, with the vehicle's motion and the wheel's scale.

Overlaps can't show a shift of all cameras along the track, nor a turn of them all about a circular bore's axis.
Each pose is drawn weakly to where it started, which settles both: the mean `ahead_m` and `angle_deg` stay put.
"""

from collections.abc import Iterator

import msgspec
import numpy as np
from scipy import sparse

from calibration.fitting.joints import Joints
from calibration.fitting.poses import Estimate, Placing
from calibration.fitting.ties import Ties
from calibration.tunnel import Points

# How far each value may be from its start: one standard deviation.
_HELD, _FREE = 1e-5, 1e3
_POSE_SLACK = (2.0, 2.0, 2.0, 0.05, 0.05, 0.05)
_LENS_SLACK = (1.0, 0.1)
_STOP_SLACK = (0.03, 0.06, 0.03, 0.003, 0.002, _FREE)
_WHEEL_SLACK = 0.05

_ROUNDS = 14
_COARSEST_M = 0.05  # the first round's tolerance, which then halves, down to these
_TIE_M, _JOINT_M, _STEP_M = 0.0001, 0.002, 0.001


class _Term(msgspec.Struct, frozen=True):
    slopes: Points | sparse.csr_array
    misses: Points
    weights: Points


def adjust(
    placing: Placing, estimate: Estimate, ties: Ties, joints: Joints | None = None, shift_m: Points | None = None
) -> Estimate:
    """Gauss-Newton, reweighted each round. Without `joints` the wheel gives the scale.

    `shift_m` is a surveyed datum: the frames' middles move by that much, on average.
    """
    for number in range(_ROUNDS):
        least_m = _COARSEST_M * 0.5**number
        gaps_m, slopes = placing.gaps_m(estimate, ties)
        terms = [
            _Term(slopes, gaps_m.ravel(), _weights(np.hypot(*gaps_m.T), max(least_m, _TIE_M)).repeat(2)),
            _near_start(placing, estimate, _WHEEL_SLACK if joints else _HELD),
            *_steps(placing.start, estimate, max(least_m, _STEP_M)),
        ]
        if joints:
            off_m, slopes = off_joints_m(placing, estimate, joints)
            terms.append(_Term(slopes, off_m, _weights(off_m, max(least_m, _JOINT_M))))
        if shift_m is not None:
            terms.append(_datum(placing, estimate, shift_m))
        matrix = sparse.vstack([sparse.csr_array(term.slopes) for term in terms])
        weighted = matrix.T @ sparse.diags_array(np.concatenate([term.weights for term in terms]))
        misses = np.concatenate([term.misses for term in terms])
        estimate = estimate.moved(-np.linalg.solve((weighted @ matrix).toarray(), weighted @ misses))
    return estimate


def off_joints_m(placing: Placing, estimate: Estimate, joints: Joints) -> tuple[Points, Points]:
    """With the slopes."""
    points, both = placing.on_lining(estimate, joints.shots, joints.pixels)
    slopes = both[::2].toarray()
    slopes[:, -1] = -1
    return points[:, 0] - estimate.first_joint_m - joints.rings * placing.tunnel.ring_m, slopes


def _near_start(placing: Placing, estimate: Estimate, wheel_slack: float) -> _Term:
    start = placing.start
    poses = [(*_POSE_SLACK, *((_HELD, _HELD) if each.lens_is_calibrated else _LENS_SLACK)) for each in placing.cameras]
    stops = np.tile(_STOP_SLACK, (len(start.stops), 1))
    stops[0, -1] = _HELD
    slack = Estimate(np.array(poses), stops, wheel_slack, _FREE).vector()
    return _Term(np.eye(len(slack)), estimate.vector() - start.vector(), slack**-2)


def _steps(start: Estimate, estimate: Estimate, least_m: float) -> Iterator[_Term]:
    """From each stop to the next is what the wheel counted, to its scale."""
    vector, keys = estimate.vector(), len(_STOP_SLACK)
    slopes = np.diff(np.eye(len(vector))[start.poses.size + keys - 1 : -2 : keys], axis=0)
    slopes[:, -2] = -np.diff(start.stops[:, -1])
    weights = _weights(slopes @ vector, least_m)
    yield _Term(slopes, slopes @ vector, weights)
    # A step may slip, but not all of them: shrinking the whole tunnel would close any gap.
    mean = (weights @ slopes / weights.sum())[None]
    yield _Term(mean, mean @ vector, np.full(1, _HELD**-2))


def _datum(placing: Placing, estimate: Estimate, shift_m: Points) -> _Term:
    slopes = placing.on_lining(estimate, *placing.middles())[1].toarray().reshape(len(estimate.poses), 2, -1)
    slopes[..., estimate.poses.size :] = 0
    return _Term(slopes.mean(axis=0), placing.moves_m(estimate).mean(axis=0) - shift_m, np.full(2, _HELD**-2))


def _weights(misses_m: Points, least_m: float) -> Points:
    """Cauchy's, on the misses' own scale, so that a false match or a cable that stands proud counts for little."""
    spread_m = max(float(np.median(np.abs(misses_m))), least_m) if len(misses_m) else least_m
    return 1 / (spread_m**2 + (misses_m / 2) ** 2)
