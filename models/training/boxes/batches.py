"""Training batches: mosaics, mixups, affine warps and changes of light."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.boxes import MID_GREY
from models.datasets.example import Thing
from models.datasets.names import CLASSES, Kind
from models.images import Grey
from models.networks.yolox.network import STRIDES
from models.training.boxes.albums import Album
from models.training.boxes.recipe import BoxRecipe
from models.training.boxes.warping import Window, paste, slant

IN_BOX, ON_THING = 1, 2

_ON_THING_SHARE = 0.5
_STRETCH = 0.15


class Batch(NamedTuple):
    """`crops`, `kinds` and `boxes_px` have a row for each thing. `labelled` is (crop, class).

    `cover` is (crop, class, row, column) on the finest level, and holds 0, IN_BOX or ON_THING.
    """

    images: NDArray[np.int8]
    labelled: NDArray[np.bool_]
    cover: NDArray[np.uint8]
    crops: NDArray[np.int64]
    kinds: NDArray[np.int64]
    boxes_px: NDArray[np.float32]


class _Crop(msgspec.Struct, frozen=True):
    image: Grey
    things: list[Thing]
    labelled: frozenset[Kind]


class Batches:
    """The seeds and the step settle each one."""

    def __init__(self, recipe: BoxRecipe, albums: Sequence[Album], seed: int) -> None:
        self._recipe = recipe
        self._albums = [album for album in albums if album.pictures]
        self._seeds = [recipe.seed, seed]
        self._random = np.random.default_rng(self._seeds)
        self._noise = self._random.standard_normal((2 * int(np.max(recipe.crops_px)),) * 2, np.float32)

    def batch(self, step: int) -> Batch:
        self._random = random = np.random.default_rng([*self._seeds, step + 1])
        recipe, plain = self._recipe, self._recipe.is_plain(step)
        shape = recipe.crops_px[random.integers(len(recipe.crops_px))]
        albums = [album for album in self._albums if step >= album.source.from_step]
        ends = np.cumsum([album.source.weight for album in albums])
        # Evenly spaced draws give every batch the same mix of sets, which steadies its statistics.
        draws = np.searchsorted(ends, (np.arange(recipe.batch) + random.random()) / recipe.batch * ends[-1]).tolist()
        crops = [self._crop(albums[draw], shape, plain) for draw in draws]
        for index, crop in enumerate(crops):
            if not plain and random.random() < recipe.augmentation.mixup:
                crops[index] = _mixed(crop, self._crop(albums[random.choice(draws)], shape, plain))
        things = [thing for crop in crops for thing in crop.things]
        return Batch(
            (np.stack([self._relit(crop.image) for crop in crops]) ^ MID_GREY).view(np.int8),
            np.array([[kind in crop.labelled for kind in CLASSES] for crop in crops]),
            np.stack([_cover(crop) for crop in crops]),
            np.repeat(np.arange(len(crops)), [len(crop.things) for crop in crops]),
            np.array([CLASSES.index(thing.kind) for thing in things], np.int64),
            np.array([thing.box_px for thing in things], np.float32).reshape(-1, 4),
        )

    def _crop(self, album: Album, shape: tuple[int, int], plain: bool) -> _Crop:
        """A mosaic's four parts come from one set, so that the same classes are labelled all over it."""
        height, width = shape
        windows = [Window(0, 0, width, height)]
        if not plain and self._random.random() < self._recipe.augmentation.mosaic:
            x, y = (round(side * self._random.uniform(0.25, 0.75)) for side in (width, height))
            columns, rows = ((0, x), (x, width - x)), ((0, y), (y, height - y))
            windows = [Window(left, top, across, down) for left, across in columns for top, down in rows]
        image = np.empty(shape, np.uint8)
        things = [thing for window in windows for thing in self._fill(album, window, image, plain)]
        return _Crop(image, things, album.labelled)

    def _fill(self, album: Album, window: Window, canvas: Grey, plain: bool) -> list[Thing]:
        random, settings = self._random, self._recipe.augmentation
        picture = album.pictures[int(random.integers(len(album.pictures)))]
        size, wanted = np.array(picture.image.shape[::-1]), np.array([window.width, window.height])
        # An oblong picture lies along the canvas, and a square one either way.
        fit = (size[0] - size[1]) * (canvas.shape[1] - canvas.shape[0])
        axes = [1, 0] if fit < 0 or (fit == 0 and random.random() < 0.5) else [0, 1]
        zoom = np.exp(random.uniform(*np.log(album.source.zoom)) + random.uniform(-_STRETCH, _STRETCH, 2))
        zoom = np.maximum(zoom, wanted[axes] / size)
        linear = np.diag(zoom * random.choice([-1, 1], 2))[axes]
        if not plain and random.random() < settings.turned:
            linear = slant(*random.uniform(-1, 1, 2) * (settings.turn_deg, settings.shear_deg)) @ linear
        reach = wanted[axes] / zoom / 2
        centre = reach + random.random(2) * (size - 2 * reach)
        if picture.things and random.random() < _ON_THING_SHARE:
            box = np.reshape(picture.things[int(random.integers(len(picture.things)))].box_px, (2, 2))
            centre = np.clip(box.mean(axis=0) + random.uniform(-0.7, 0.7, 2) * reach, reach, size - reach)
        return list(paste(picture, linear, centre - 0.5, window, canvas))

    def _relit(self, image: Grey) -> Grey:
        """This stands for YOLOX's changes of hue, saturation and value."""
        random, (height, width) = self._random, image.shape
        mean = cv2.mean(image)[0] + 1
        level, gamma = min(mean * math.exp(random.uniform(-0.5, 0.4)), 215), math.exp(random.uniform(-0.3, 0.3))
        lit = cv2.LUT(image, (level * ((np.arange(256) + 1) / mean) ** gamma).astype(np.float32))
        # Warping softens a picture more than shrinking does.
        softness = random.uniform(-0.25, 0.15)
        kernel = np.array([softness, 1 - 2 * softness, softness], np.float32)
        top, left = random.integers(len(self._noise) // 2, size=2)
        noise, sigma = self._noise[top : top + height, left : left + width], max(0.0, random.uniform(-2, 2))
        noisy = cv2.addWeighted(cv2.sepFilter2D(lit, -1, kernel, kernel), 1, noise, sigma, 0, dtype=cv2.CV_8U)
        return np.asarray(noisy, np.uint8)


def _mixed(first: _Crop, second: _Crop) -> _Crop:
    image = np.asarray(cv2.addWeighted(first.image, 0.5, second.image, 0.5, 0), np.uint8)
    return _Crop(image, first.things + second.things, first.labelled & second.labelled)


def _cover(crop: _Crop) -> NDArray[np.uint8]:
    cell = STRIDES[0]
    cover = np.zeros((len(CLASSES), *(side // cell for side in crop.image.shape)), np.uint8)
    for thing in crop.things:
        left, top, right, bottom = thing.box_px
        plane = cover[CLASSES.index(thing.kind)]
        box = plane[top // cell : -(-bottom // cell), left // cell : -(-right // cell)]
        np.maximum(box, IN_BOX, out=box)
        rows, columns = np.nonzero(thing.pixels)
        plane[(rows + top) // cell, (columns + left) // cell] = ON_THING
    return cover
