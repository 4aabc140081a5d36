"""A lens as OpenCV's YAML, with the names that its own calibration sample uses."""

import math
import re
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import yaml

from calibration.errors import InputError
from calibration.lens import Lens
from calibration.settings import convert, read_text
from calibration.tunnel import Points
from calibration.view import Optics

_MATRICES = ("camera_matrix", "distortion_coefficients")
_SIZE = ("image_width", "image_height")


def write_lens(path: Path, lens: Lens, size_px: tuple[int, int], notes: dict[str, Any]) -> None:
    entries: dict[str, Any] = dict(
        zip((*_SIZE, *_MATRICES), (*size_px, lens.matrix, lens.distortion[:, None]), strict=True)
    )
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in (entries | notes).items():
        storage.write(name, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(storage.releaseAndGetString(), encoding="utf-8")


def read_lens(path: Path, width: int, height: int) -> dict[str, Any]:
    """As the keys of a camera of that size."""
    # cv2.FileStorage fails on a file that an editor has tidied. Its own first line, "%YAML:1.0", is not YAML.
    text = re.sub(r"^%YAML.*", "", read_text(path))
    try:
        stored = yaml.load(text, yaml.BaseLoader)
        entries, distortion = (_numbers(stored[name]["data"]) for name in _MATRICES)
        matrix, size = entries.reshape(3, 3), [float(stored[name]) for name in _SIZE if name in stored]
        if distortion.size < 4 or not matrix.diagonal().min() > 0:
            raise ValueError
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}: not valid YAML at line {line}: {error.problem}. Correct that line.") from error
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not OpenCV YAML with {' and '.join(_MATRICES)}. Use calibrate lens.") from error
    if len(size) == 2 and size != [width, height]:
        raise InputError(
            f"{path} is for {size[0]:g} × {size[1]:g} images, and the camera's are {width} × {height}. "
            "Calibrate the lens at the size that the camera records."
        )
    if distortion.flat[5:].any():
        raise InputError(f"{path} has more distortion terms than k1, k2, p1, p2 and k3. Make it with calibrate lens.")
    keys = {
        "field_deg": math.degrees(2 * math.atan(width / 2 / matrix[0, 0])),
        "aspect": float(matrix[1, 1] / matrix[0, 0]),
        "centre_shift_px": (matrix[:2, 2] - Optics(width, height).middle_px).tolist(),
        "distortion": [*distortion.ravel().tolist(), 0.0][:5],
    }
    convert(keys, Optics, path)
    return keys


def _numbers(data: object) -> Points:
    """A flat list only: with aliases, a few lines of YAML can nest to any size."""
    return np.array(msgspec.convert(data, list[str]), np.float64)
