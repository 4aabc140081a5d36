"""Spreads the painting of a training set over the cores, a tunnel at a time."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import cv2


def paint_tunnels(paint: Callable[[int, range], None], count: int, each: int, progress: Callable[[], None]) -> None:
    """`paint` gets a tunnel's number, and those of its `each` images."""
    shares = [range(first, min(first + each, count)) for first in range(0, count, each)]
    with ProcessPoolExecutor(initializer=_begin) as pool:
        try:
            for numbers, _ in zip(shares, pool.map(paint, range(len(shares)), shares), strict=True):
                for _ in numbers:
                    progress()
        except BaseException:
            pool.terminate_workers()
            raise


def _begin() -> None:
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
