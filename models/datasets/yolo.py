"""YOLO: one text file for each image, with a line for each box or polygon."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml

from models.datasets.example import Drawn, Example, Label
from models.datasets.files import SPLIT_WORDS, Files, parsing, read_text
from models.datasets.names import kind_of
from models.datasets.shapes import Polygons, Rectangle, Shape, pairs
from models.errors import ModelInputError

_NOT_LABELS = frozenset({"classes", "labels", "readme", "license", "licence", "notes", "trainval", *SPLIT_WORDS})
# Tools let a shape run a little over the edge. Much more than that means pixels.
_OVERHANG = 0.5


class _Settings(msgspec.Struct, frozen=True):
    names: list[str] | dict[int, str] = []


class _Names(msgspec.Struct, frozen=True):
    file: Path
    by_number: dict[int, str]


def read_yolo(files: Files) -> Iterator[Example]:
    paths = [path for path in files.ending(".txt") if path.name.casefold().split(".")[0] not in _NOT_LABELS]
    labels = {
        image: path
        for path in paths
        if (image := files.image_for(path) if "labels" in files.folder_words(path) else files.find_image(path))
    }
    names = _read_names(files) if labels else None
    # An image with no label file has nothing in it.
    for image in files.images_beside(labels):
        yield (
            Drawn(image, labels[image], _read_drawing(labels[image], names)) if image in labels else Drawn(image, image)
        )


def _read_names(files: Files) -> _Names | None:
    for path in files.ending(".yaml") + files.ending(".yml"):
        with parsing(path, "YOLO settings"):
            try:
                table = msgspec.convert(yaml.safe_load(read_text(path)) or {}, dict[Any, Any])
            except yaml.YAMLError as error:
                raise ValueError(" ".join(str(error).split())) from error
            names = msgspec.convert({str(key).casefold(): value for key, value in table.items()}, _Settings).names
        if names:
            return _Names(path, names if isinstance(names, dict) else dict(enumerate(names)))
    for path in [each for each in files.ending(".txt") if each.stem.casefold() == "classes"] + files.ending(".names"):
        with parsing(path, "text"):
            return _Names(path, dict(enumerate(read_text(path).strip().splitlines())))
    return None


def _read_drawing(path: Path, names: _Names | None) -> list[Label]:
    """A set with no list of names has cracks alone."""
    names, drawing = names or _Names(path, {0: "crack"}), []
    with parsing(path, "YOLO"):
        for line in filter(str.strip, read_text(path).splitlines()):
            number, *numbers = _numbers(line)
            if number not in names.by_number:
                raise ModelInputError(f"{path}: class {number:g} has no name. List the classes in classes.txt.")
            if kind := kind_of(names.by_number[int(number)], names.file):
                drawing.append(Label(kind, _shape(numbers)))
    return drawing


def _numbers(line: str) -> list[float]:
    """A comma is decimal if something else separates the numbers, and none has a point."""
    words = line.replace(";", " ").split()
    is_decimal = len(words) > 1 and "." not in line and not any(word.endswith(",") for word in words)
    return [float(word) for word in " ".join(words).replace(",", "." if is_decimal else " ").split()]


def _shape(numbers: list[float]) -> Shape:
    if not all(-_OVERHANG <= number <= 1 + _OVERHANG for number in numbers):
        raise ValueError("positions must be fractions of the image, from 0 to 1")
    match numbers:
        case [x, y, width, height] | [x, y, width, height, _]:  # a fifth is a tool's confidence
            return Rectangle([(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)], relative=True)
    if len(numbers) < 6 or len(numbers) % 2:
        raise ValueError(f"a line has {len(numbers)} numbers after its class, and is neither a box nor a polygon")
    return Polygons([pairs(numbers)], relative=True)
