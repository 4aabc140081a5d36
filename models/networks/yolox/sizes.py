"""YOLOX's published sizes, and one that keeps up with the cameras on a CPU."""

from typing import Literal

import msgspec

SizeName = Literal["pico", "nano", "tiny", "s", "m", "l", "x"]


class Size(msgspec.Struct, frozen=True):
    """`widths` are the channels at strides 2 to 32. `depth` is the bottlenecks in the shortest stage."""

    widths: tuple[int, int, int, int, int]
    depth: int
    depthwise: bool = False


def _doubling(stem: int, depth: int, depthwise: bool = False) -> Size:
    return Size((stem, 2 * stem, 4 * stem, 8 * stem, 16 * stem), depth, depthwise)


SIZES: dict[SizeName, Size] = {
    # Dense and narrow, because a CPU trains depthwise convolutions slowly.
    "pico": Size((16, 32, 32, 64, 96), 1),
    "nano": _doubling(16, 1, depthwise=True),
    "tiny": _doubling(24, 1),
    "s": _doubling(32, 1),
    "m": _doubling(48, 2),
    "l": _doubling(64, 3),
    "x": _doubling(80, 4),
}
