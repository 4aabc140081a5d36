"""Parts that belong together.

Parts that touch stay together for good. A bridge over a gap stands only while both of its ends are ends, and a later
frame may show that one goes on. So groups are found afresh around whatever has changed, and depend on no order.

Parts and ends know each other only by key, so that any frame can be let go and brought back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

PartKey = tuple[int, int, int]  # trigger, camera, and the part's place in that frame
EndKey = tuple[int, int, int, int]  # its part's, and the end's place in the frame

_PARALLEL_COS = 0.94
_ABREAST_M = 0.02


class Bridge(NamedTuple):
    """The crack goes on unseen from an end, by `step`, to another part."""

    start: EndKey
    step: complex
    to: PartKey


@dataclass(eq=False, slots=True)
class End:
    """`facing` has the ends across a gap from it, each with how unlikely it is and the step to it.

    `partner` is the likeliest of those that are still ends, once it `has_chosen`.
    """

    key: EndKey
    spot: complex
    heading: complex
    has_chosen: bool
    passed: bool = False
    facing: dict[EndKey, tuple[float, complex]] = field(default_factory=dict)
    partner: EndKey | None = None


@dataclass(eq=False, slots=True)
class Part:
    """`bridges` are those that stand, and None while that has to be worked out again."""

    key: PartKey
    ends: list[End] = field(default_factory=list)
    touching: set[PartKey] = field(default_factory=set)
    forks: set[Bridge] = field(default_factory=set)
    is_wet: bool = False
    bridges: list[Bridge] | None = None


class Group(NamedTuple):
    """It goes by its first part. `bridges` are the shortest that make it one."""

    parts: list[Part]
    bridges: list[Bridge]


class Changes:
    """Makes links, each of which bears repeating, and notes the parts and ends that they may have changed."""

    def __init__(self) -> None:
        self.parts: set[PartKey] = set()
        self.ends: set[EndKey] = set()

    def join(self, a: Part, b: Part) -> None:
        a.touching.add(b.key)
        b.touching.add(a.key)
        self.parts.update((a.key, b.key))

    def fork(self, part: Part, end: End, step: complex, trunk: Part) -> None:
        part.forks.add(bridge := Bridge(end.key, step, trunk.key))
        trunk.forks.add(bridge)
        if not end.passed:
            self.parts.update((part.key, trunk.key))

    def face(self, a: End, b: End, step: complex, unlikely: float) -> None:
        a.facing[b.key], b.facing[a.key] = (unlikely, step), (unlikely, -step)
        if not (a.passed or b.passed):
            self.ends.update((a.key, b.key))

    def run_past(self, part: Part, end: End) -> None:
        """Another frame shows the crack going on from there."""
        if not end.passed:
            end.passed = True
            self.ends.update((end.key, *end.facing))
            self.parts.update((part.key, *(fork.to for fork in part.forks if fork.start == end.key)))


class Groups:
    """`part` and `end` find each by its key, with all of its links."""

    def __init__(self, part: Callable[[PartKey], Part], end: Callable[[EndKey], End]) -> None:
        self.changes = Changes()
        self._part, self._end = part, end

    def take_changes(self) -> list[Group]:
        """The groups that have changed since the last call, in order."""
        changes, self.changes = self.changes, Changes()
        changes.parts.update(self._choose_again([self._end(key) for key in changes.ends]))
        for key in changes.parts:
            self._part(key).bridges = None
        groups, done = [], set[PartKey]()
        for seed in sorted(changes.parts):
            if seed not in done:
                groups.append(group := self._group_of(seed))
                done.update(part.key for part in group.parts)
        return sorted(groups, key=lambda group: group.parts[0].key)

    def _choose_again(self, ends: list[End]) -> Iterator[PartKey]:
        """The parts on both sides of each bridge that may have come or gone."""
        before = [(end.has_chosen, end.partner) for end in ends]
        for end in ends:
            end.has_chosen = False
        for end, (is_known, was) in zip(ends, before, strict=True):
            if not is_known or self._partner(end) != was:
                yield end.key[:3]
                for key in end.facing:
                    if not is_known or key in (was, end.partner) or self._partner(self._end(key)) == end.key:
                        yield key[:3]

    def _partner(self, end: End) -> EndKey | None:
        if not end.has_chosen:
            keys = [] if end.passed else sorted(end.facing, key=lambda key: (end.facing[key][0], key))
            end.partner, end.has_chosen = next((key for key in keys if not self._end(key).passed), None), True
        return end.partner

    def _goes_on(self, end: End, to: End) -> bool:
        """To its partner. Two ends may share one where a fork is hidden, but not if they run side by side."""
        if (rival := self._partner(to)) == end.key or rival is None:
            return True
        back = self._end(rival).heading.conjugate()
        aside_m = abs(((to.facing[end.key][1] - to.facing[rival][1]) * back).imag)
        return aside_m < _ABREAST_M or (end.heading * back).real < _PARALLEL_COS

    def _bridges(self, part: Part) -> list[Bridge]:
        bridges = [fork for fork in part.forks if not self._end(fork.start).passed]
        for end in part.ends:
            partner = self._partner(end)
            for key in () if end.passed else end.facing:
                other = self._end(key)
                if (partner == key and self._goes_on(end, other)) or (
                    self._partner(other) == end.key and self._goes_on(other, end)
                ):
                    start, to = (end, other) if end.key < key else (other, end)
                    bridges.append(Bridge(start.key, start.facing[to.key][1], to.key[:3]))
        return bridges

    def _group_of(self, seed: PartKey) -> Group:
        island_of: dict[PartKey, list[PartKey]] = {}  # the parts that need no further bridge to reach each other
        parts, bridges, waiting = [], set[Bridge](), [seed]
        while waiting:
            if (first := waiting.pop()) in island_of:
                continue
            island = island_of[first] = [first]
            for key in island:
                parts.append(part := self._part(key))
                for other in part.touching:
                    if other not in island_of:
                        island_of[other] = island
                        island.append(other)
                if part.bridges is None:
                    part.bridges = self._bridges(part)
                for bridge in part.bridges:
                    bridges.add(bridge)
                    waiting += (bridge.start[:3], bridge.to)
        needed = []
        for bridge in sorted(bridges, key=lambda each: (abs(each.step), each.start, each.to, each.step.real)):
            smaller, larger = sorted((island_of[bridge.start[:3]], island_of[bridge.to]), key=len)
            if smaller is not larger:
                island_of.update(dict.fromkeys(smaller, larger))
                larger += smaller
                needed.append(bridge)
        return Group(sorted(parts, key=lambda part: part.key), needed)
