"""The cracks of a training tile, which vary more than a simulated run's, and their label."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sim.lining.canvas import Canvas
from sim.lining.chance import log_uniform, ripple
from sim.lining.cracks import Crack, grow_crack
from sim.lining.marks import Mark
from sim.lining.scene import hidden
from sim.lining.strokes import Ribbon, Stroke
from sim.lining.tile_camera import TILE_PX, Exposure

# A line is still plain at this ratio, because the eye and the network both pool along it.
MIN_SIGNAL_TO_NOISE = 1.8
MIN_LABEL_PX = 3.0
ATTEMPTS = 4


def paint_crack(rng: Generator, canvas: Canvas, exposure: Exposure) -> Crack | None:
    """Paints a crack that can be told from the noise, or nothing if a few tries give none."""
    for _ in range(ATTEMPTS):
        crack = _choose(rng, canvas)
        if _signal_to_noise(crack, canvas, exposure) >= MIN_SIGNAL_TO_NOISE:
            if rng.random() < 0.25:
                Ribbon.of(_margins(rng, crack, canvas.m_per_px * 1000)).paint(canvas)
            Ribbon.of(crack.strokes()).paint(canvas)
            return crack
    return None


def label(cracks: Sequence[Crack], canvas: Canvas, fittings: Sequence[Mark]) -> NDArray[np.uint8]:
    """255 on the parts of the cracks that no fitting hides."""
    if not cracks:
        return np.zeros(canvas.image.shape, np.uint8)
    mm_per_px = canvas.m_per_px * 1000
    sheet = Canvas(canvas.window, 0, canvas.region.circumference_m)
    sheet.image = np.ones_like(canvas.image)
    strokes = [stroke for crack in cracks for stroke in crack.strokes()]
    wide = [Stroke(each.points, np.maximum(each.widths_mm, MIN_LABEL_PX * mm_per_px), 1.0) for each in strokes]
    Ribbon.of(wide).paint(sheet)
    mask = sheet.image < 0.52
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    if len(rows):
        points = canvas.window.view.to_lining(np.column_stack([columns, rows]).astype(np.float64))
        mask[rows, columns] = ~hidden(fittings, points, canvas.region)
    return mask.astype(np.uint8) * 255


def _choose(rng: Generator, canvas: Canvas) -> Crack:
    m_per_px = canvas.m_per_px
    width_px = log_uniform(rng, 0.22, 1.6) if rng.random() < 0.6 else log_uniform(rng, 1, 9)
    crack = grow_crack(
        rng,
        rng.uniform(0, math.tau),
        log_uniform(rng, max(200, 50 * width_px), 1500) * m_per_px,
        width_px * m_per_px * 1000,
        step_m=log_uniform(rng, 2.2, 6) * m_per_px,
    )
    if rng.random() < 0.45:
        # Dust and salts fill old cracks unevenly.
        fading, patchiness = rng.uniform(0.45, 1.05), rng.uniform(0.05, 0.3)
        darkness = [
            each * fading * np.clip(1 + patchiness * ripple(rng, len(each), 0.45), 0.3, 1.15) for each in crack.darkness
        ]
        crack = replace(crack, darkness=darkness)
    if rng.random() < 0.5:
        # Their edges crumble, too.
        crumbling = rng.uniform(0.1, 0.35)
        widths_mm = [each * np.exp(crumbling * ripple(rng, len(each), 0.25)) for each in crack.widths_mm]
        crack = replace(crack, widths_mm=widths_mm)
    trunk = crack.paths[0]
    through = canvas.window.view.to_lining(rng.uniform(0.15, 0.85, 2) * TILE_PX)
    return crack.moved(through - trunk[round(len(trunk) * rng.uniform(0.25, 0.75))])


def _signal_to_noise(crack: Crack, canvas: Canvas, exposure: Exposure) -> float:
    """Of the faintest of its paths, against the surface that the crack would cross."""
    pixels = np.rint(canvas.to_pixels(np.concatenate(crack.paths))).astype(int)
    x, y = pixels[((pixels >= 2) & (pixels < TILE_PX - 2)).all(axis=1)].T
    image = canvas.image
    around = (image[y - 2, x] + image[y + 2, x] + image[y, x - 2] + image[y, x + 2]) / 4
    tone, texture = float(np.median(around)), 1.25 * float(np.abs(image[y, x] - around).mean())
    return min(
        exposure.signal_to_noise(widths_mm.mean() / 1000 / canvas.m_per_px, darkness.mean(), tone, texture)
        for widths_mm, darkness in zip(crack.widths_mm, crack.darkness, strict=True)
    )


def _margins(rng: Generator, crack: Crack, mm_per_px: float) -> list[Stroke]:
    """The damp or limy band that follows some cracks."""
    trunk = np.asarray(cv2.blur(crack.paths[0], (1, 9), borderType=cv2.BORDER_REPLICATE), np.float64)[::2]
    darkness = rng.uniform(0.03, 0.1) * rng.choice([1, 1, -1])
    width_mm = float(crack.widths_mm[0].mean()) + mm_per_px * rng.uniform(3, 7)
    return [
        Stroke(trunk, width_mm * times * np.exp(0.3 * ripple(rng, len(trunk), 0.8)), darkness) for times in (1, 1.8)
    ]
