"""The report's map sheets: the unrolled lining at a true scale, in strips."""

import math
from collections import defaultdict

import cv2
import msgspec
import numpy as np

from pipeline.coverage.proof import Hole
from pipeline.handover.dossier import Dossier
from pipeline.handover.paper import Paper, Strip
from pipeline.register.records import Defect

WIDTH_MM = 250

_SHEET_MM, _AXES_MM = 160, 14  # the height for a sheet's strips, and what each one's axes take of it
_SCALES = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
_USUAL_SCALE, _FEW_SHEETS = 200, 2
_MOST_STRIPS = 2000  # 100 km at the usual scale
_LETTER_MM, _LABEL_MM, _CELLS_PER_MM = 0.95, 2, 3


class Sheet(msgspec.Struct, frozen=True):
    stretch: str
    strips: list[Strip]


class Atlas:
    """The largest scale that takes only a few sheets, and otherwise 1:200 if the lining fits, up to 100 km."""

    def __init__(self, dossier: Dossier) -> None:
        self._dossier, shown = dossier, dossier.coverage
        points = [(each.row.round_start_m, each.row.round_end_m) for each in dossier.defects]
        self._left_m = min([shown.round_start_m, *(left for left, _ in points)])
        self._round_m = max([shown.round_end_m, self._left_m + 0.01, *(right for _, right in points)]) - self._left_m
        self._start_m = min([shown.start_m, *(each.row.chainage_start_m for each in dossier.defects)])
        self._length_m = max([shown.end_m, *(each.row.chainage_end_m for each in dossier.defects)]) - self._start_m
        for self.scale in _SCALES:
            self._strip_m = WIDTH_MM * self.scale / 1000
            self._per_sheet = int(_SHEET_MM / (self._round_m * 1000 / self.scale + _AXES_MM))
            most_strips = _MOST_STRIPS if self.scale >= _USUAL_SCALE else _FEW_SHEETS * self._per_sheet
            if self._per_sheet and self._length_m <= most_strips * self._strip_m:
                break
        self._per_sheet = max(self._per_sheet, 1)
        # Strips share the length evenly, or the last could be a sliver on a sheet of its own.
        count = max(math.ceil(self._length_m / self._strip_m), 1)
        self._strip_m = min(self._strip_m, self._length_m / count + 0.001)

    def sheet_of(self, defect: Defect) -> int:
        return self._strips_of(defect.row.chainage_start_m, defect.row.chainage_end_m)[0] // self._per_sheet + 1

    def sheets(self) -> list[Sheet]:
        defects: defaultdict[int, list[Defect]] = defaultdict(list)
        holes: defaultdict[int, list[Hole]] = defaultdict(list)
        for defect in self._dossier.worst_first:
            for index in self._strips_of(defect.row.chainage_start_m, defect.row.chainage_end_m):
                defects[index].append(defect)
        for hole in self._dossier.coverage.holes:
            for index in self._strips_of(hole.start_m, hole.end_m):
                holes[index].append(hole)
        count, write, sheets = math.ceil(self._length_m / self._strip_m), self._dossier.survey.write, []
        for first in range(0, count, self._per_sheet):
            indices = range(first, min(first + self._per_sheet, count))
            stretch = f"{write(self._ends(indices[0])[0])} to {write(self._ends(indices[-1])[1])}"
            sheets.append(Sheet(stretch, [self._strip(index, defects[index], holes[index]) for index in indices]))
        return sheets

    def _strips_of(self, start_m: float, end_m: float) -> range:
        first, last = (int((each - self._start_m) / self._strip_m) for each in (start_m, end_m))
        return range(first, last + 1)

    def _ends(self, index: int) -> tuple[float, float]:
        return self._start_m + index * self._strip_m, self._start_m + min((index + 1) * self._strip_m, self._length_m)

    def _strip(self, index: int, worst_first: list[Defect], holes: list[Hole]) -> Strip:
        dossier, mm_per_m, (start_m, end_m) = self._dossier, 1000 / self.scale, self._ends(index)
        paper = Paper((start_m, self._left_m), (end_m, self._left_m + self._round_m), (mm_per_m, mm_per_m))
        paper.chainages(dossier)
        paper.rounds(dossier)
        paper.joints(dossier)
        paper.holes(holes)
        for defect in reversed(worst_first):
            group = dossier.group(defect.row)
            paper.lines(defect.lines, group.colour, 0.45 if group.severe else 0.25, filled=defect.row.kind != "crack")
        return msgspec.structs.replace(paper.strip(), labels=self._labels(paper, worst_first))

    def _labels(self, paper: Paper, worst_first: list[Defect]) -> list[tuple[float, float, str, bool]]:
        """Each ID goes at one of its defect's ends, unless it would cover a defect or a worse one's ID."""
        taken, labels = np.zeros((paper.size_mm[::-1] * _CELLS_PER_MM).astype(int) + 1, np.uint8), []
        lines = [
            [(paper.place(line) * _CELLS_PER_MM).round().astype(np.int32) for line in each.lines]
            for each in worst_first
        ]
        cv2.polylines(taken, [line for each in lines for line in each], False, (1,))
        for defect, points in zip(worst_first, map(np.concatenate, lines), strict=True):
            width, height = round(len(defect.row.id) * _LETTER_MM * _CELLS_PER_MM), _LABEL_MM * _CELLS_PER_MM
            ends = points[[*points.argmax(axis=0), *points.argmin(axis=0)]]
            corners = [(2, -height // 2), (-width // 2, 2), (-width - 1, -height // 2), (-width // 2, -height - 1)]
            for x, y in (ends + corners).tolist():
                room = taken[max(y, 0) : y + height, max(x, 0) : x + width]
                if room.shape == (height, width) and not room.any():
                    labels.append(
                        (x / _CELLS_PER_MM, y / _CELLS_PER_MM, defect.row.id, self._dossier.group(defect.row).severe)
                    )
                    room[:] = 1
                    break
        return labels
