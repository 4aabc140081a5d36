"""Merges pieces across frames and cameras, so that one crack is one row.

The register depends only on which frames have been added, never on their order.
"""

import math
from collections import defaultdict
from itertools import groupby

import numpy as np

from calibration.tunnel import Points
from pipeline.register.linking import MAX_GAP_M, links
from pipeline.register.measuring import length_m, measure, unseen
from pipeline.register.patch import Patch, PieceKey
from pipeline.register.records import Defect, Located, Revised
from rig.run.manifest import Manifest

# A shorter line is more often a blemish than a crack. The lesser of the two applies.
SHORTEST_M = 0.050
SHORTEST_PX = 100


class Merger:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._patches: dict[tuple[int, int], Patch] = {}
        self._by_metre: defaultdict[int, list[Patch]] = defaultdict(list)
        # A crack goes by the first of its pieces, which also gives its ID.
        self._crack_of: dict[PieceKey, PieceKey] = {}
        self._pieces_of: dict[PieceKey, list[PieceKey]] = {}
        self._changed: set[PieceKey] = set()

    def add(self, located: Located) -> None:
        if not located.pieces or (located.trigger, located.camera) in self._patches:
            return
        patch = Patch(located)
        self._patches[patch.key] = patch
        for index in range(len(located.pieces)):
            piece = (*patch.key, index)
            self._crack_of[piece], self._pieces_of[piece] = piece, [piece]
            self._changed.add(piece)
        for metre in _metres(patch, 0):
            self._by_metre[metre].append(patch)
        for other in {other for metre in _metres(patch, MAX_GAP_M) for other in self._by_metre[metre]}:
            a, b = sorted((patch, other), key=lambda each: each.key)
            shift = self._shift(b.low + b.high, a.low + a.high)
            if (b.low + shift <= a.high + MAX_GAP_M).all() and (a.low <= b.high + shift + MAX_GAP_M).all():
                for i, j in links(a, b, shift):
                    self._join((*a.key, i), (*b.key, j))

    def revise(self) -> Revised:
        """What has changed since the last call."""
        defects, retired = [], []
        for crack in sorted(self._changed):
            if crack in self._pieces_of and (defect := self._defect(crack)):
                defects.append(defect)
            else:
                retired.append(_name(crack))
        self._changed.clear()
        return Revised(defects, retired)

    def _join(self, a: PieceKey, b: PieceKey) -> None:
        kept, gone = sorted((self._crack_of[a], self._crack_of[b]))
        if kept != gone:
            self._crack_of.update(dict.fromkeys(self._pieces_of[gone], kept))
            self._pieces_of[kept] += self._pieces_of.pop(gone)
            self._changed.update((kept, gone))

    def _shift(self, doubled: Points, doubled_target: Points) -> Points:
        """The whole turns that bring one middle nearest to another: a ring has no edge at the invert."""
        if self._manifest.mm_per_px:
            return np.zeros(2)
        turn_m = self._manifest.config.tunnel.circumference_m
        return np.array([0, round((doubled_target[1] - doubled[1]) / 2 / turn_m) * turn_m])

    def _defect(self, crack: PieceKey) -> Defect | None:
        first = self._patches[crack[:2]]
        sightings, weights, confidences = [], [], []
        for key, pieces in groupby(sorted(self._pieces_of[crack]), key=lambda piece: piece[:2]):
            patch, lines = self._patches[key], []
            shift = self._shift(patch.low + patch.high, first.low + first.high)
            for *_, index in pieces:
                lines += [line + shift for line in patch.lines[index]]
                weights.append(length_m(patch.lines[index]))
                confidences.append(patch.confidences[index])
            sightings.append(lines)
        whole: list[Points] = []
        for lines in sorted(sightings, key=length_m, reverse=True):
            whole += unseen(lines, whole, first.reach_m)
        if length_m(whole) < min(SHORTEST_M, SHORTEST_PX * first.m_per_px):
            return None
        confidence = round(float(np.average(confidences, weights=weights)), 2)
        return measure(_name(crack), "crack", whole, confidence, self._manifest)


def _metres(patch: Patch, margin_m: float) -> range:
    return range(math.floor(patch.low[0] - margin_m), math.floor(patch.high[0] + margin_m) + 1)


def _name(crack: PieceKey) -> str:
    trigger, camera, index = crack
    return f"C{trigger}-{camera + 1}-{index + 1}"
