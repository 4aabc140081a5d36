"""A crack on concrete, drawn by other means than the simulator's."""

import math
from itertools import pairwise

import cv2
import numpy as np


def cracked(height, width, seed=0):
    """The image, and the crack's (x, y) at every column that it crosses."""
    random = np.random.default_rng(seed)
    texture = sum(
        cv2.GaussianBlur(random.normal(0, 1, (height, width)), (0, 0), sigma) * sigma * 5 for sigma in (0.8, 3, 12)
    )
    xs = np.arange(30, width - 30)
    slopes = np.repeat(random.normal(0, 0.55, len(xs) // 7 + 1), 7)[: len(xs)]
    ys = np.cumsum(slopes - slopes.mean()) + np.linspace(0.35, 0.65, len(xs)) * height
    large = np.zeros((height * 4, width * 4), np.uint8)
    cv2.polylines(large, [np.column_stack([xs * 4 + 2, ys * 4 + 2]).astype(np.int32)], False, 255, 7)
    crack = cv2.GaussianBlur(cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA) / 255, (0, 0), 0.6)
    image = (140 + texture) * (1 - 0.6 * crack) + random.normal(0, 1.5, (height, width))
    return image.clip(0, 255).astype(np.uint8), np.column_stack([xs, ys.round()]).astype(int)


def length_px(crack):
    return sum(math.dist(*step) for path in crack.paths for step in pairwise(path))


def write_walls(folder, train, val):
    """A labelled set with that many cracked images in each split."""
    for seed in range(val + train):
        image, line = cracked(160, 256, seed)
        for name, pixels in (("images", image), ("masks", cv2.polylines(np.zeros_like(image), [line], False, 255, 2))):
            path = folder / ("val" if seed < val else "train") / name / f"{seed}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), pixels)
    return folder
