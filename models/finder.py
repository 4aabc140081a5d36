"""Finds the cracks in an image of any size, at full resolution."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from models.contrast import local_contrast
from models.images import Grey
from models.manifest import Manifest, Tiling
from models.runtimes.interface import Runtime
from models.tracing import Crack, Logits, draw_mask, trace


class CrackFinder:
    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self.manifest = manifest
        self.runtime = runtime

    def cracks(self, image: Grey) -> list[Crack]:
        return trace(self.logits(image), self.manifest.decision)

    def cracks_and_mask(self, image: Grey) -> tuple[list[Crack], Grey]:
        logits = self.logits(image)
        cracks = trace(logits, self.manifest.decision)
        return cracks, draw_mask(logits, self.manifest.decision, cracks)

    def logits(self, image: Grey) -> Logits:
        """Valid until the next call."""
        tiling, cell = self.manifest.tiling, self.manifest.cell
        height, width = (-(-side // tiling.multiple) * tiling.multiple for side in image.shape)
        whole = max(height, width) <= tiling.max_px
        contrast = self.runtime.input(height, width) if whole else np.empty((height, width), np.int8)
        local_contrast(image, contrast[: image.shape[0], : image.shape[1]])
        contrast[image.shape[0] :] = 0
        contrast[:, image.shape[1] :] = 0
        if whole:
            return Logits(self.runtime.run(), self.manifest.logit_step, image.shape)
        cells = None
        for (rows, top), (columns, left) in product(_spans(height, tiling), _spans(width, tiling)):
            tile = contrast[rows, columns]
            self.runtime.input(*tile.shape)[:] = tile
            output = self.runtime.run()[(top - rows.start) // cell :, (left - columns.start) // cell :]
            if cells is None:
                cells = np.empty((height // cell, width // cell, cell**2), output.dtype)
            # Later tiles overwrite this one's far margins.
            cells[top // cell : rows.stop // cell, left // cell : columns.stop // cell] = output
        assert cells is not None
        return Logits(cells, self.manifest.logit_step, image.shape)


def _spans(length: int, tiling: Tiling) -> Iterator[tuple[slice, int]]:
    """Each tile's extent along one side, and the position from which its output is kept."""
    start = 0
    while True:
        stop = min(start + tiling.max_px, length)
        yield slice(start, stop), start + tiling.margin_px if start else 0
        if stop == length:
            return
        start = stop - 2 * tiling.margin_px
