"""A second look at each candidate, by a network that sees it straightened."""

import numpy as np
from numpy.typing import NDArray

from models.images import Grey
from models.manifest import Manifest
from models.runtimes.interface import Runtime
from models.strips import CELL_ROWS, WIDTH, cut_strips
from models.tracing import Candidates

_ROWS = 1024


class Judge:
    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self._manifest = manifest
        self._runtime = runtime

    def logits(self, image: Grey, candidates: Candidates) -> NDArray[np.float32]:
        """For each of their points."""
        strips = cut_strips(image, candidates.points, candidates.lengths)
        margin = self._manifest.tiling.margin_px
        padded, kept, cells = np.pad(strips.contrast, [(margin, _ROWS), (0, 0)]), margin // CELL_ROWS, []
        for start in range(0, len(strips.contrast), _ROWS - 2 * margin):
            self._runtime.input((1, _ROWS, WIDTH))[0] = padded[start : start + _ROWS]
            cells.append(self._runtime.run().ravel()[kept:-kept] * np.float32(self._manifest.logit_step))
        return np.concatenate(cells)[strips.rows // CELL_ROWS]
