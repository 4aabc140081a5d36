"""Runs a network that marks crack pixels on an image of any size, at full resolution."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.contrast import local_contrast
from models.errors import ModelInputError
from models.images import Grey
from models.manifest import Manifest, Tiling
from models.marks import Logits
from models.runtimes.interface import Runtime
from models.tracing import Candidates, draw_mask, trace

_SUREST = 1e-6


class CrackFinder:
    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self.manifest = manifest
        self.runtime = runtime

    def mask(self, image: Grey) -> Grey:
        marks = self.logits(image).marks(self.manifest.decision.threshold)
        candidates = Candidates(marks)
        return draw_mask(marks, trace(candidates, candidates.logits, self.manifest.decision))

    def logits(self, image: Grey) -> Logits:
        """Valid until the next call."""
        manifest, tiling = self.manifest, self.manifest.tiling
        height, width = (_padded(side, tiling) for side in image.shape)
        if max(height, width) <= tiling.max_px:
            self._prepare(image, self.runtime.input(manifest.input_shape(height, width)))
            return Logits(self._run(height, width), manifest.logit_step, image.shape)
        whole = np.empty(manifest.input_shape(height, width), np.float32 if manifest.input == "scaled" else np.int8)
        self._prepare(image, whole)
        cell, cells = manifest.cell, None
        for (rows, top), (columns, left) in product(_spans(height, tiling), _spans(width, tiling)):
            tile = whole[..., rows, columns]
            self.runtime.input(tile.shape)[:] = tile
            output = self._run(*tile.shape[-2:])[(top - rows.start) // cell :, (left - columns.start) // cell :]
            if cells is None:
                cells = np.empty((height // cell, width // cell, cell**2), output.dtype)
            # Later tiles overwrite this one's far margins.
            cells[top // cell : rows.stop // cell, left // cell : columns.stop // cell] = output
        assert cells is not None
        return Logits(cells, manifest.logit_step, image.shape)

    def _prepare(self, image: Grey, out: NDArray[Any]) -> None:
        height, width = image.shape
        if self.manifest.input == "scaled":
            padded = np.pad(image, [(0, out.shape[2] - height), (0, out.shape[3] - width)], "symmetric") / 255
            for channel, mean, std in zip(out[0], self.manifest.scaling.mean, self.manifest.scaling.std, strict=True):
                channel[:] = (padded - mean) / std
            return
        if self.manifest.input != "local-contrast" or out.dtype != np.int8:
            raise ModelInputError(f"{self.manifest.name}: `input` doesn't suit its network. Correct its manifest.")
        local_contrast(image, out[0])

    def _run(self, height: int, width: int) -> NDArray[Any]:
        manifest = self.manifest
        output: NDArray[Any] = self.runtime.run()[0]
        if manifest.output != "cells" and output.ndim == 3:
            output = _crack_logits(output, manifest)[..., None]
        if output.shape != (height // manifest.cell, width // manifest.cell, manifest.cell**2):
            raise ModelInputError(f"{manifest.name}: `output` doesn't suit its network. Correct its manifest.")
        return output


def _crack_logits(channels: NDArray[Any], manifest: Manifest) -> NDArray[Any]:
    """From one channel for the crack alone, or from one for each of the manifest's classes."""
    index = manifest.classes.index("crack") if len(channels) == len(manifest.classes) > 1 else len(channels) - 1
    crack, others = channels[index], np.delete(channels, index, axis=0)
    if manifest.output == "probabilities":
        crack = crack.clip(_SUREST, 1 - _SUREST)
        return np.asarray(np.log(crack / (1 - crack)))
    return np.asarray(crack - np.logaddexp.reduce(others) if len(others) else crack)


def _padded(side: int, tiling: Tiling) -> int:
    return max(-(-side // tiling.multiple) * tiling.multiple, tiling.max_px if tiling.fixed else 0)


def _spans(length: int, tiling: Tiling) -> Iterator[tuple[slice, int]]:
    """Each tile's extent along one side, and the position from which its output is kept."""
    start = 0
    while True:
        stop = min(start + tiling.max_px, length)
        yield slice(stop - tiling.max_px if tiling.fixed else start, stop), start + tiling.margin_px if start else 0
        if stop == length:
            return
        start = stop - 2 * tiling.margin_px
