"""Cracks of known width, drawn onto any picture by supersampling. It shares no code or method with the simulator."""

from types import SimpleNamespace
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import asdict
from scipy.spatial import KDTree

from calibration.gauge import Gauge
from pipeline.gauging.flat import crack_sizes
from pipeline.gauging.pooling import Width
from pipeline.register.patch import resample

FINE = 6  # samples along each side of a pixel


class DrawnCrack(NamedTuple):
    path: np.ndarray
    length_mm: float
    width_mm: float


def wander(random, shape, margin_px=24):
    """Points 0.1 px apart, through the middle of the picture in any direction, turning every 4 to 14 px."""
    size = np.array(shape[::-1])
    angles = random.uniform(0, np.pi) + random.normal(0, random.uniform(0.1, 0.5), 200).clip(-1, 1)
    path = np.cumsum(0.1 * np.exp(1j * np.repeat(angles, random.integers(40, 140, 200))))
    path = np.column_stack([path.real, path.imag])
    middle = len(path) // 2
    path += size / 2 - path[middle]
    outside = np.flatnonzero(((path < margin_px) | (path > size - margin_px)).any(axis=1))
    return path[outside[outside < middle].max(initial=-1) + 1 : outside[outside > middle].min(initial=len(path))]


def draw(picture, path, widths_px, darkness, blur_px):
    """The lens blurs by `blur_px`, and then each pixel averages the light that falls on it."""
    height, width = picture.shape
    near = cv2.polylines(np.zeros_like(picture), [path.round().astype(np.int32)], False, 1, int(widths_px.max()) + 4)
    pixels = np.argwhere(near)[:, ::-1]
    fine = (pixels[:, None] * FINE + np.argwhere(np.ones((FINE, FINE)))).reshape(-1, 2)
    samples = (fine + 0.5) / FINE - 0.5
    gaps_px, nearest = KDTree(path[::2]).query(samples)
    # The distance is to the line, which runs on between its points.
    along_px = ((samples - path[::2][nearest]) * np.gradient(path, 0.1, axis=0)[::2][nearest]).sum(axis=1)
    gaps_px = np.sqrt(np.maximum(gaps_px**2 - along_px.clip(-0.1, 0.1) ** 2, 0))
    cover = np.zeros((height * FINE, width * FINE), np.float32)
    # A sample that an edge passes through is partly covered.
    cover[fine[:, 1], fine[:, 0]] = ((widths_px[::2][nearest] / 2 - gaps_px) * FINE + 0.5).clip(0, 1)
    blurred = cv2.GaussianBlur(cover, (0, 0), blur_px * FINE)
    shade = cv2.resize(blurred, (width, height), interpolation=cv2.INTER_AREA)
    return (picture * (1 - darkness * shade)).round().astype(np.uint8)


def crack_on(picture, random, mm_per_px, darkness=(0.7, 0.9), blur_px=(0.4, 0.9), width_mm=(0.2, 3.0)):
    """The picture with one crack, whose width swells and shrinks along it. Each range is drawn from evenly."""
    path = wander(random, picture.shape)
    median_mm = float(np.exp(random.uniform(*np.log(width_mm))))
    swell = np.exp(0.2 * np.interp(np.linspace(0, 11, len(path)), np.arange(12), random.normal(0, 1, 12)))
    widths_px = swell / np.median(swell) * median_mm / mm_per_px
    image = draw(picture, path, widths_px, random.uniform(*darkness), random.uniform(*blur_px))
    return image, DrawnCrack(path, (len(path) - 1) * 0.1 * mm_per_px, median_mm)


def backgrounds(data, split, random, side_px=320, crops=1):
    """Endless crops of real concrete with no crack labelled in them, from three sets in turn."""
    folders = [data / name / split for name in ("lookalikes", "frames", "tunnel")]
    files = [sorted((folder / "images").iterdir()) for folder in folders]
    while True:
        for folder, images in zip(folders, files, strict=True):
            path = images[random.integers(len(images))]
            photo, mask = cv2.imread(str(path), 0), cv2.imread(str(folder / "masks" / f"{path.stem}.png"), 0)
            corners = random.integers(0, np.subtract(photo.shape, side_px) + 1, (20, 2))
            places = [np.s_[top : top + side_px, left : left + side_px] for top, left in corners]
            yield from [photo[place].copy() for place in places if not mask[place].any()][:crops]


def measured_on(pictures, random, detect, mm_per_px=0.43, **ranges):
    """Draws a crack on each, and pairs it with the longest that `detect` traces on it. A miss is left out."""
    pairs = []
    for picture in pictures:
        image, true = crack_on(picture, random, mm_per_px, **ranges)
        tree, cracks = KDTree(true.path[::10]), detect(image, true)
        sizes = [
            size
            for crack, size in zip(cracks, crack_sizes(image, cracks, mm_per_px, Gauge()), strict=True)
            if np.median(tree.query(np.concatenate([resample(path, 1) for path in crack.paths]))[0]) < 6
        ]
        if size := max(sizes, key=lambda each: each.length_px, default=None):
            widths = asdict(size.width) if size.width else dict.fromkeys(Width.__struct_fields__)
            pairs.append((true, SimpleNamespace(length_mm=size.length_px * mm_per_px, **widths)))
    return pairs
