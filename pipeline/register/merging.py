"""Merges what the frames showed, so that one defect is one row.

The register depends only on which frames have been added, never on their order.
"""

import math
from collections import defaultdict
from typing import cast

import numpy as np
from msgspec.structs import asdict, replace

from pipeline.gauging.pooling import GAUGE_ON_SITE, pooled
from pipeline.register.groups import End, Group, Groups, Part, PartKey
from pipeline.register.linking import MAX_GAP_M, area_links, beside_seepage, facing, forks, overlap
from pipeline.register.measuring import Shape, joined, measure_area, row_for
from pipeline.register.patch import Patch
from pipeline.register.records import Defect, Kind, Line, Located, Revised
from pipeline.register.shares import Share, as_corner, shares
from rig.run.manifest import Manifest

# A shorter line is more often a blemish than a crack. The lesser of the two applies.
SHORTEST_M = 0.050
SHORTEST_PX = 100
# A line counts in full at the second confidence, and for less down to the first, but always for a tenth.
DOUBTED, SURE, _LEAST_WORTH = 0.65, 0.95, 0.1

BESIDE_SEEPAGE = "next to seepage"


class _Held:
    """A patch, with its parts and their ends. `shares` is empty while it has to be worked out again."""

    def __init__(self, located: Located) -> None:
        self.patch = patch = Patch(located)
        self.pieces = [Part((*patch.key, index)) for index in range(len(located.pieces))]
        self.areas = [Part((*patch.key, index)) for index in range(len(located.areas))]
        tips = (each.tolist() for each in (patch.owners[patch.tips], patch.spots[patch.tips], patch.headings))
        self.ends = [End(self.pieces[owner], spot, heading) for owner, spot, heading in zip(*tips, strict=True)]
        for end in self.ends:
            end.part.ends.append(end)
        self.shares: list[Share] = []

    def share(self, piece: int) -> Share:
        self.shares = self.shares or shares(self.patch)
        return self.shares[piece]


class Merger:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._turn_m = math.inf if manifest.mm_per_px else manifest.config.tunnel.circumference_m
        self._held: dict[tuple[int, int], _Held] = {}
        self._by_metre: defaultdict[int, list[_Held]] = defaultdict(list)
        self._cracks = Groups()
        self._areas = Groups()
        self._wet: set[Part] = set()

    def add(self, located: Located) -> None:
        if not (located.pieces or located.areas) or (located.trigger, located.camera) in self._held:
            return
        held = self._held[located.trigger, located.camera] = _Held(located)
        self._cracks.touch(*held.pieces)
        self._areas.touch(*held.areas)
        for metre in _metres(held.patch, 0):
            self._by_metre[metre].append(held)
        for other in {other for metre in _metres(held.patch, MAX_GAP_M) for other in self._by_metre[metre]}:
            self._compare(*((held, other) if held.patch.key < other.patch.key else (other, held)))

    def revise(self) -> Revised:
        """What has changed since the last call."""
        (cracks, cracks_gone), (areas, areas_gone) = self._cracks.take_changes(), self._areas.take_changes()
        revision = Revised([], [_name("C", key) for key in cracks_gone] + [_name("A", key) for key in areas_gone])
        for group in cracks:
            if defect := self._crack(group):
                revision.defects.append(defect)
            else:
                revision.retired.append(_name("C", group.parts[0].key))
        revision.defects.extend(self._area(group.parts) for group in areas)
        return revision

    def _compare(self, a: _Held, b: _Held) -> None:
        one, other = a.patch, b.patch
        # A ring has no edge at the invert.
        apart_m = (one.low + one.high - other.low - other.high).imag / 2
        shift = 1j * (apart_m - math.remainder(apart_m, self._turn_m))
        gaps = other.low + shift - one.high, one.low - other.high - shift
        if max(gaps[0].real, gaps[0].imag, gaps[1].real, gaps[1].imag) > MAX_GAP_M:
            return
        for i, j in area_links(one, other, shift):
            self._areas.join(a.areas[i], b.areas[j])
        ways = [(a, b, shift)] if a is b else [(a, b, shift), (b, a, -shift)]
        for cracked, wet, towards in ways:
            parts = [cracked.pieces[index] for index in beside_seepage(cracked.patch, wet.patch, towards)]
            self._wet.update(parts)
            self._cracks.touch(*parts)
        if not (a.pieces and b.pieces) or (a is b and len(a.ends) <= 2 and len(a.pieces) == 1):
            return
        if a is not b and (both := overlap(one, other, shift)):
            for i, j in both.pieces:
                self._cracks.join(a.pieces[i], b.pieces[j])
            other.repeated[both.repeated] = True
            b.shares = []
            for held, tips in zip((a, b), both.passed, strict=True):
                for tip in tips.tolist():
                    self._cracks.run_past(held.ends[tip])
        for tipped, trunk, towards in ways:
            for tip, piece, step in forks(tipped.patch, trunk.patch, towards):
                self._cracks.fork(tipped.ends[tip], step, trunk.pieces[piece])
        for i, j, step, unlikely in facing(one, other, shift):
            self._cracks.face(a.ends[i], b.ends[j], step, unlikely)

    def _shifts(self, parts: list[Part]) -> dict[Part, complex]:
        """The whole turns that keep a defect in one piece: the ring is cut where it is furthest from the defect."""
        patches = [self._held[part.key[:2]].patch for part in parts]
        middles = [(patch.low + patch.high).imag / 2 for patch in patches]
        if max(middles) - min(middles) < self._turn_m / 2:
            return {}
        onward = np.sort(np.subtract(middles, middles[0]) % self._turn_m)
        widest = np.diff(onward, append=self._turn_m).argmax()
        last_m = middles[0] + onward[widest] + 1e-6
        turns = (math.floor((last_m - middle) / self._turn_m) for middle in middles)
        return {part: 1j * turn * self._turn_m for part, turn in zip(parts, turns, strict=True) if turn}

    def _crack(self, group: Group) -> Defect | None:
        seen = [(self._held[part.key[:2]], part.key[2]) for part in group.parts]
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
            shift = shifts.get(part, 0)
            shapes.append(share.shape.moved(shift) if shift else share.shape)
            lines += [_moved(line, shift) for line in share.lines] if shift else share.lines
        for bridge in group.bridges:
            start = bridge.start.spot + shifts.get(bridge.start.part, 0)
            shapes.append(Shape.between(start, start + bridge.step))
            lines.append([as_corner(start), as_corner(start + bridge.step)])
        shape = joined(shapes)
        row = row_for(_name("C", group.parts[0].key), "crack", shape, confidence, self._manifest)
        notes = [] if self._wet.isdisjoint(group.parts) else [BESIDE_SEEPAGE]
        if width := pooled((reading for share in added for reading in share.readings), shape.length_m):
            grades = self._manifest.grades
            row = replace(row, **asdict(width), grade=grades.of(width.width_mm))
            if width.straddles(grades):
                notes.insert(0, GAUGE_ON_SITE)
        return Defect(replace(row, note="; ".join(notes) or None), lines)

    def _area(self, parts: list[Part]) -> Defect:
        areas = [self._held[part.key[:2]].patch.located.areas[part.key[2]] for part in parts]
        shifts = self._shifts(parts)
        corners = [_moved([area.low, area.high], shifts.get(part, 0)) for area, part in zip(areas, parts, strict=True)]
        name, confidence = _name("A", parts[0].key), round(max(area.confidence for area in areas), 2)
        return measure_area(name, cast(Kind, areas[0].kind), np.concatenate(corners), confidence, self._manifest)


def _worth(confidence: float) -> float:
    return min(max((confidence - DOUBTED) / (SURE - DOUBTED), _LEAST_WORTH), 1)


def _moved(line: Line, shift: complex) -> Line:
    return [as_corner(complex(*corner) + shift) for corner in line]


def _metres(patch: Patch, margin_m: float) -> range:
    return range(math.floor(patch.low.real - margin_m), math.floor(patch.high.real + margin_m) + 1)


def _name(letter: str, first: PartKey) -> str:
    trigger, camera, index = first
    return f"{letter}{trigger}-{camera + 1}-{index + 1}"
