"""The frames that the merger has in hand, and the links between their parts.

A frame's links depend only on which of its neighbours have been added. So one that hasn't been needed for a while is
let go. If it is needed again, as after the vehicle backs up, it is recalled and compared with its neighbours afresh.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from pipeline.register.groups import Changes, End, EndKey, Groups, Part, PartKey
from pipeline.register.linking import MAX_GAP_M, area_links, beside_seepage, facing, forks, may_meet, overlap
from pipeline.register.patch import Patch
from pipeline.register.records import Located
from pipeline.register.shares import Share, shares

FrameKey = tuple[int, int]  # trigger and camera
Recall = Callable[[int, int], Located]

KEPT_FRAMES = 64  # a frame is let go once this many have been added since it was last needed

_CAMERA_BITS = 16


class Held:
    """A patch, with its parts and their ends. `shares` is empty while it has to be worked out again."""

    def __init__(self, located: Located, is_new: bool) -> None:
        self.patch = patch = Patch(located)
        self.pieces = [Part((*patch.key, index)) for index in range(len(located.pieces))]
        self.areas = [Part((*patch.key, index)) for index in range(len(located.areas))]
        tips = (each.tolist() for each in (patch.owners[patch.tips], patch.tip_spots, patch.headings))
        self.ends = [
            End((*patch.key, owner, index), spot, heading, has_chosen=is_new)
            for index, (owner, spot, heading) in enumerate(zip(*tips, strict=True))
        ]
        for end in self.ends:
            self.pieces[end.key[2]].ends.append(end)
        self.shares: list[Share] = []
        self.is_linked = False  # with every neighbour
        self.needed_at = 0

    def share(self, piece: int) -> Share:
        self.shares = self.shares or shares(self.patch)
        return self.shares[piece]


class _Whereabouts:
    """Every frame that has been added, by the metres that it reaches. `sign` keeps the latest near the arrays' end."""

    def __init__(self, sign: int) -> None:
        self._sign, self._metres, self._frames = sign, array("q"), array("q")

    def add(self, patch: Patch) -> None:
        first, last = self._span(patch, 0)
        for metre in range(first, last + 1):
            self._metres.insert(at := bisect_right(self._metres, metre), metre)
            self._frames.insert(at, patch.key[0] << _CAMERA_BITS | patch.key[1])

    def near(self, patch: Patch) -> set[FrameKey]:
        first, last = self._span(patch, MAX_GAP_M)
        frames = self._frames[bisect_left(self._metres, first) : bisect_right(self._metres, last)]
        return {divmod(frame, 1 << _CAMERA_BITS) for frame in frames}

    def _span(self, patch: Patch, margin_m: float) -> tuple[int, int]:
        low_m, high_m = sorted((self._sign * patch.low.real, self._sign * patch.high.real))
        return math.floor(low_m - margin_m), math.floor(high_m + margin_m)


class Holding:
    """`turn_m` is the way round the ring. Without `recall`, no frame is ever let go."""

    def __init__(self, turn_m: float, sign: int, recall: Recall | None) -> None:
        self.added = 0
        self.cracks, self.areas = Groups(self._piece, self.end), Groups(self._area, self.end)
        self._turn_m, self._recall = turn_m, recall
        self._held: dict[FrameKey, Held] = {}
        self._whereabouts = _Whereabouts(sign)

    def __len__(self) -> int:
        return len(self._held)

    def add(self, located: Located) -> None:
        held = Held(located, is_new=True)
        if (key := held.patch.key) in (near := self._whereabouts.near(held.patch)):
            return
        self.added += 1
        neighbours = [self.frame(each) for each in near]
        held.is_linked, held.needed_at, self._held[key] = True, self.added, held
        self._whereabouts.add(held.patch)
        self.cracks.changes.parts.update(part.key for part in held.pieces)
        self.areas.changes.parts.update(part.key for part in held.areas)
        for other in (held, *neighbours):
            self._compare(held, other, self.cracks.changes, self.areas.changes)

    def let_go(self, kept_frames: int) -> None:
        """Only while no change is waiting to be taken."""
        if self._recall:
            self._held = {key: held for key, held in self._held.items() if self.added - held.needed_at < kept_frames}

    def frame(self, key: FrameKey) -> Held:
        """With all of its links."""
        held = self._held.get(key) or self._recalled(key)
        held.needed_at = self.added
        if not held.is_linked:
            for each in self._whereabouts.near(held.patch):
                other = self._held.get(each) or self._recalled(each)
                other.needed_at = self.added
                self._compare(held, other, Changes(), Changes())  # These links are no news.
            held.is_linked = True
        return held

    def end(self, key: EndKey) -> End:
        return self.frame(key[:2]).ends[key[3]]

    def _piece(self, key: PartKey) -> Part:
        return self.frame(key[:2]).pieces[key[2]]

    def _area(self, key: PartKey) -> Part:
        return self.frame(key[:2]).areas[key[2]]

    def _recalled(self, key: FrameKey) -> Held:
        assert self._recall
        held = self._held[key] = Held(self._recall(*key), is_new=False)
        return held

    def _compare(self, a: Held, b: Held, cracks: Changes, areas: Changes) -> None:
        a, b = (a, b) if a.patch.key < b.patch.key else (b, a)
        one, other = a.patch, b.patch
        # A ring has no edge at the invert.
        apart_m = (one.low + one.high - other.low - other.high).imag / 2
        shift = 1j * (apart_m - math.remainder(apart_m, self._turn_m))
        gaps = other.low + shift - one.high, one.low - other.high - shift
        if (gap_m := max(gaps[0].real, gaps[0].imag, gaps[1].real, gaps[1].imag)) > MAX_GAP_M:
            return
        for i, j in area_links(one, other, shift):
            areas.join(a.areas[i], b.areas[j])
        ways = [(a, b, shift)] if a is b else [(a, b, shift), (b, a, -shift)]
        for cracked, wet, towards in ways:
            for index in beside_seepage(cracked.patch, wet.patch, towards):
                cracked.pieces[index].is_wet = True
                cracks.parts.add(cracked.pieces[index].key)
        if not (a.pieces and b.pieces) or (a is b and len(a.ends) <= 2 and len(a.pieces) == 1):
            return
        for i, j, step, unlikely in facing(one, other, shift):
            cracks.face(a.ends[i], b.ends[j], step, unlikely)
        if not may_meet(one, other, gap_m):
            return
        if a is not b and (both := overlap(one, other, shift)):
            for i, j in both.pieces:
                cracks.join(a.pieces[i], b.pieces[j])
            if not other.repeated[both.repeated].all():
                other.repeated[both.repeated], b.shares = True, []
            for held, tips in zip((a, b), both.passed, strict=True):
                for end in (held.ends[tip] for tip in tips.tolist()):
                    cracks.run_past(held.pieces[end.key[2]], end)
        for tipped, trunk, towards in ways:
            for tip, piece, step in forks(tipped.patch, trunk.patch, towards):
                end = tipped.ends[tip]
                cracks.fork(tipped.pieces[end.key[2]], end, step, trunk.pieces[piece])
