"""Which pieces are parts of one crack. Each test looks at two pieces alone, so order can't matter."""

import numpy as np
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.register.patch import Patch

MAX_GAP_M = 0.20  # behind a cable, across a joint, or too faint to see

_FORK_GAP_M = 0.020  # from a branch's tip to its trunk; parallel cracks 30 mm apart stay two
_SHORT_GAP_M = 0.050
_SHORT_GAP_COS = 0.5
_LONG_GAP_COS = 0.85
_SIDESTEP_M = 0.025
_WANDER = 0.25  # a crack's heading holds only roughly, so a longer gap may add this much of itself sideways


def links(a: Patch, b: Patch, shift: Points) -> set[tuple[int, int]]:
    """Pairs of a piece of `a` and a piece of `b`, with `b` moved by `shift` to a's side of the invert."""
    reach_m = max(a.reach_m, b.reach_m)
    pairs = _near(a, b.points + shift, b.owners, reach_m) if a is not b else set()
    fork_m = max(_FORK_GAP_M, reach_m)
    pairs |= _near(a, b.tips + shift, b.tip_owners, fork_m)
    pairs |= {(i, j) for j, i in _near(b, a.tips - shift, a.tip_owners, fork_m)}
    return pairs | _facing(a, b, shift)


def _near(patch: Patch, points: Points, owners: np.ndarray, within_m: float) -> set[tuple[int, int]]:
    inside = ((points >= patch.low - within_m) & (points <= patch.high + within_m)).all(axis=1)
    if not inside.any():
        return set()
    close = patch.tree.sparse_distance_matrix(KDTree(points[inside]), within_m, output_type="ndarray")
    codes = np.unique(patch.owners[close["i"]] << 32 | owners[inside][close["j"]])
    return set(zip((codes >> 32).tolist(), (codes & 0xFFFFFFFF).tolist(), strict=True))


def _facing(a: Patch, b: Patch, shift: Points) -> set[tuple[int, int]]:
    """Ends that point at each other across a gap."""
    close = KDTree(a.tips).sparse_distance_matrix(KDTree(b.tips + shift), MAX_GAP_M, output_type="ndarray")
    i, j, gap_m = close["i"], close["j"], close["v"]
    gap, onward, back = b.tips[j] + shift - a.tips[i], a.headings[i], b.headings[j]
    least = gap_m * np.where(gap_m <= _SHORT_GAP_M, _SHORT_GAP_COS, _LONG_GAP_COS)
    common = onward - back
    sidestep = np.abs(gap[:, 0] * common[:, 1] - gap[:, 1] * common[:, 0])
    facing = (
        ((gap * onward).sum(axis=1) >= least)
        & (-(gap * back).sum(axis=1) >= least)
        & (sidestep <= np.maximum(_SIDESTEP_M, _WANDER * gap_m) * np.hypot(*common.T))
    )
    return set(zip(a.tip_owners[i[facing]].tolist(), b.tip_owners[j[facing]].tolist(), strict=True))
