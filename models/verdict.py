"""A second look at each whole crack, for the things that fool a network which sees only 300 px of it."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from models.boxes import Box
from models.findings import FITTINGS
from models.tracing import Crack

# A crack strays a pixel from any straight line within about 16 px. A scratch, a mould line or a thread doesn't.
_SMOOTH_PX = 32
_ON_FITTING_SHARE = 0.8


def is_look_alike(crack: Crack, boxes: Sequence[Box]) -> bool:
    """Whether it is too smooth for a crack, or lies along a joint or a cable."""
    stretches = [pair for path in crack.paths for pair in pairwise(path)]
    lengths = np.array([math.dist(*pair) for pair in stretches])
    middles = np.mean(stretches, axis=1)[:, None]
    fittings = np.array([box.box_px for box in boxes if box.kind in FITTINGS]).reshape(-1, 4)
    on_fitting = ((middles >= fittings[:, :2]) & (middles < fittings[:, 2:])).all(axis=2).any(axis=1)
    return bool(
        lengths @ lengths > _SMOOTH_PX * lengths.sum() or lengths @ on_fitting > _ON_FITTING_SHARE * lengths.sum()
    )
