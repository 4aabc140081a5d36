"""Which photograph each image was cut from. Crops of one photograph must stay on one side of any split."""

import csv
import hashlib
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from models.datasets.example import Example
from models.datasets.files import parsing, read_text
from models.errors import ModelInputError

INDEX = "index.csv"
_ROBOFLOW_COPY = re.compile(r"_[a-z]+\.rf\.\w+$")
_NAMED_CROP = re.compile(r"(?<=.)[ _-](crop|tile|patch|aug|flip|rot)[ _-]?(\d.*)?$")
_GRID_PLACE = re.compile(r"(?<=.)([_-][rcxy]?\d{1,2}){2}$")
# The number that is left names the photograph, as in IMG_0412_3.
_AFTER_A_NUMBER = re.compile(r"^(.*?\d.*?)([_-][rcxy]?\d{1,4}){1,2}$")


def source_photos(folder: Path, examples: Sequence[Example]) -> list[str]:
    """From index.csv, in the set or beside it, and otherwise from the image's name."""
    listed = _read_index(folder.resolve())
    return [listed.get(_folded(each.image.stem)) or _guess(each.image.stem) for each in examples]


def folds(sources: Sequence[str], count: int) -> list[int]:
    """A fold for each of `sources`. The photographs are dealt out in an order that their names alone fix."""
    order = sorted(set(sources), key=lambda source: hashlib.sha256(source.encode(errors="replace")).digest())
    fold_of = {source: place % count for place, source in enumerate(order)}
    return [fold_of[source] for source in sources]


def _guess(stem: str) -> str:
    stem = _NAMED_CROP.sub("", _ROBOFLOW_COPY.sub("", stem.casefold()))
    return _GRID_PLACE.sub("", stem) if _GRID_PLACE.search(stem) else _AFTER_A_NUMBER.sub(r"\1", stem)


def _read_index(folder: Path) -> dict[str, str]:
    path = next((place / INDEX for place in (folder, folder.parent) if (place / INDEX).is_file()), None)
    if path is None:
        return {}
    with parsing(path, "CSV"):
        lines = read_text(path).strip().splitlines() or [""]
    # Spreadsheets in much of Europe save with semicolons.
    rows = csv.DictReader(lines, restval="", delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True)
    rows.fieldnames = [_folded(name) for name in rows.fieldnames or []]
    if not {"stem", "source_photo"} <= set(rows.fieldnames):
        raise ModelInputError(f"{path}: its first line must name the columns stem and source_photo. Correct it.")
    own = _folded(folder.name)
    return {_folded(row["stem"]): _folded(row["source_photo"]) for row in rows if _folded(row.get("set", own)) == own}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
