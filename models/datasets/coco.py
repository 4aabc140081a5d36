"""COCO: one JSON file for many images."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from models.datasets.example import Drawn, Example, Label
from models.datasets.files import Files, parsing, read_text
from models.datasets.names import kind_of
from models.datasets.shapes import Coordinate, Polygons, Rectangle, RunLengths, Shape, pairs

_Id = int | str


class _Image(msgspec.Struct, frozen=True):
    id: _Id
    file_name: str
    height: int | None = None
    width: int | None = None


class _Category(msgspec.Struct, frozen=True):
    id: _Id
    name: str


class _Encoded(msgspec.Struct, frozen=True):
    counts: str | list[int]


class _Annotation(msgspec.Struct, frozen=True):
    image_id: _Id
    category_id: _Id
    bbox: list[Coordinate] | None = None
    segmentation: list[list[Coordinate]] | _Encoded | None = None


class _File(msgspec.Struct, frozen=True):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(path: Path, files: Files) -> Iterator[Example]:
    with parsing(path, "COCO"):
        saved = msgspec.json.decode(read_text(path), type=_File, strict=False)
        names = {str(category.id): category.name for category in saved.categories}
        drawings: dict[str, list[Label]] = {str(image.id): [] for image in saved.images}
        if len(drawings) < len(saved.images):
            raise ValueError("two images have the same id")
        for each in saved.annotations:
            if str(each.category_id) not in names or str(each.image_id) not in drawings:
                raise ValueError(f"image {each.image_id} or category {each.category_id} is used but not listed")
            if kind := kind_of(names[str(each.category_id)], path):
                drawings[str(each.image_id)].append(Label(kind, _shape(each, path)))
    for image in saved.images:
        shape = (image.height, image.width) if image.height and image.width else None
        yield Drawn(files.image_for(path, image.file_name), path, drawings[str(image.id)], shape)


def _shape(saved: _Annotation, path: Path) -> Shape:
    if isinstance(saved.segmentation, _Encoded):
        return RunLengths(saved.segmentation.counts, path)
    if rings := [pairs(numbers) for numbers in saved.segmentation or [] if numbers]:
        # LabelMe's converter writes a box as a polygon, which would pass for a very wide crack.
        return Rectangle(rings[0]) if len(rings) == 1 and _is_upright_box(rings[0]) else Polygons(rings)
    match saved.bbox:
        case [left, top, width, height]:
            return Rectangle([(left, top), (left + width, top + height)])
    raise ValueError(f"an annotation of image {saved.image_id} has neither an outline nor a box")


def _is_upright_box(ring: list[tuple[float, float]]) -> bool:
    return len(set(ring)) == 4 and all(len(set(axis)) == 2 for axis in zip(*ring, strict=True))
