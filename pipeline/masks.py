"""The masks that `detect` writes. Each is signed, so that none is taken for an image, and no image is overwritten."""

import os
import struct
import threading
import zlib
from collections.abc import Iterable
from pathlib import Path

import cv2

from calibration.errors import InputError
from models.images import Grey

_HEADER_BYTES = 33  # PNG's magic and its IHDR chunk
_TEXT = b"tEXtSoftware\0tunnelrig detect"
_SIGNATURE = struct.pack(">I", len(_TEXT) - 4) + _TEXT + struct.pack(">I", zlib.crc32(_TEXT))


def mask_paths(images: Iterable[Path], out: Path) -> dict[Path, Path]:
    """Images with the same stem get -2, -3 and so on, as do those that a Windows or Mac disk would confuse."""
    masks = dict.fromkeys(images, out)
    stems, last_number = {image.stem.casefold() for image in masks}, dict[str, int]()
    for image in masks:
        stem, key = image.stem, image.stem.casefold()
        number = last_number.get(key, 0) + 1
        while number > 1 and (stem := f"{image.stem}-{number}").casefold() in stems:
            number += 1
        last_number[key], masks[image] = number, out / f"{stem}.png"
    read = {image.resolve() for image in masks}
    for image, mask in masks.items():
        if os.path.lexists(mask) and (not is_mask(mask) or mask.resolve() in read):
            raise InputError(f"The mask of {image} would overwrite {mask}. Choose another --out.")
    return masks


def write_mask(path: Path, mask: Grey) -> None:
    encoded = cv2.imencode(".png", mask)[1].tobytes()
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    partial.write_bytes(encoded[:_HEADER_BYTES] + _SIGNATURE + encoded[_HEADER_BYTES:])
    partial.replace(path)  # one that was cut short would have no signature, and would block the next time


def is_mask(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(_HEADER_BYTES + len(_SIGNATURE)).endswith(_SIGNATURE)
    except OSError:
        return False
