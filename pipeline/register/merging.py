"""Merges what the frames showed, so that one defect is one row.

The register depends only on which frames have been added, never on their order.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np
from msgspec.structs import asdict, replace

from pipeline.gauging.pooling import GAUGE_ON_SITE, pooled
from pipeline.register.groups import Group, Part, PartKey
from pipeline.register.holding import KEPT_FRAMES, Holding, Recall
from pipeline.register.locating import Locator
from pipeline.register.measuring import Shape, joined, measure_area, row_for
from pipeline.register.records import Defect, Kind, Line, Located, Observation, Revision
from pipeline.register.result import Result
from pipeline.register.shares import as_corner
from pipeline.track.survey import Survey
from rig.run.manifest import Manifest

# A shorter line is more often a blemish than a crack. The lesser of the two applies.
SHORTEST_M = 0.050
SHORTEST_PX = 100
# A line counts in full at the second confidence, and for less down to the first, but always for a tenth.
DOUBTED, SURE, _LEAST_WORTH = 0.65, 0.95, 0.1

BESIDE_SEEPAGE = "next to seepage"


class _Listed:
    """The first parts of the groups that have a row, each packed into one number."""

    def __init__(self) -> None:
        self._packed = array("q")

    def __len__(self) -> int:
        return len(self._packed)

    def change(self, key: PartKey, has_row: bool) -> bool:
        """Whether that is news."""
        at = bisect_left(self._packed, packed := key[0] << 38 | key[1] << 26 | key[2])
        had_row = at < len(self._packed) and self._packed[at] == packed
        if has_row and not had_row:
            self._packed.insert(at, packed)
        elif had_row and not has_row:
            del self._packed[at]
        return had_row != has_row


class Merger:
    """With `recall`, which gives again a frame that was added, it holds only those that it has needed lately."""

    def __init__(self, manifest: Manifest, recall: Recall | None = None, kept_frames: int = KEPT_FRAMES) -> None:
        self._manifest, self._kept_frames = manifest, kept_frames
        self._turn_m = math.inf if manifest.mm_per_px else manifest.config.tunnel.circumference_m
        self._holding = Holding(self._turn_m, manifest.sign, recall)
        self._listed = {"C": _Listed(), "A": _Listed()}
        self._revise_at = kept_frames

    @property
    def rows(self) -> int:
        return sum(map(len, self._listed.values()))

    @property
    def is_due(self) -> bool:
        """Only a revision lets frames go. A long crack is measured less often, as each time takes longer."""
        return self._holding.added >= self._revise_at

    def add(self, located: Located) -> None:
        if located.pieces or located.areas:
            self._holding.add(located)

    def revise(self) -> Revision:
        """What has changed since the last call."""
        holding, defects, retired, fresh = self._holding, [], [], set()
        for letter, groups, measure in (("C", holding.cracks, self._crack), ("A", holding.areas, self._area)):
            for group in groups.take_changes():
                if defect := measure(group):
                    defects.append(defect)
                    if self._listed[letter].change(group.parts[0].key, has_row=True):
                        fresh.add(defect.row.id)
                others = (part.key for part in group.parts[bool(defect) :])
                retired += [_name(letter, key) for key in others if self._listed[letter].change(key, has_row=False)]
        holding.let_go(self._kept_frames)
        self._revise_at = holding.added + max(self._kept_frames, len(holding) // 2)
        return Revision(defects, retired, fresh=frozenset(fresh))

    def _shifts(self, parts: list[Part]) -> dict[PartKey, complex]:
        """The whole turns that keep a defect in one piece: the ring is cut where it is furthest from the defect."""
        patches = [self._holding.frame(part.key[:2]).patch for part in parts]
        middles = [(patch.low + patch.high).imag / 2 for patch in patches]
        if max(middles) - min(middles) < self._turn_m / 2:
            return {}
        onward = np.sort(np.subtract(middles, middles[0]) % self._turn_m)
        widest = np.diff(onward, append=self._turn_m).argmax()
        last_m = middles[0] + onward[widest] + 1e-6
        turns = (math.floor((last_m - middle) / self._turn_m) for middle in middles)
        return {part.key: 1j * turn * self._turn_m for part, turn in zip(parts, turns, strict=True) if turn}

    def _crack(self, group: Group) -> Defect | None:
        seen = [(self._holding.frame(part.key[:2]), part.key[2]) for part in group.parts]
        added = [held.share(piece) for held, piece in seen]
        sureness = [held.patch.located.pieces[piece].confidence for held, piece in seen]
        whole_m = sum(share.whole_m for share in added) or 1
        confidence = round(sum(sure * share.whole_m for sure, share in zip(sureness, added, strict=True)) / whole_m, 2)
        shortest_m = min(SHORTEST_M, SHORTEST_PX * seen[0][0].patch.located.m_per_px)
        if sum(_worth(sure) * share.traced_m for sure, share in zip(sureness, added, strict=True)) < shortest_m:
            return None
        shifts = self._shifts(group.parts)
        shapes, lines = [], []
        for part, share in zip(group.parts, added, strict=True):
            shift = shifts.get(part.key, 0)
            shapes.append(share.shape.moved(shift) if shift else share.shape)
            lines += [_moved(line, shift) for line in share.lines] if shift else share.lines
        for bridge in group.bridges:
            start = self._holding.end(bridge.start).spot + shifts.get(bridge.start[:3], 0)
            shapes.append(Shape.between(start, start + bridge.step))
            lines.append([as_corner(start), as_corner(start + bridge.step)])
        shape = joined(shapes)
        row = row_for(_name("C", group.parts[0].key), "crack", shape, confidence, self._manifest)
        notes = [BESIDE_SEEPAGE] if any(part.is_wet for part in group.parts) else []
        if width := pooled((reading for share in added for reading in share.readings), shape.length_m):
            grades = self._manifest.grades
            row = replace(row, **asdict(width), grade=grades.of(width.width_mm))
            if width.straddles(grades):
                notes.insert(0, GAUGE_ON_SITE)
        return Defect(replace(row, note="; ".join(notes) or None), lines)

    def _area(self, group: Group) -> Defect:
        parts = group.parts
        areas = [self._holding.frame(part.key[:2]).patch.located.areas[part.key[2]] for part in parts]
        shifts = self._shifts(parts)
        corners = [
            _moved([area.low, area.high], shifts.get(part.key, 0)) for area, part in zip(areas, parts, strict=True)
        ]
        name, confidence = _name("A", parts[0].key), round(max(area.confidence for area in areas), 2)
        return measure_area(name, cast(Kind, areas[0].kind), np.concatenate(corners), confidence, self._manifest)


def recalling(result: Result, locator: Locator) -> Recall:
    def recall(trigger: int, camera: int) -> Located:
        observation = result.observed.get((trigger, camera))
        assert observation, "each observation is stored before it is merged"
        return locator.locate(observation)

    return recall


def revisions(result: Result, observations: Iterable[Observation], survey: Survey) -> Iterator[Revision]:
    """Taken in turn, they give the register that those of the result's observations make."""
    locator = Locator(survey)
    merger = Merger(survey.manifest, recalling(result, locator))
    yield Revision([], [], whole=True)
    for observation in observations:
        merger.add(locator.locate(observation))
        if merger.is_due:
            yield merger.revise()
    yield merger.revise()


def _worth(confidence: float) -> float:
    return min(max((confidence - DOUBTED) / (SURE - DOUBTED), _LEAST_WORTH), 1)


def _moved(line: Line, shift: complex) -> Line:
    return [as_corner(complex(*corner) + shift) for corner in line]


def _name(letter: str, first: PartKey) -> str:
    trigger, camera, index = first
    return f"{letter}{trigger}-{camera + 1}-{index + 1}"
