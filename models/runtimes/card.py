"""A test card: a drawing of cracked concrete, on which every engine must agree with the CPU."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from models.boxes import MID_GREY, shrink
from models.contrast import local_contrast
from models.images import Grey
from models.manifest import Manifest

CARD_SIZE = (544, 1024)  # for a network that is run by itself

_TILE_PX = 512


def card(height: int, width: int, seed: int = 0) -> Grey:
    """Uneven light and grain, with a joint, a wet patch and three cracks. It has no symmetry to hide a wrong turn."""
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(110, 170, (3, 4), np.uint8), (width, height))
    x, y = (int(side * random.uniform(0.2, 0.8)) for side in (width, height))
    cv2.ellipse(image, (x, y), (width // 7, height // 5), random.uniform(0, 180), 0, 360, 75, cv2.FILLED)
    cv2.line(image, (0, height - y), (width, height - y), 35, max(height // 70, 2))
    for _ in range(3):
        steps = max(min(height, width) // 6, 2)
        headings = random.uniform(0, 2 * np.pi) + random.normal(0, 0.6, steps)
        path = np.cumsum(5 * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
        path += random.uniform(0.3, 0.7, 2) * (width, height) - path.mean(axis=0)
        cv2.polylines(image, [path.astype(np.int32)], False, 45, 1, cv2.LINE_AA)
    grain = random.integers(0, 24, (height, width), np.uint8)
    return np.asarray(cv2.GaussianBlur(cv2.add(image, grain), (3, 3), 0), np.uint8)


def network_input(manifest: Manifest, image: Grey) -> NDArray[Any]:
    """What the network is given: the whole image for a box model, and for any other a tile from its middle."""
    tiling = manifest.tiling
    if manifest.output == "boxes" and not tiling.fixed:
        tile = shrink(image, tiling.max_px, tiling.multiple)
    else:
        side = tiling.max_px if tiling.fixed else min(_TILE_PX + -_TILE_PX % tiling.multiple, tiling.max_px)
        top, left = (max(each - side, 0) // 2 for each in image.shape)
        tile = np.pad(image[top : top + side, left : left + side], (0, side), "symmetric")[:side, :side].copy()
    if manifest.input == "scaled":
        mean, std = (np.reshape(each, (1, -1, 1, 1)) for each in (manifest.scaling.mean, manifest.scaling.std))
        return np.asarray((tile / 255 - mean) / std, np.float32)
    levels = (tile ^ MID_GREY).view(np.int8)
    if manifest.input in ("local-contrast", "strips"):
        local_contrast(tile, levels)
    return levels[None]
