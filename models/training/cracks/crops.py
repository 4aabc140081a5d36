"""Training crops: where they are cut, and how they are varied."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.contrast import LEVELS, local_contrast
from models.datasets import Example
from models.errors import ModelInputError
from models.images import Grey
from models.skeleton import skeletonise
from models.training.cracks.recipe import CropRecipe
from models.training.recipe import Source

UNKNOWN, DOUBTED, CLEAR, BODY, CENTRELINE = range(5)
_INSPECTED_PX = 21  # whoever drew a label looked at this much around it
_WIDEST_GRAFT = 0.1  # of the crop's area


class Picture:
    """An image in memory, with a label from UNKNOWN to CENTRELINE for each pixel."""

    def __init__(self, example: Example, source: Source, thinnest_px: int) -> None:
        self.zoom = source.zoom
        self.image, mask = example.read()
        if source.shrink > 1:
            self.image, mask = _shrunk(self.image, source.shrink), _shrunk(mask * np.uint8(255), source.shrink) > 0
        line = skeletonise(mask).view(np.uint8)
        pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (thinnest_px, thinnest_px))
        body = (mask | (cv2.dilate(line, pen) > 0)).view(np.uint8)
        clear = 1 if source.complete else cv2.dilate(body, np.ones((_INSPECTED_PX, _INSPECTED_PX), np.uint8))
        self.labels = np.zeros_like(body) if source.unlabelled else np.asarray(DOUBTED + body + line + clear, np.uint8)
        self.on_crack = np.argwhere(line)[::8, ::-1]


def _shrunk(image: Grey, factor: int) -> Grey:
    size = [max(1, side // factor) for side in image.shape[::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


class Spot(NamedTuple):
    """`picture` is its number."""

    picture: int
    x: int
    y: int


class Batch(msgspec.Struct, frozen=True):
    spots: list[Spot]
    contrast: NDArray[np.int8]
    labels: Grey


class Crops:
    """An endless, seeded supply of batches."""

    def __init__(self, recipe: CropRecipe, folders: Sequence[Path], seed: int) -> None:
        self._recipe = recipe
        self.random = np.random.default_rng([recipe.seed, seed])
        self._noise = self.random.standard_normal((recipe.crop_px * 4,) * 2, np.float32)
        self._pictures: list[Picture] = []
        weights = []
        for source, folder in zip(recipe.sets, folders, strict=True):
            read = partial(Picture, source=source, thinnest_px=recipe.thinnest_px)
            with ThreadPoolExecutor(os.process_cpu_count()) as pool:
                pictures = list(pool.map(read, source.examples(folder, "train")))
            sides = np.sqrt([picture.image.size for picture in pictures])
            weights.append(sides / sides.sum() * source.weight)
            self._pictures += pictures
        if not any(len(picture.on_crack) for picture in self._pictures):
            raise ModelInputError(f"{folders[0]}: no training image has a crack in its mask. Check the labels.")
        self._cumulative = np.cumsum(np.concatenate(weights))

    def batch(self, spots: list[Spot]) -> Batch:
        shape = (len(spots), self._recipe.crop_px, self._recipe.crop_px)
        batch = Batch(spots, np.empty(shape, np.int8), np.empty(shape, np.uint8))
        for spot, contrast, labels in zip(spots, batch.contrast, batch.labels, strict=True):
            local_contrast(self._relit(self._cut(spot, labels)), contrast)
        for index in np.flatnonzero(self.random.random(len(spots)) < self._recipe.graft_share):
            self._graft(batch.contrast[index], batch.labels[index])
        return batch

    def spot(self, on_crack_share: float) -> Spot:
        """That share of spots is put on a crack, where the picture has one."""
        random = self.random
        picture = self._pictures[number := int(self._cumulative.searchsorted(random.random() * self._cumulative[-1]))]
        size, reach = np.array(picture.image.shape[::-1]), self._recipe.crop_px * 0.4
        if len(picture.on_crack) and random.random() < on_crack_share:
            centre = random.choice(picture.on_crack) + random.uniform(-reach, reach, 2)
        else:
            centre = random.uniform(0, size)
        margin = np.minimum(reach, size / 2)
        return Spot(number, *map(round, np.clip(centre, margin, size - margin)))

    def cracked_spot(self) -> Spot:
        while not len(self._pictures[(spot := self.spot(1)).picture].on_crack):
            pass
        return spot

    def _graft(self, contrast: NDArray[np.int8], labels: Grey) -> None:
        """Puts real cracks on other real backgrounds, so that neither can be learnt as a sign of the other."""
        cracks, donor = np.empty_like(labels), np.empty_like(contrast)
        local_contrast(self._cut(self.spot(1), cracks), donor)
        if 0 < np.count_nonzero(cracks >= BODY) < _WIDEST_GRAFT * cracks.size:
            share = cv2.GaussianBlur((cracks >= BODY).astype(np.float32), (7, 7), 1.2) * self.random.uniform(0.7, 1.4)
            grafted = (contrast + np.float32(LEVELS)) * (1 + np.minimum(share, 1) * donor / LEVELS) - LEVELS
            contrast[:] = np.rint(grafted).clip(-LEVELS, LEVELS - 1)
            np.maximum(labels, cracks, out=labels, where=cracks >= BODY)

    def _cut(self, spot: Spot, labels: Grey) -> Grey:
        random, side, picture = self.random, self._recipe.crop_px, self._pictures[spot.picture]
        # Resampling softens a one-pixel crack, so some crops are only turned by right angles.
        exact = random.random() < 0.4
        angle = random.integers(4) * math.pi / 2 if exact else random.uniform(0, math.tau)
        step = 1 if exact else math.exp(-random.uniform(*np.log(picture.zoom)))
        cos, sin, mirror = math.cos(angle), math.sin(angle), random.choice([-1, 1])
        turn = np.array([[cos * mirror, -sin], [sin * mirror, cos]]) * step
        origin = np.rint(random.uniform(-12, 12, 2) + spot[1:] - turn @ [side / 2, side / 2])

        def warp(source: Grey, interpolation: int) -> Grey:
            flags, matrix = interpolation | cv2.WARP_INVERSE_MAP, np.column_stack([turn, origin])
            warped = cv2.warpAffine(source, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
            return np.asarray(warped, np.uint8)

        labels[:] = warp(picture.labels, cv2.INTER_NEAREST)
        return warp(picture.image, cv2.INTER_LINEAR)

    def _relit(self, crop: Grey) -> Grey:
        random, side = self.random, self._recipe.crop_px
        mean = cv2.mean(crop)[0] + 1
        brightness = np.clip(mean * math.exp(random.uniform(-0.5, 0.3)), 25, 200)
        curve = brightness * ((np.arange(256) + 1) / mean) ** math.exp(random.uniform(-0.5, 0.4))
        image = cv2.LUT(crop, curve.astype(np.float32))
        if (focus := random.random()) < 0.3:
            blurred = cv2.GaussianBlur(image, (5, 5), random.uniform(0.4, 1.1))
            image = blurred if focus < 0.2 else cv2.addWeighted(image, 1.8, blurred, -0.8, 0)
        top, left = random.integers(len(self._noise) - side, size=2)
        noise = self._noise[top : top + side, left : left + side]
        sigma = max(0.0, random.uniform(-2, 3))
        return np.asarray(cv2.addWeighted(image, 1, noise, sigma, 0, dtype=cv2.CV_8U), np.uint8)
