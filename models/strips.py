"""Lines in an image, straightened and laid end to end, so that a network can look at them and at nothing else."""

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.contrast import DARKEST_MEAN, LEVELS
from models.images import Grey
from models.sampling import sample
from models.skeleton import Indices

WIDTH = 32
CELL_ROWS = 8
BEYOND_ROWS = 24  # a line that runs straight on past its end is seldom a crack

_HEADING_PX = 16
_SMOOTHING_PX = 12  # a crack's own wander is left in the strip, as it is the best sign of one
_MEAN_ROWS = 33
_STEPS = np.arange(WIDTH, dtype=np.float32) - (WIDTH - 1) / 2
# A pixel apart in the middle, and reaching 30 px at the sides.
_ACROSS_PX = _STEPS + np.sign(_STEPS) * np.maximum(np.abs(_STEPS) - 7, 0) ** 2 / 5


class Strips(msgspec.Struct, frozen=True):
    """`rows` gives the row of `contrast` for each point of the lines, in order."""

    contrast: NDArray[np.int8]
    rows: Indices


def cut_strips(image: Grey, points: NDArray[np.int32], lengths: Sequence[int]) -> Strips:
    """`points` are the (x, y) of chains of neighbouring pixels, one chain after another."""
    counts = np.array(lengths)
    lasts = np.cumsum(counts) - 1
    firsts, reach = lasts + 1 - counts, np.minimum(counts - 1, _HEADING_PX)
    heights = -(-(counts + 2 * BEYOND_ROWS) // CELL_ROWS) * CELL_ROWS
    owner = np.repeat(np.arange(len(counts)), heights)
    row = np.arange(len(owner)) - (np.cumsum(heights) - heights)[owner]
    step = row - BEYOND_ROWS
    within = step.clip(0, counts[owner] - 1)
    headings = np.stack([points[firsts + reach] - points[firsts], points[lasts] - points[lasts - reach]], axis=1)
    onward = (headings / reach[:, None, None])[owner, (step > 0).astype(int)]
    raw = (points[firsts[owner] + within] + onward * (step - within)[:, None]).astype(np.float32)
    smooth = cv2.GaussianBlur(raw, (1, 2 * _SMOOTHING_PX + 1), sigmaX=0, sigmaY=_SMOOTHING_PX / 2)
    clear = (row >= _SMOOTHING_PX) & (row < heights[owner] - _SMOOTHING_PX)
    middle = np.where(clear[:, None], smooth, raw)
    along = np.where(((row > _SMOOTHING_PX) & np.roll(clear, -1))[:, None], np.gradient(middle, axis=0), onward)
    along = (along / (np.hypot(*along.T)[:, None] + 1e-6)).astype(np.float32)
    xs, ys = middle[:, :1] - along[:, 1:] * _ACROSS_PX, middle[:, 1:] + along[:, :1] * _ACROSS_PX
    grey = sample(image, xs, ys, cv2.BORDER_REFLECT)
    mean = cv2.blur(cv2.reduce(grey, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F), (1, _MEAN_ROWS))
    ratio = cv2.convertScaleAbs(grey * (LEVELS / np.maximum(mean, DARKEST_MEAN)))
    return Strips((np.asarray(ratio, np.uint8) ^ LEVELS).view(np.int8), np.flatnonzero(step == within))
