"""A second look at each doubtful line, by a network that sees it straightened."""

import numpy as np
from numpy.typing import NDArray

from models.images import Grey
from models.manifest import Manifest
from models.runtimes.interface import Runtime
from models.strips import CELL_ROWS, WIDTH, Strips, cut_strips
from models.tracing import Candidates

_ROWS = 1024
# A candidate this long and this sure is passed over. Shorter ones include pen strokes that the crack model is sure of.
_PLAIN_PX, _PLAIN_LOGIT = 600, 4.0


class Judge:
    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self._manifest = manifest
        self._runtime = runtime

    def logits(self, image: Grey, candidates: Candidates) -> NDArray[np.float32]:
        """For each of their points, the mean of its logit and the judge's."""
        lengths, logits = np.array(candidates.lengths, int), candidates.logits.copy()
        of_path = np.repeat(np.arange(len(candidates.arms)), candidates.arms)
        of_point = np.repeat(of_path, lengths)
        whole_px = np.bincount(of_point)
        doubtful = (whole_px <= _PLAIN_PX) | (np.bincount(of_point, logits) <= _PLAIN_LOGIT * whole_px)
        if doubtful.any():
            judged = doubtful[of_point]
            strips = cut_strips(image, candidates.points[judged], lengths[doubtful[of_path]].tolist())
            logits[judged] = (logits[judged] + self._verdicts(strips)) / 2
        return logits

    def _verdicts(self, strips: Strips) -> NDArray[np.float32]:
        margin = self._manifest.tiling.margin_px
        padded, kept, cells = np.pad(strips.contrast, [(margin, _ROWS), (0, 0)]), margin // CELL_ROWS, []
        for start in range(0, len(strips.contrast), _ROWS - 2 * margin):
            self._runtime.input((1, _ROWS, WIDTH))[0] = padded[start : start + _ROWS]
            cells.append(self._runtime.run().ravel()[kept:-kept] * np.float32(self._manifest.logit_step))
        return np.concatenate(cells)[strips.rows // CELL_ROWS]
