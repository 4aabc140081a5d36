"""Image files, read as the rig would see them: upright, grey and 8 bits deep."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError
from models.image_limits import MAX_FILE_MIB, MAX_PIXELS, MAX_SIDE_PX
from models.reading import read_bytes

Grey = NDArray[np.uint8]

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


def list_images(folder: Path) -> list[Path]:
    """The images in and below `folder`, less hidden ones such as the `._` files that macOS leaves."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read_grey(path: Path, bits: int | None = None) -> Grey:
    """`bits` is how many a 16-bit file uses. By default it is judged from this image alone."""
    return to_grey(read_stored(path), path, bits)


def read_stored(path: Path, upright: bool = True) -> NDArray[Any]:
    """Grey, at the file's own depth."""
    return decode(read_bytes(path, MAX_FILE_MIB), path, upright)


def decode(encoded: bytes, file: Path, upright: bool = True) -> NDArray[Any]:
    flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        image = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        if "CV_IO_MAX_IMAGE" in str(error):
            raise ModelInputError(
                f"{file}: the image is over the limit of {MAX_PIXELS // 10**6} million pixels, "
                f"or of {MAX_SIDE_PX:,} a side. Cut it up."
            ) from error
        image = None
    if image is None or _is_unfinished_jpeg(encoded):
        raise ModelInputError(f"{file}: not a readable image. Copy it again, or save it as PNG or JPEG.")
    if image.dtype not in (np.uint8, np.uint16):
        raise ModelInputError(f"{file}: holds {image.dtype} pixels. Save it with 8 or 16 unsigned bits.")
    return image


def _is_unfinished_jpeg(encoded: bytes) -> bool:
    """An interrupted copy can have its full length and end in zeros, which the decoder takes for flat picture."""
    start, scan, end = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
    return encoded.startswith(start) and encoded.endswith(bytes(64)) and encoded.rfind(end) < encoded.rfind(scan)


def bits_used(stored: NDArray[Any]) -> int:
    """Cameras keep 10, 12 or 14 bits in a 16-bit file, and the file doesn't say how many."""
    bits = max(8, int(stored.max()).bit_length())
    return bits + bits % 2


def to_grey(stored: NDArray[Any], file: Path, bits: int | None = None) -> Grey:
    if stored.dtype == np.uint8:
        return stored
    if bits and int(stored.max()) >> bits:
        raise ModelInputError(f"{file}: has the value {stored.max()}, which {bits} bits can't hold. Raise --bits.")
    return np.asarray(stored >> ((bits or bits_used(stored)) - 8), np.uint8)
