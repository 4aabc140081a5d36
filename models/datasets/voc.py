"""Pascal VOC: one XML file of boxes for each image."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from models.datasets.example import Drawn, Example, Label
from models.datasets.files import Files, parsing, read_text
from models.datasets.names import kind_of
from models.datasets.shapes import Coordinate, Rectangle, pairs

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(path: Path, files: Files) -> Iterator[Example]:
    with parsing(path, "VOC"):
        root = ElementTree.fromstring(read_text(path).lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2].casefold()  # less its namespace
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}> and not <annotation>")
        drawing = [
            Label(kind, Rectangle(pairs([_number(each, f"bndbox/{edge}") for edge in _EDGES])))
            for each in root.findall("object")
            if (kind := kind_of(each.findtext("name", ""), path))
        ]
        height, width = (round(float(root.findtext(f"size/{side}") or 0)) for side in ("height", "width"))
    # Files get renamed in pairs, and the name inside goes stale.
    image = files.find_image(path) or files.image_for(path, root.findtext("filename", "").strip())
    yield Drawn(image, path, drawing, (height, width) if height and width else None)


def _number(element: ElementTree.Element, name: str) -> float:
    if (text := element.findtext(name)) is None:
        raise ValueError(f"an object has no {name}")
    number: float = msgspec.convert(float(text.replace(",", ".")), Coordinate)
    return number
