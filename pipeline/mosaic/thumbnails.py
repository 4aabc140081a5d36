"""Lays the result's thumbnails on the lining. No frame is read."""

import math

import numpy as np

from calibration.tunnel import Points
from pipeline.mosaic.footprints import Footprints, Indices
from rig.devices import Pixels


def thumbnail_m_per_px(footprints: Footprints) -> float:
    frame = footprints.frames[0]
    return footprints.survey.view(frame).m_per_px * frame.width / len(footprints.glimpses[0].pixels[0])


def laid_out(footprints: Footprints, bounds: Points, m_per_px: float, rows: Indices) -> Pixels:
    """Those `rows`, in rising order, of a picture of `bounds` whose rows follow one another along the track."""
    low, high = bounds
    image = np.zeros((len(rows), math.ceil((high[1] - low[1]) / m_per_px)), np.uint8)
    for lane in footprints.lanes():  # poor frames come first, so that a good second pass covers them
        _paint(footprints, lane, image, low, m_per_px, rows)
    return image


def _paint(footprints: Footprints, lane: Indices, image: Pixels, corner: Points, step_m: float, rows: Indices) -> None:
    """Each row takes the nearest frame of the lane."""
    lane = lane[np.argsort(footprints.boxes[lane, 0, 0], kind="stable")]
    frame, (low, high) = footprints.frames[lane[0]], footprints.boxes[lane[0]]
    left, right = np.rint((np.array([low[1], high[1]]) - corner[1]) / step_m).astype(int)
    left, right = max(left, 0), min(right, image.shape[1])
    length = max(math.ceil((high[0] - low[0]) / step_m), 1)
    if right <= left:
        return
    along_m = low[0] + (np.arange(length) + 0.5) * step_m
    round_m = corner[1] + (np.arange(left, right) + 0.5) * step_m
    pixels = footprints.survey.to_pixels(frame, np.stack(np.meshgrid(along_m, round_m, indexing="ij"), axis=-1))
    height, width = footprints.glimpses[lane[0]].pixels.shape
    cells = np.floor((np.nan_to_num(pixels, nan=-9) + 0.5) * (width / frame.width, height / frame.height))
    inside = ((cells >= 0) & (cells < (width, height))).all(axis=-1)
    places = np.where(inside, cells @ (1, width), 0).astype(np.intp)

    starts = (footprints.boxes[lane, 0, 0] - corner[0]) / step_m
    nearest = np.searchsorted((starts[1:] + starts[:-1] + length) / 2, rows + 0.5)
    within = np.floor(rows + 0.5 - starts[nearest]).astype(np.intp)
    shown = np.flatnonzero((within >= 0) & (within < length))
    nearest, within = nearest[shown], within[shown]

    thumbnails = np.frombuffer(b"".join([footprints.glimpses[index].thumbnail for index in lane.tolist()]), np.uint8)
    sources = places.take(within, axis=0)
    sources += nearest[:, None] * (width * height)
    strip = thumbnails.take(sources) * inside.view(np.uint8).take(within, axis=0)
    if any((optics := footprints.survey.manifest.config.cameras[frame.camera]).flat):
        gain = optics.gain(np.nan_to_num(pixels)).astype(np.float32)
        strip = np.minimum(strip * gain.take(within, axis=0), 255).astype(np.uint8)
    image[shown, left:right] = np.where(strip, strip, image[shown, left:right])
