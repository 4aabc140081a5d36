"""Merges what the frames showed, so that one defect is one row.

The register depends only on which frames have been added, never on their order.
"""

import math
from collections import defaultdict
from itertools import groupby
from typing import cast

import numpy as np
from msgspec.structs import replace

from calibration.tunnel import Points
from pipeline.register.groups import Groups, PartKey
from pipeline.register.linking import MAX_GAP_M, area_links, beside_seepage, crack_links
from pipeline.register.measuring import length_m, measure, measure_area, unseen
from pipeline.register.patch import Patch
from pipeline.register.records import Defect, Kind, Located, Revised
from rig.run.manifest import Manifest

# A shorter line is more often a blemish than a crack. The lesser of the two applies.
SHORTEST_M = 0.050
SHORTEST_PX = 100
SURE = 0.95  # a line that the model is less sure of must be twice that long

BESIDE_SEEPAGE = "next to seepage"


class Merger:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._patches: dict[tuple[int, int], Patch] = {}
        self._by_metre: defaultdict[int, list[Patch]] = defaultdict(list)
        self._cracks = Groups()
        self._areas = Groups()
        self._wet: set[PartKey] = set()

    def add(self, located: Located) -> None:
        if not (located.pieces or located.areas) or (located.trigger, located.camera) in self._patches:
            return
        patch = Patch(located)
        self._patches[patch.key] = patch
        for groups, parts in ((self._cracks, located.pieces), (self._areas, located.areas)):
            for index in range(len(parts)):
                groups.add((*patch.key, index))
        for metre in _metres(patch, 0):
            self._by_metre[metre].append(patch)
        for other in {other for metre in _metres(patch, MAX_GAP_M) for other in self._by_metre[metre]}:
            self._compare(*sorted((patch, other), key=lambda each: each.key))

    def revise(self) -> Revised:
        """What has changed since the last call."""
        revision = Revised([], [])
        for group, parts in self._cracks.take_changes().items():
            if parts and (defect := self._crack(parts)):
                revision.defects.append(defect)
            else:
                revision.retired.append(_name("C", group))
        for group, parts in self._areas.take_changes().items():
            if parts:
                revision.defects.append(self._area(parts))
            else:
                revision.retired.append(_name("A", group))
        return revision

    def _compare(self, a: Patch, b: Patch) -> None:
        shift = self._shift(b, a)
        if (b.low + shift > a.high + MAX_GAP_M).any() or (a.low > b.high + shift + MAX_GAP_M).any():
            return
        for groups, links in ((self._cracks, crack_links), (self._areas, area_links)):
            for i, j in links(a, b, shift):
                groups.join((*a.key, i), (*b.key, j))
        for cracked, wet, towards in ((a, b, shift), (b, a, -shift)):
            for index in beside_seepage(cracked, wet, towards):
                self._wet.add(part := (*cracked.key, index))
                self._cracks.touch(part)

    def _shift(self, patch: Patch, target: Patch) -> Points:
        """The whole turns that bring one patch nearest to another: a ring has no edge at the invert."""
        turn_m = self._manifest.config.tunnel.circumference_m
        apart_m = (target.low[1] + target.high[1] - patch.low[1] - patch.high[1]) / 2
        return np.array([0, 0 if self._manifest.mm_per_px else round(apart_m / turn_m) * turn_m])

    def _crack(self, parts: list[PartKey]) -> Defect | None:
        first = self._patches[parts[0][:2]]
        sightings, weights, confidences = [], [], []
        for key, in_frame in groupby(parts, key=lambda part: part[:2]):
            patch, lines = self._patches[key], []
            shift = self._shift(patch, first)
            for *_, index in in_frame:
                lines += [line + shift for line in patch.lines[index]]
                weights.append(patch.lengths_m[index])
                confidences.append(patch.confidences[index])
            sightings.append(lines)
        whole: list[Points] = []
        for lines in sorted(sightings, key=length_m, reverse=True):
            whole += unseen(lines, whole, first.reach_m)
        confidence = round(float(np.average(confidences, weights=weights)), 2)
        if length_m(whole) < min(SHORTEST_M, SHORTEST_PX * first.m_per_px) * (1 if confidence >= SURE else 2):
            return None
        defect = measure(_name("C", parts[0]), "crack", whole, confidence, self._manifest)
        return defect if self._wet.isdisjoint(parts) else replace(defect, row=replace(defect.row, note=BESIDE_SEEPAGE))

    def _area(self, parts: list[PartKey]) -> Defect:
        patches = [self._patches[part[:2]] for part in parts]
        areas = [patch.areas[part[2]] for patch, part in zip(patches, parts, strict=True)]
        corners = np.concatenate(
            [
                np.add([area.low, area.high], self._shift(patch, patches[0]))
                for area, patch in zip(areas, patches, strict=True)
            ]
        )
        confidence = round(max(area.confidence for area in areas), 2)
        return measure_area(_name("A", parts[0]), cast(Kind, areas[0].kind), corners, confidence, self._manifest)


def _metres(patch: Patch, margin_m: float) -> range:
    return range(math.floor(patch.low[0] - margin_m), math.floor(patch.high[0] + margin_m) + 1)


def _name(letter: str, first: PartKey) -> str:
    trigger, camera, index = first
    return f"{letter}{trigger}-{camera + 1}-{index + 1}"
