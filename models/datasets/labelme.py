"""LabelMe: one JSON file for each image, often with the image inside it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from models.datasets.example import Drawn, Example, Label, decode_as_stored
from models.datasets.files import Files, parsing, read_text
from models.datasets.names import kind_of
from models.datasets.shapes import Line, Patch, Point, Polygons, Rectangle, Shape

_CIRCLE_SIDES = 64


class _Shape(msgspec.Struct, frozen=True):
    label: str
    points: Annotated[list[Point], msgspec.Meta(min_length=1)]
    shape_type: str | None = None
    mask: bytes | None = None


class _File(msgspec.Struct, frozen=True, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_data: bytes | None = None
    image_height: int | None = None
    image_width: int | None = None


def read_labelme(path: Path, files: Files) -> Iterator[Example]:
    with parsing(path, "LabelMe"):
        saved = msgspec.json.decode(read_text(path), type=_File, strict=False)
        drawing = [Label(kind, _shape(each, path)) for each in saved.shapes if (kind := kind_of(each.label, path))]
    find = files.find_image if saved.image_data else files.image_for
    shape = (saved.image_height, saved.image_width) if saved.image_height and saved.image_width else None
    yield Drawn(find(path, saved.image_path) or path, path, drawing, shape, saved.image_data)


def _shape(saved: _Shape, path: Path) -> Shape:
    match (saved.shape_type or "polygon").strip().casefold(), saved.points:
        case "polygon" | "rotation" | "oriented_rectangle", points:
            return Polygons([points])
        case "line" | "linestrip", points:
            return Line(points)
        case "rectangle", points:
            return Rectangle(points)
        case "circle", [(x, y), edge]:
            radius = math.dist((x, y), edge)
            angles = (math.tau * side / _CIRCLE_SIDES for side in range(_CIRCLE_SIDES))
            return Polygons([[(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]])
        case "mask", [corner, _] if saved.mask:
            return Patch(decode_as_stored(saved.mask, path), corner)
    raise ValueError(f"a {saved.shape_type} doesn't outline the {saved.label}")
