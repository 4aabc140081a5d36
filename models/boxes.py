"""Runs a network that boxes cracks, damage and fittings on a shrunken image."""

from collections.abc import Mapping

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError
from models.images import Grey
from models.manifest import Manifest
from models.runtimes.interface import Runtime

DEFAULT_THRESHOLD = 0.5
MID_GREY = 128

UNLIT_LEVEL = 25
SAMPLES_PER_PX = 4
_MOST_CANDIDATES = 200
_SAME_BOX_IOU = 0.5
_SAME_THING_SHARE = 0.6
_NEARLY_AS_SURE = 0.7
_THICKEST_PART = 1.5

Corners = NDArray[np.float32]


class Box(msgspec.Struct, frozen=True):
    """`box_px` is left, top, right and bottom. The last two are just outside the thing."""

    kind: str
    confidence: float
    box_px: tuple[int, int, int, int]


class BoxFinder:
    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        if (manifest.input, manifest.output) != ("grey", "boxes"):
            raise ModelInputError(f"{manifest.name} doesn't find boxes. Choose a model that does.")
        self.manifest = manifest
        self.runtime = runtime

    def boxes(self, image: Grey, threshold: float | None = None) -> list[Box]:
        """One for each thing, the surest first. `threshold` replaces those of the manifest."""
        manifest = self.manifest
        small = shrink(image, manifest.tiling.max_px, manifest.tiling.multiple)
        # A frame whose flash failed would pass for one great wet patch.
        if cv2.mean(small)[0] < UNLIT_LEVEL:
            return []
        self.runtime.input(manifest.input_shape(*small.shape))[0] = (small ^ MID_GREY).view(np.int8)
        return boxes_in(manifest, self.runtime.run()[0], image.shape, small.shape, threshold)


def boxes_in(
    manifest: Manifest, cells: Corners, shape: tuple[int, ...], small: tuple[int, ...], threshold: float | None = None
) -> list[Box]:
    """From the network's output for an image of that shape, shrunk to `small`."""
    if cells.shape[1:] != (4 + len(manifest.classes),):
        raise ModelInputError(f"{manifest.name}: `classes` doesn't suit its network. Correct its manifest.")
    limits = np.array(shape[::-1] * 2, np.float32)
    corners = np.clip(cells[:, :4] * (limits / (small[::-1] * 2)), 0, limits).astype(np.float32)
    solid = (corners[:, 2:] - corners[:, :2] > 1).all(axis=1)
    # A cell has one box, so it speaks for one class: that of a joint may well pass through seepage.
    likeliest, confidences = cells[:, 4:].argmax(axis=1), cells[:, 4:].max(axis=1)
    found = []
    for index, kind in enumerate(manifest.classes):
        least = threshold_for(kind, manifest.class_thresholds) if threshold is None else threshold
        near = np.flatnonzero(solid & (likeliest == index) & (confidences >= least * _NEARLY_AS_SURE))
        order = near[np.argsort(-confidences[near])[:_MOST_CANDIDATES]]
        found += _merge(kind, corners[order], confidences[order], least)
    return sorted(found, key=lambda box: -box.confidence)


def threshold_for(kind: str, thresholds: Mapping[str, float]) -> float:
    return thresholds.get(kind, DEFAULT_THRESHOLD)


def shrink(image: Grey, max_px: int, multiple: int = 1) -> Grey:
    """Sides are stretched to the nearest multiple, because padding would draw an edge like that of a wet patch."""
    scale = min(1, max_px / max(image.shape))
    width, height = (max(round(side * scale / multiple), 1) * multiple for side in image.shape[::-1])
    if scale < 1 / SAMPLES_PER_PX:
        # Averaging is quick only by a whole factor.
        image = np.asarray(cv2.resize(image, (width * SAMPLES_PER_PX, height * SAMPLES_PER_PX)), np.uint8)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def areas(corners: Corners) -> Corners:
    return np.asarray((corners[..., 2:] - corners[..., :2]).clip(0).prod(axis=-1), np.float32)


def shared_areas(first: Corners, second: Corners) -> Corners:
    low, high = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return areas(np.concatenate([low, high], axis=-1))


def _merge(kind: str, corners: Corners, confidences: NDArray[np.float32], least: float) -> list[Box]:
    """The candidates come surest first.

    Those that agree with the surest are averaged. A long thing also draws boxes on its parts, which plain
    suppression would keep. They are dropped, but first they lengthen the box if they are nearly as sure.
    """
    found = []
    while len(confidences) and confidences[0] >= least:
        sizes, shared = areas(corners), shared_areas(corners, corners[0])
        agreeing = shared >= _SAME_BOX_IOU * (sizes + sizes[0] - shared)
        parts = shared >= _SAME_THING_SHARE * np.minimum(sizes, sizes[0])
        sure = confidences >= _NEARLY_AS_SURE * confidences[0]
        mean = np.average(corners[agreeing & sure], axis=0, weights=confidences[agreeing & sure])
        joined = np.vstack([mean, corners[parts & sure & ~agreeing & _in_line(corners, mean)]])
        whole = np.concatenate([joined[:, :2].min(axis=0), joined[:, 2:].max(axis=0)])
        left, top, right, bottom = (round(float(edge)) for edge in whole)
        found.append(Box(kind, round(float(confidences[0]), 3), (left, top, right, bottom)))
        others = ~parts & (shared_areas(corners, whole) < _SAME_THING_SHARE * np.minimum(sizes, areas(whole)))
        corners, confidences = corners[others], confidences[others]
    return found


def _in_line(corners: Corners, box: Corners) -> NDArray[np.bool_]:
    """Which are about as thick as the box. One that isn't belongs to something that crosses it."""
    across = int(np.argmin(box[2:] - box[:2]))
    thickness = corners[:, across + 2] - corners[:, across]
    return np.asarray(thickness <= _THICKEST_PART * (box[across + 2] - box[across]))
