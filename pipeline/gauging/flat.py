"""The length and width of each crack in one flat image."""

from itertools import islice

import msgspec
import numpy as np

from calibration.gauge import Gauge
from models.images import Grey
from models.tracing import Crack
from pipeline.gauging.polylines import Polylines
from pipeline.gauging.pooling import Width, pooled
from pipeline.gauging.scaling import Reading, in_millimetres
from pipeline.gauging.sections import read_sections


class Size(msgspec.Struct, frozen=True):
    length_px: float
    width: Width | None


def crack_sizes(image: Grey, cracks: list[Crack], mm_per_px: float | None, gauge: Gauge) -> list[Size]:
    """With no scale there are no widths."""
    paths = [path for crack in cracks for path in crack.paths]
    if not (sections := read_sections(image, paths)):
        return []
    traced = Polylines(paths)
    readings: list[Reading | None] = [None] * len(sections.depth)
    if mm_per_px:
        readings = in_millimetres(sections, traced, gauge, lambda pixels: pixels * mm_per_px / 1000).readings
    lengths_px = np.repeat(traced.lengths / sections.counts, sections.counts) * sections.stretch
    counts, read = iter(sections.counts), zip(readings, lengths_px.tolist(), strict=True)
    sizes = []
    for crack in cracks:
        own = list(islice(read, sum(islice(counts, len(crack.paths)))))
        length_px = sum(part_px for _, part_px in own)
        sizes.append(Size(length_px, pooled(((reading, part_px) for reading, part_px in own if reading), length_px)))
    return sizes
