"""What two frames' findings have to do with each other. Each test looks at two frames alone, so order can't matter.

`a` is never later than `b`, and `shift` moves `b` to its side of the invert.
"""

from collections.abc import Iterator

import msgspec
import numpy as np
from numpy.typing import NDArray

from pipeline.gauging.polylines import Indices, Spots, Values, as_points
from pipeline.register.patch import HEADING_M, Patch

MAX_GAP_M = 0.28

_ASKEW_M = 0.022  # two frames may disagree by this much on where a crack is, if neither has another as near
_FORK_GAP_M = 0.020  # from a branch's tip to its trunk; parallel cracks 30 mm apart stay two
_HIDDEN_FORK_M = 0.050  # the same, for a branch that plainly closes on its trunk
_CLOSING = 0.4  # by this much of the distance that it runs
_SHORT_GAP_M = 0.10  # across this, ends need only roughly face each other
_OPEN_GAP_M = 0.18  # too faint to see, or in a bolt pocket; any longer gap must be behind a fitting
_FACING_COS = 0.6
_SIDESTEP_M = 0.025
_WANDER = 0.45  # a crack's heading holds only roughly, so a longer gap may add this much of itself sideways
_SHORTER = 0.3  # of two gaps that are as straight, the shorter is the likelier
_FITTING_MARGIN_M = 0.02
_HIDDEN_SHARE = 0.7
_BESIDE_M = 0.05


class Overlap(msgspec.Struct, frozen=True):
    """The pairs of pieces that are one crack, the spots of `b` that `a` has too, and the tips that aren't ends."""

    pieces: set[tuple[int, int]]
    repeated: Indices
    passed: tuple[Indices, Indices]


def may_meet(a: Patch, b: Patch, gap_m: float) -> bool:
    """Whether patches that far apart can have an overlap or a fork."""
    return gap_m <= max(_ASKEW_M, _HIDDEN_FORK_M, a.reach_m, b.reach_m)


def overlap(a: Patch, b: Patch, shift: complex) -> Overlap | None:
    reach_m = max(a.reach_m, b.reach_m)
    far_m = max(_ASKEW_M, reach_m)
    in_b, gaps_b, of_b = _nearest(b, a, shift, far_m)
    if not len(in_b):
        return None
    in_a, gaps_a, of_a = _nearest(a, b, -shift, far_m)
    pieces: set[tuple[int, int]] = set()
    passed, beside = [], []
    for one, other, mine, gaps_m, theirs, back in (
        (a, b, in_a, gaps_a, of_a, _lookup(len(b.spots), in_b, of_b)),
        (b, a, in_b, gaps_b, of_b, _lookup(len(a.spots), in_a, of_a)),
    ):
        # A spot is beyond a line, and not beside it, if what lies nearest is that line's end.
        beyond = other.is_tip[theirs]
        same = (gaps_m <= reach_m) | (~beyond & (np.abs(one.spots[back[theirs]] - one.spots[mine]) <= gaps_m))
        linked = one.owners[mine[same]].tolist(), other.owners[theirs[same]].tolist()
        pieces.update(zip(*(linked if one is a else linked[::-1]), strict=True))
        beside.append(mine[same & ~beyond])
        passed.append(_lookup(len(one.spots), beside[-1], beside[-1])[one.tips] >= 0)
    # Where both frames show the same end, the earlier frame's stands for it.
    close = a.tip_tree(0).sparse_distance_matrix(b.tip_tree(shift), far_m, output_type="ndarray")
    alike = (a.headings[close["i"]] * b.headings[close["j"]].conj()).real > _FACING_COS
    for i, j, _ in close[alike].tolist():
        if (a.owners[a.tips[i]], b.owners[b.tips[j]]) in pieces:
            passed[0][i], passed[1][j] = False, True
    return Overlap(pieces, beside[1], (np.flatnonzero(passed[0]), np.flatnonzero(passed[1])))


def forks(tipped: Patch, trunk: Patch, shift: complex) -> Iterator[tuple[int, int, complex]]:
    """Each tip that stops just short of another piece, that piece, and the step to it. `shift` moves `trunk`."""
    within_m = max(_HIDDEN_FORK_M, tipped.reach_m)
    close = tipped.tip_tree(-shift).sparse_distance_matrix(trunk.tree, within_m, output_type="ndarray")
    if tipped is trunk:
        close = close[trunk.owners[close["j"]] != tipped.owners[tipped.tips[close["i"]]]]
    if not len(close):
        return
    close = close[np.lexsort((close["j"], close["v"]))]
    nearest = close[np.unique(close["i"] << 32 | trunk.owners[close["j"]], return_index=True)[1]]
    tip, spot, gap_m = nearest["i"], nearest["j"], nearest["v"]
    spots = tipped.tip_spots - shift
    step, heading = trunk.spots[spot] - spots[tip], tipped.headings[tip]
    line, along_m = trunk.on_line[spot], trunk.distances_m[spot]
    back_m = np.minimum(HEADING_M, np.minimum(along_m, trunk.traced.lengths[line] - along_m))
    abreast = trunk.traced.at(line, along_m + np.array([[-1], [1]]) * back_m)
    closed_m = np.abs(abreast - (spots[tip] - heading * back_m)).min(axis=0) - gap_m
    closing = (back_m >= HEADING_M / 2) & (closed_m >= _CLOSING * back_m)
    ahead = (step * heading.conj()).real > 0
    joins = (gap_m <= tipped.reach_m) | (ahead & (closing | (gap_m <= _FORK_GAP_M)))
    yield from zip(*(column[joins].tolist() for column in (tip, trunk.owners[spot], step)), strict=True)


def facing(a: Patch, b: Patch, shift: complex) -> Iterator[tuple[int, int, complex, float]]:
    """Each pair of tips that point at each other across a gap, the step across it, and how unlikely it is."""
    close = a.tip_tree(0).sparse_distance_matrix(b.tip_tree(shift), MAX_GAP_M, output_type="ndarray")
    if a is b:
        close = close[close["i"] < close["j"]]
    if not len(close):
        return
    starts, ends, i, j, gap_m = a.tip_spots, b.tip_spots + shift, close["i"], close["j"], close["v"]
    gap, onward, back = ends[j] - starts[i], a.headings[i], b.headings[j]
    ahead_m = np.minimum((gap * onward.conj()).real, -(gap * back.conj()).real)
    sidestep_m = np.abs((gap * (onward - back).conj()).imag) / (np.abs(onward - back) + 1e-9)
    faces = (gap_m > 0) & (ahead_m >= _FACING_COS * gap_m) & (sidestep_m <= np.maximum(_SIDESTEP_M, _WANDER * gap_m))
    faces |= (gap_m <= _SHORT_GAP_M) & (ahead_m > 0.2 * gap_m) & ((gap * (onward - back).conj()).real > 1.1 * gap_m)
    if len(long := np.flatnonzero(faces & (gap_m > _OPEN_GAP_M))):
        steps = starts[i[long], None] + gap[long, None] * np.linspace(0, 1, 10)
        hidden = _in_any(steps, np.concatenate([a.fittings, b.fittings + shift]), _FITTING_MARGIN_M)
        faces[long] = hidden.mean(axis=1) >= _HIDDEN_SHARE
    yield from zip(*(column[faces].tolist() for column in (i, j, gap, sidestep_m + _SHORTER * gap_m)), strict=True)


def area_links(a: Patch, b: Patch, shift: complex) -> Iterator[tuple[int, int]]:
    for i, one in enumerate(a.located.areas):
        for j, other in enumerate(b.located.areas):
            sides = zip(one.low, one.high, other.low, other.high, (shift.real, shift.imag), strict=True)
            if one.kind == other.kind and all(
                max(low, start + by) <= min(high, end + by) + a.reach_m for low, high, start, end, by in sides
            ):
                yield i, j


def beside_seepage(cracked: Patch, wet: Patch, shift: complex) -> set[int]:
    """The pieces of crack in one patch that lie in or near seepage in the other. `shift` moves `wet`."""
    if not len(wet.seepage):
        return set()
    return set(cracked.owners[_in_any(cracked.spots, wet.seepage + shift, _BESIDE_M)].tolist())


def _nearest(one: Patch, other: Patch, shift: complex, within_m: float) -> tuple[Indices, Values, Indices]:
    """Those of one patch's spots that are near the other's, how near, and to which. `shift` moves `one`."""
    inside = np.flatnonzero(_in_box(one.spots, other.low - shift, other.high - shift, within_m))
    if not len(inside):
        return inside, np.empty(0), inside
    gaps_m, nearest = other.tree.query(as_points(one.spots[inside] + shift), distance_upper_bound=within_m)
    near = np.isfinite(gaps_m)
    return inside[near], gaps_m[near], nearest[near]


def _lookup(size: int, keys: Indices, values: Indices) -> Indices:
    table = np.full(size, -1)
    table[keys] = values
    return table


def _in_box(spots: Spots, low: complex | Spots, high: complex | Spots, margin_m: float) -> NDArray[np.bool_]:
    along, round_m = spots.real, spots.imag
    inside = (along >= low.real - margin_m) & (along <= high.real + margin_m)
    return np.asarray(inside & (round_m >= low.imag - margin_m) & (round_m <= high.imag + margin_m))


def _in_any(spots: Spots, boxes: Spots, margin_m: float) -> NDArray[np.bool_]:
    return np.asarray(_in_box(spots[..., None], boxes[:, 0], boxes[:, 1], margin_m).any(axis=-1))
