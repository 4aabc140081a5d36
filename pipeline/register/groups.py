"""Parts that belong together.

Parts that touch stay together for good. A bridge over a gap stands only while both of its ends are ends, and a later
frame may show that one goes on. So groups are found afresh around whatever has changed, and depend on no order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

PartKey = tuple[int, int, int]  # trigger, camera, and the part's place in that frame

_PARALLEL_COS = 0.94
_ABREAST_M = 0.02


@dataclass(eq=False, slots=True)
class Part:
    """`group` is the one that it was last reported in."""

    key: PartKey
    ends: list["End"] = field(default_factory=list)
    touching: set["Part"] = field(default_factory=set)
    forks: list["Bridge"] = field(default_factory=list)
    group: list["Part"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class End:
    """`facing` has the ends across a gap from it, each with how unlikely it is and the step to it."""

    part: Part
    spot: complex
    heading: complex
    passed: bool = False
    facing: dict["End", tuple[float, complex]] = field(default_factory=dict)
    partner: "End | None" = None

    @property
    def key(self) -> tuple[PartKey, float, float]:
        return self.part.key, self.spot.real, self.spot.imag

    def goes_on_to(self, other: "End") -> bool:
        """Two ends may share a partner where a fork is hidden, but not if they run side by side."""
        if self.partner is not other:
            return False
        if (rival := other.partner) is self or rival is None:
            return True
        aside_m = abs(((other.facing[self][1] - other.facing[rival][1]) * rival.heading.conjugate()).imag)
        return aside_m < _ABREAST_M or (self.heading * rival.heading.conjugate()).real < _PARALLEL_COS


class Bridge(NamedTuple):
    """The crack goes on unseen from an end, by `step`, to another part."""

    start: End
    step: complex
    to: Part


class Group(NamedTuple):
    """It goes by its first part. `bridges` are the shortest that make it one."""

    parts: list[Part]
    bridges: list[Bridge]


class Groups:
    def __init__(self) -> None:
        self._changed: set[Part] = set()
        self._choosing: set[End] = set()

    def touch(self, *parts: Part) -> None:
        self._changed.update(parts)

    def join(self, a: Part, b: Part) -> None:
        a.touching.add(b)
        b.touching.add(a)
        self.touch(a, b)

    def fork(self, end: End, step: complex, trunk: Part) -> None:
        if not end.passed:
            for part in (end.part, trunk):
                part.forks.append(Bridge(end, step, trunk))
            self.touch(end.part)

    def face(self, a: End, b: End, step: complex, unlikely: float) -> None:
        if not (a.passed or b.passed):
            a.facing[b], b.facing[a] = (unlikely, step), (unlikely, -step)
            self._choosing.update((a, b))

    def run_past(self, end: End) -> None:
        """Another frame shows the crack going on from there."""
        end.passed = True
        for other in end.facing:
            del other.facing[end]
        self._choosing.update((end, *end.facing))
        end.facing.clear()
        self.touch(end.part)

    def take_changes(self) -> tuple[list[Group], list[PartKey]]:
        """The groups that have changed since the last call, and the first parts of those that have gone."""
        for end in self._choosing:
            partner = min(end.facing, key=lambda other, end=end: (end.facing[other][0], other.key), default=None)  # type: ignore[misc]
            if partner is not end.partner:
                end.partner = partner
                self.touch(end.part)
        waiting, self._changed, self._choosing = list(self._changed), set(), set()
        groups, before, done = [], set(), set()
        while waiting:
            if (seed := waiting.pop()) in done:
                continue
            groups.append(group := _group_of(seed))
            done.update(group.parts)
            for part in group.parts:
                if part.group and part.group[0].key not in before:
                    before.add(part.group[0].key)
                    waiting += part.group
                part.group = group.parts
        groups.sort(key=lambda group: group.parts[0].key)
        return groups, sorted(before - {group.parts[0].key for group in groups})


def _bridges(part: Part) -> Iterator[Bridge]:
    yield from (fork for fork in part.forks if not fork.start.passed)
    for end in part.ends:
        for other in end.facing:
            if end.goes_on_to(other) or other.goes_on_to(end):
                start, to = (end, other) if end.key < other.key else (other, end)
                yield Bridge(start, start.facing[to][1], to.part)


def _group_of(seed: Part) -> Group:
    island_of: dict[Part, list[Part]] = {}  # the parts that need no further bridge to reach each other
    bridges: set[Bridge] = set()
    waiting = [seed]
    while waiting:
        if (first := waiting.pop()) in island_of:
            continue
        island = island_of[first] = [first]
        for part in island:
            fresh = [other for other in part.touching if other not in island_of]
            island_of.update(dict.fromkeys(fresh, island))
            island += fresh
            for bridge in _bridges(part):
                bridges.add(bridge)
                waiting += (bridge.start.part, bridge.to)
    needed = []
    for bridge in sorted(bridges, key=lambda each: (abs(each.step), each.start.key, each.to.key, each.step.real)):
        smaller, larger = sorted((island_of[bridge.start.part], island_of[bridge.to]), key=len)
        if smaller is not larger:
            island_of.update(dict.fromkeys(smaller, larger))
            larger += smaller
            needed.append(bridge)
    return Group(sorted(island_of, key=lambda part: part.key), needed)
