"""frames.csv: which image is whose, and where it was taken."""

import re
import statistics
import unicodedata
from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

import msgspec

from calibration.chainage import Chainage, Notation, names_a_track, read_chainage, read_number
from calibration.errors import InputError
from pipeline.importing.finding import Folder
from pipeline.tables import TableRow, read_table

FILE = "frames.csv"
MAX_LENGTH_KM = 1000
_MAX_OFFSET_MM = 1e6
_LONGEST_NAME = 100

CameraKey = tuple[str | int, ...]


class Listed(msgspec.Struct, frozen=True):
    row: TableRow
    image: Path
    camera: str
    chainage: Chainage
    offset_mm: float | None


def camera_key(name: str) -> CameraKey:
    """The same for every way of typing a name, and in the order that puts cam2 before cam10."""
    parts = re.split(r"(\d+)", "".join(unicodedata.normalize("NFKC", name).casefold().split()))
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))


def read_listing(folder: Path, line: Notation | None = None) -> list[Listed]:
    """In order of chainage, whatever the order of the lines."""
    path = max((each for each in folder.iterdir() if each.name.casefold() == FILE), default=folder / FILE)
    rows, files = read_table(path, ("file", "camera", "chainage"), ("offset_mm",)), Folder(folder)
    if not rows:
        raise InputError(f"{path} lists no images. Add a line for each.")
    if misnamed := [name for name in rows[0].cells if name.startswith("offset") and name != "offset_mm"]:
        raise InputError(f"{path}: the column {misnamed[0]} isn't known. Name it offset_mm, in mm.")
    placed = any(row.cells.get("offset_mm") for row in rows)
    listing = [
        Listed(
            row,
            row.value("file", lambda name, _: files.find(name)),
            row.value("camera", _read_camera),
            row.value("chainage", partial(read_chainage, line=line)),
            row.value("offset_mm", _read_offset) if placed else None,
        )
        for row in rows
    ]
    tracks = {item.chainage.notation.prefix: item for item in listing}
    if len(named := sorted(filter(names_a_track, tracks))) > 1:
        raise tracks[named[1]].row.error(f"{named[0]} and {named[1]} are different tracks. Import each by itself.")
    listing.sort(key=lambda item: (item.chainage.metres, item.offset_mm, camera_key(item.camera), item.image))
    if listing[-1].chainage.metres - listing[0].chainage.metres > MAX_LENGTH_KM * 1000:
        raise listing[-1].row.error(f"it is over {MAX_LENGTH_KM} km from line {listing[0].row.line}. Check both.")
    return listing


def by_trigger(listing: list[Listed]) -> list[list[Listed]]:
    """Groups images that were taken together: one from each camera at most, within half a pitch."""
    positions = defaultdict(list)
    for item in listing:
        positions[camera_key(item.camera)].append(item.chainage.metres)
    steps = [b - a for each in positions.values() for a, b in pairwise(each) if b > a]
    reach_m = statistics.median(steps) / 2 if steps else float("inf")
    groups: list[dict[CameraKey, Listed]] = []
    first_m, within_reach = 0.0, 0
    for item in listing:
        if not groups or item.chainage.metres - first_m > reach_m:
            first_m, within_reach = item.chainage.metres, len(groups)
        key = camera_key(item.camera)
        group = next((group for group in groups[within_reach:] if key not in group), None)
        if group is None:
            groups.append(group := {})
        group[key] = item
    return [list(group.values()) for group in groups]


def _read_camera(name: str, _decimal_comma: bool) -> str:
    if len(name) > _LONGEST_NAME:
        raise InputError(f"a name has at most {_LONGEST_NAME} characters. Shorten it.")
    return name


def _read_offset(text: str, decimal_comma: bool) -> float:
    if abs(offset_mm := read_number(text, decimal_comma)) > _MAX_OFFSET_MM:
        raise InputError(f"{text} mm is further than round any lining. Check it.")
    return offset_mm
