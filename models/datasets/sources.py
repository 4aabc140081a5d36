"""Which photograph each image was cut from. Crops of one photograph must stay on one side of any split."""

import csv
import hashlib
import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path, PureWindowsPath

from models.datasets.example import Example
from models.datasets.files import parsing, read_text
from models.errors import ModelInputError
from models.images import SUFFIXES

INDEX = "index.csv"
_ROBOFLOW_COPY = re.compile(r"_[a-z]+\.rf\.\w+$")
_NAMED_CROP = re.compile(r"(?<=.)[ _-](crop|tile|patch|aug|flip|rot)[ _-]?(\d.*)?$")
_GRID_PLACE = re.compile(r"(?<=.)([_-][rcxy]?\d{1,2}){2}$")
# The number that is left names the photograph, as in IMG_0412_3.
_AFTER_A_NUMBER = re.compile(r"^(.*?\d.*?)([_-][rcxy]?\d{1,4}){1,2}$")


def source_photos(folder: Path, examples: Sequence[Example]) -> list[str]:
    """From index.csv, in the set or beside it, and otherwise from the image's name."""
    listed = _read_index(folder.resolve())
    return [listed.get(image_key(each.image.name)) or _guess(each.image.stem) for each in examples]


def folds(sources: Sequence[str], count: int) -> list[int]:
    """A fold for each of `sources`. The photographs are dealt out in an order that their names alone fix."""
    order = sorted(set(sources), key=lambda source: hashlib.sha256(source.encode(errors="replace")).digest())
    fold_of = {source: place % count for place, source in enumerate(order)}
    return [fold_of[source] for source in sources]


def image_key(name: str) -> str:
    """The same for an image's stem, its name and its path, in any letter case."""
    path = PureWindowsPath(_folded(name))
    return path.stem if path.suffix in SUFFIXES else path.name


def _guess(stem: str) -> str:
    stem = _NAMED_CROP.sub("", _ROBOFLOW_COPY.sub("", stem.casefold()))
    return _GRID_PLACE.sub("", stem) if _GRID_PLACE.search(stem) else _AFTER_A_NUMBER.sub(r"\1", stem)


def _read_index(folder: Path) -> dict[str, str]:
    paths = (path for place in (folder, folder.parent) for path in place.iterdir() if path.name.casefold() == INDEX)
    if (path := next(paths, None)) is None:
        return {}
    own, lines = _folded(folder.name), read_text(path).splitlines()
    # Spreadsheets in much of Europe save with semicolons.
    for delimiter in ",;\t":
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        headers = ([_folded(name).replace(" ", "_") for name in row] for row in rows)
        with parsing(path, "CSV"):
            if names := next((each for each in headers if {"stem", "source_photo"} <= set(each)), None):
                cells = (dict(zip_longest(names, map(_folded, row), fillvalue="")) for row in rows)
                return {
                    image_key(c["stem"]): c["source_photo"] for c in cells if c["stem"] and c.get("set", own) == own
                }
    raise ModelInputError(f"{path}: no line names the columns stem and source_photo. Add that header.")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
