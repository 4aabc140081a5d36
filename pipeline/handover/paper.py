"""Draws a part of the lining for the PDF. Lines go into SVG, and words go beside it as data, never as markup."""

from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from calibration.tunnel import Points
from pipeline.coverage.proof import Hole
from pipeline.handover.dossier import Dossier
from pipeline.mosaic import axes
from pipeline.register.records import Line

HOLE_COLOURS = {"missed": "#c92a2a", "poor": "#e67700"}

_LEAST_HOLE_MM = 0.5  # so that one lost frame in five kilometres still shows
_HATCH_MM = 1.5


class Strip(msgspec.Struct, frozen=True):
    """Ticks and labels are placed in millimetres from the top left corner."""

    svg: str
    width_mm: float
    height_mm: float
    chainages: list[tuple[float, str]]
    rounds: list[tuple[float, str]]
    rings: list[tuple[float, str]]
    labels: list[tuple[float, float, str, bool]] = []


class Paper:
    """`low` and `high` are the lining points at its corners."""

    def __init__(self, low: ArrayLike, high: ArrayLike, mm_per_m: ArrayLike) -> None:
        self._low, self._high, self._mm_per_m = (np.asarray(each, float) for each in (low, high, mm_per_m))
        self.size_mm = self.place(high)
        self._shapes: list[str] = []
        self._chainages: list[tuple[float, str]] = []
        self._rounds: list[tuple[float, str]] = []
        self._rings: list[tuple[float, str]] = []

    def place(self, points: ArrayLike) -> Points:
        placed: Points = (np.asarray(points) - self._low) * self._mm_per_m
        return placed

    def chainages(self, dossier: Dossier) -> None:
        ticks = axes.chainage_ticks(dossier.survey, self._low[0], self._high[0], 20 / self._mm_per_m[0])
        self._chainages = [(float(self.place((tick.at_m, 0))[0]), tick.label) for tick in ticks]

    def rounds(self, dossier: Dossier) -> None:
        ticks = axes.round_ticks(dossier.survey, self._low[1], self._high[1], 4 / self._mm_per_m[1])
        self._rounds = [(float(self.place((0, tick.at_m))[1]), tick.label) for tick in ticks]
        self.lines([[(self._low[0], tick.at_m), (self._high[0], tick.at_m)] for tick in ticks], "#dee2e6", 0.1)

    def joints(self, dossier: Dossier) -> None:
        places = axes.joints(dossier.survey, self._low[0], self._high[0])
        self.lines([[(at_m, self._low[1]), (at_m, self._high[1])] for at_m in places], "#dee2e6", 0.1)
        ticks = axes.ring_ticks(dossier.survey, self._low[0], self._high[0], 9 / self._mm_per_m[0])
        self._rings = [(float(self.place((tick.at_m, 0))[0]), tick.label) for tick in ticks]

    def lines(
        self,
        lines: Iterable[Line],
        colour: str,
        width_mm: float,
        filled: bool = False,
        opacity: float = 1,
        cap: str = "round",
    ) -> None:
        path = "".join("M" + " ".join(map(str, self.place(line).round(2).ravel().tolist())) for line in lines)
        paint = f'stroke="{colour}" stroke-width="{width_mm}" stroke-opacity="{opacity}" stroke-linecap="{cap}"'
        self._shapes.append(f'<path d="{path}" {paint} fill="{colour if filled else "none"}" fill-opacity="0.2"/>')

    def holes(self, holes: Iterable[Hole]) -> None:
        """Hatched, one way for missed and the other for poor, so that they differ in black and white."""
        for hole in holes:
            corners = self.place([(hole.start_m, hole.round_start_m), (hole.end_m, hole.round_end_m)])
            (x, y), (width, height) = corners[0], np.maximum(corners[1] - corners[0], _LEAST_HOLE_MM)
            size = f'x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}"'
            colour = HOLE_COLOURS[hole.state]
            fill = f"url(#{hole.state})" if min(width, height) > _HATCH_MM else colour
            self._shapes.append(f'<rect {size} fill="{fill}" stroke="{colour}" stroke-width="0.15"/>')

    def strip(self) -> Strip:
        width, height = self.size_mm.tolist()
        hatches = "".join(
            f'<pattern id="{state}" width="{_HATCH_MM}" height="{_HATCH_MM}" patternUnits="userSpaceOnUse" '
            f'patternTransform="rotate({turn})"><rect width="0.25" height="{_HATCH_MM}" fill="{colour}"/></pattern>'
            for (state, colour), turn in zip(HOLE_COLOURS.items(), (45, -45), strict=True)
        )
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'stroke-linejoin="round">{hatches}{"".join(self._shapes)}</svg>'
        )
        return Strip(svg, width, height, self._chainages, self._rounds, self._rings)
