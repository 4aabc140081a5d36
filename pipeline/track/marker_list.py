"""A marker list: surveyed chainages, and what ties each one to the run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from calibration.chainage import Notation, read_chainage
from calibration.errors import InputError
from calibration.notations import compact
from calibration.tunnel import Points
from pipeline.tables import TableRow, read_table
from pipeline.track.markers import marker_key, ring_number
from pipeline.track.records import Column, ListedMarker
from pipeline.track.survey import Survey
from rig.run.manifest import Manifest

_COLUMNS: tuple[Column, ...] = get_args(Column)
_BEYOND_M = 10.0  # how far outside the run a marker may be
_IGNORE = "IGNORE"


class MarkerList:
    """`recorded` is the run's own manifest, `shown` the result as it stands, and `typed` what the crew typed."""

    def __init__(self, recorded: Manifest, shown: Survey, earlier: Sequence[ListedMarker], typed: set[str]) -> None:
        self._surveys = {"wheel": Survey(recorded), "seen": shown}
        self._counts = np.array(shown.track.counts)
        self._places_m = {"wheel": np.array([recorded.metres(n) for n in shown.track.counts]), "seen": shown.places_m}
        self._earlier = {(each.by, compact(each.given)): each for each in earlier}
        self._typed = typed

    def read(self, path: Path, line: Notation) -> list[ListedMarker]:
        """A list may be the whole line's, so a name that wasn't typed on this run is passed over."""
        if not (rows := read_table(path, ("chainage",), _COLUMNS)):
            raise InputError(f"{path} lists no marker. Add a line for each, or forget an earlier list with --reset.")
        listed = [self._marker(row, line) for row in rows]
        typed = {marker_key(text, line) for text in self._typed}
        usable = [each for each in listed if each.by != "marker" or marker_key(each.given, line) in typed]
        if not usable:
            raise rows[0].error(
                f"nobody typed {listed[0].given!r} on this run, nor any other marker listed. "
                "Use the names as typed, or add a column wheel or seen."
            )
        return usable

    def _marker(self, row: TableRow, line: Notation) -> ListedMarker:
        filled = [column for column in _COLUMNS if row.cells.get(column)]
        # Beside a position, a name or a ring is only a remark.
        if len(placed := [column for column in filled if column in self._surveys]) > 1:
            raise row.error("it has both wheel and seen. Keep one.")
        if not (by := next(iter(placed or filled), None)):
            raise row.error(f"nothing ties it to the run. Fill in one of the columns {', '.join(_COLUMNS)}.")
        given = row.text(by)
        if by == "marker" and compact(row.text("chainage")) == _IGNORE:
            return ListedMarker("", by, given)
        surveyed = row.value("chainage", partial(read_chainage, line=line))
        chainage = surveyed.notation.write(surveyed.metres)
        if by == "ring":
            if (ring := ring_number(given)) is None:
                raise row.error(f"ring: {given!r} isn't a ring's number. Write it like 1234.")
            return ListedMarker(chainage, by, str(ring))
        if by == "marker":
            return ListedMarker(chainage, by, given)
        # Once the list has moved the result, the same `seen` means another place. It keeps the one that it had.
        if by == "seen" and (known := self._earlier.get((by, compact(given)))):
            return ListedMarker(chainage, by, given, known.trigger, known.count)
        return ListedMarker(chainage, by, given, *self._tie(row, by))

    def _tie(self, row: TableRow, by: Column) -> tuple[int, float]:
        survey, places_m = self._surveys[by], self._places_m[by]
        at_m = row.value(by, partial(read_chainage, line=survey.manifest.start.notation)).metres
        if not len(places_m):
            raise InputError(f"{row.path}: the run has no trigger to tie a marker to. Check the result.")
        if abs(at_m - places_m[number := _nearest(places_m, at_m)]) > _BEYOND_M:
            ends = f"{survey.write(places_m.min())} to {survey.write(places_m.max())}"
            raise row.error(f"{by}: {row.text(by)} isn't on the run, which is from {ends} there. Check it.")
        beyond = (at_m - places_m[number]) * survey.manifest.sign / survey.manifest.config.wheel.m_per_count
        return number, float(self._counts[number] + beyond)


def _nearest(places_m: Points, at_m: float) -> int:
    return int(np.abs(places_m - at_m).argmin())
