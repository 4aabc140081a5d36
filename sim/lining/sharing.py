"""Spreads the painting of a training set over the cores, a tunnel at a time."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import cv2


def paint_tunnels(paint: Callable[[int, range], None], count: int, each: int, progress: Callable[[], None]) -> None:
    """`paint` gets a tunnel's number, and those of its `each` images."""
    shares = [range(first, min(first + each, count)) for first in range(0, count, each)]
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        for numbers, _ in zip(shares, pool.map(paint, range(len(shares)), shares), strict=True):
            for _ in numbers:
                progress()
