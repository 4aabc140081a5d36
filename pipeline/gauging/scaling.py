"""A frame's sections in millimetres."""

from collections.abc import Callable

import msgspec
import numpy as np

from calibration.gauge import Gauge
from calibration.tunnel import Points
from pipeline.gauging.polylines import Polylines, Values, as_points, as_spots
from pipeline.gauging.sections import SECTION_PX, Sections
from pipeline.gauging.widths import widths_px


class Reading(msgspec.Struct, frozen=True, array_like=True, gc=False, order=True):
    """One section's width and its 90% interval. `held_mm` is a width that a neighbouring section bears out."""

    width_mm: float
    low_mm: float
    high_mm: float
    held_mm: float


class Gauged(msgspec.Struct, frozen=True):
    """`counts` and `stretch` are those of `Sections`. A section that couldn't be read has None."""

    counts: list[int]
    stretch: list[float]
    readings: list[Reading | None]


def mm_per_px(sections: Sections, traced: Polylines, to_lining: Callable[[Points], Points]) -> Values:
    """The scale straight across each section, which allows for range and obliquity. `to_lining` gives metres."""
    line, middle_px = traced.middles(np.array(sections.counts))
    behind, ahead = traced.at(line, middle_px + np.array([[-0.5], [0.5]]) * SECTION_PX)
    onward = np.exp(1j * np.angle(ahead - behind))
    here, along, aside = as_spots(to_lining(as_points((behind + ahead) / 2 + np.array([[0], [1], [1j]]) * onward)))
    return np.asarray(1000 * np.abs(((aside - here) * np.conj(along - here)).imag) / np.abs(along - here))


def in_millimetres(
    sections: Sections, traced: Polylines, gauge: Gauge, to_lining: Callable[[Points], Points]
) -> Gauged:
    sizes_px = widths_px(np.array(sections.area_px), np.array(sections.depth), gauge)
    low, width, high = np.nan_to_num(sizes_px.T * mm_per_px(sections, traced, to_lining))
    line = np.repeat(np.arange(len(sections.counts)), sections.counts)
    # A pit or a fork widens one section. A wide stretch of crack widens the next one too.
    held = np.append(np.minimum(width[:-1], width[1:]) * (line[:-1] == line[1:]), 0)
    rows = np.column_stack([width, low, high, held]).round(4).tolist()
    return Gauged(sections.counts, sections.stretch, [Reading(*row) if row[0] else None for row in rows])
