"""Which parts belong to one defect. Each test looks at two frames alone, so order can't matter.

`shift` moves the second frame to the first one's side of the invert.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.register.patch import Patch

MAX_GAP_M = 0.28

_FORK_GAP_M = 0.020  # from a branch's tip to its trunk; parallel cracks 30 mm apart stay two
_OPEN_GAP_M = 0.18  # too faint to see, or in a bolt pocket; any longer gap must be behind a fitting
_FACING_COS = 0.6
_SIDESTEP_M = 0.025
_WANDER = 0.45  # a crack's heading holds only roughly, so a longer gap may add this much of itself sideways
_FITTING_MARGIN_M = 0.02
_HIDDEN_SHARE = 0.7
_BESIDE_M = 0.05

Links = set[tuple[int, int]]


def crack_links(a: Patch, b: Patch, shift: Points) -> Links:
    if not (len(a.points) and len(b.points)):
        return set()
    reach_m = max(a.reach_m, b.reach_m)
    fork_m = max(_FORK_GAP_M, reach_m)
    links = _facing(a, b, shift) | _near(a, b.tips + shift, b.tip_owners, fork_m)
    if a is not b:
        links |= _near(a, b.points + shift, b.owners, reach_m)
        links |= {(i, j) for j, i in _near(b, a.tips - shift, a.tip_owners, fork_m)}
    return links


def area_links(a: Patch, b: Patch, shift: Points) -> Links:
    return {
        (i, j)
        for i, one in enumerate(a.areas)
        for j, other in enumerate(b.areas)
        if one.kind == other.kind
        and (np.maximum(one.low, other.low + shift) <= np.minimum(one.high, other.high + shift) + a.reach_m).all()
    }


def beside_seepage(cracked: Patch, wet: Patch, shift: Points) -> set[int]:
    """The pieces of crack in one patch that lie in or near seepage in the other."""
    if not (boxes := [(area.low, area.high) for area in wet.areas if area.kind == "seepage"]):
        return set()
    return set(cracked.owners[_within(cracked.points, np.add(boxes, shift), _BESIDE_M)].tolist())


def _within(points: Points, boxes: Points, margin_m: float) -> NDArray[np.bool_]:
    points = points[..., None, :]
    inside = (points >= boxes[:, 0] - margin_m) & (points <= boxes[:, 1] + margin_m)
    return np.asarray(inside.all(axis=-1).any(axis=-1))


def _near(patch: Patch, points: Points, owners: NDArray[np.intp], within_m: float) -> Links:
    inside = _within(points, np.array([(patch.low, patch.high)]), within_m)
    if not inside.any():
        return set()
    close = patch.tree.sparse_distance_matrix(KDTree(points[inside]), within_m, output_type="ndarray")
    codes = np.unique(patch.owners[close["i"]] << 32 | owners[inside][close["j"]])
    return set(zip((codes >> 32).tolist(), (codes & 0xFFFFFFFF).tolist(), strict=True))


def _facing(a: Patch, b: Patch, shift: Points) -> Links:
    """Ends that point at each other across a gap."""
    close = KDTree(a.tips).sparse_distance_matrix(KDTree(b.tips + shift), MAX_GAP_M, output_type="ndarray")
    if not len(close):
        return set()
    i, j, gap_m = close["i"], close["j"], close["v"]
    gap, onward, back = b.tips[j] + shift - a.tips[i], a.headings[i], b.headings[j]
    ahead_m = np.minimum((gap * onward).sum(axis=1), -(gap * back).sum(axis=1))
    common = onward - back
    sidestep_m = np.abs(gap[:, 0] * common[:, 1] - gap[:, 1] * common[:, 0]) / (np.hypot(*common.T) + 1e-9)
    facing = (gap_m > 0) & (ahead_m >= _FACING_COS * gap_m) & (sidestep_m <= np.maximum(_SIDESTEP_M, _WANDER * gap_m))
    long = np.flatnonzero(facing & (gap_m > _OPEN_GAP_M))
    steps = a.tips[i[long], None] + gap[long, None] * np.linspace(0, 1, 10)[:, None]
    hidden = _within(steps, np.concatenate([a.fittings, b.fittings + shift]), _FITTING_MARGIN_M)
    facing[long] = hidden.mean(axis=1) >= _HIDDEN_SHARE
    # Each end takes only its straightest partner, so cracks that pass behind one cable side by side stay two.
    order = np.flatnonzero(facing)[np.lexsort((j[facing], i[facing], sidestep_m[facing]))]
    best = np.concatenate([order[np.unique(tips[order], return_index=True)[1]] for tips in (i, j)])
    return set(zip(a.tip_owners[i[best]].tolist(), b.tip_owners[j[best]].tolist(), strict=True))
