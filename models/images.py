"""Image files, read as the rig would see them: upright, grey and 8 bits deep."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError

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


def read_grey(path: Path) -> Grey:
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise ModelInputError(f"{path}: {error.strerror}. Check the path.") from error
    except cv2.error:
        image = None
    if image is None:
        raise ModelInputError(f"{path}: not a readable image. Copy it again, or save it as PNG or JPEG.")
    if image.dtype == np.uint16:
        # Cameras keep 10, 12 or 14 bits in a 16-bit file, and the file doesn't say how many.
        bits = max(8, int(image.max()).bit_length())
        image = image.astype(np.uint16) >> (bits + bits % 2 - 8)
    elif image.dtype != np.uint8:
        raise ModelInputError(f"{path}: holds {image.dtype} pixels. Save it with 8 or 16 unsigned bits.")
    return np.asarray(image, np.uint8)
