"""Rounds a convolution's weights so that its output changes least, by the GPTQ method.

Neighbouring pixels are nearly alike, so one weight's rounding error can be made good by those still to be rounded.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_WINDOWS = 4000  # from each input
_DAMPING = 0.01


def rounded(levels: NDArray[np.float32], inputs: Sequence[NDArray[np.float32]], most: int) -> NDArray[np.int8]:
    """`levels` is the kernel in units of its steps, and none ends up further than `most` from zero.

    `inputs` are typical ones, as (1, channels, height, width).
    """
    random, patches = np.random.default_rng(0), []
    for (each,) in inputs:
        padded = np.pad(each, [(0, 0), *((side // 2,) * 2 for side in levels.shape[2:])])
        windows = sliding_window_view(padded, levels.shape[1:])[0]
        rows, columns = random.integers(windows.shape[:2], size=(_WINDOWS, 2)).T
        patches.append(windows[rows, columns].reshape(_WINDOWS, -1))
    products = sum((each.T @ each).astype(float) for each in patches)
    damping = _DAMPING * np.diag(products).mean() + 1e-9
    passed_on = np.linalg.cholesky(np.linalg.inv(products + damping * np.eye(levels[0].size)), upper=True)
    weights = levels.reshape(len(levels), -1).astype(float)
    for index, shares in enumerate(passed_on):
        error = weights[:, index] - np.rint(weights[:, index]).clip(-most, most)
        weights -= np.outer(error, shares / shares[index])
    return np.asarray(np.rint(weights).clip(-most, most), np.int8).reshape(levels.shape)
