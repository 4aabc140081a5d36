"""What the register is made from, and what it holds."""

from typing import Literal

import msgspec

from models.findings import Findings
from pipeline.coverage.glimpses import Glimpse
from pipeline.gauging.scaling import Gauged
from pipeline.gauging.sections import Sections
from pipeline.track.landmarks import Landmarks
from rig.events import Event, Frame

Line = list[tuple[float, float]]
Kind = Literal["crack", "seepage", "spalling"]
Orientation = Literal["longitudinal", "oblique", "circumferential"]


class Observation(msgspec.Struct, frozen=True):
    """What the model saw in one frame, in pixels, so that it outlives any change of calibration."""

    frame: Frame
    findings: Findings
    landmarks: Landmarks | None = None
    glimpse: Glimpse | None = None
    sections: Sections | None = None  # of every path of every crack, in order


class Piece(msgspec.Struct, frozen=True, array_like=True):
    """The part of a crack that one frame shows. `sizes` has the number of points in each of its lines."""

    sizes: list[int]
    confidence: float


class Area(msgspec.Struct, frozen=True):
    """A box that one frame shows, as the least and greatest (chainage, round) in metres."""

    kind: str
    low: tuple[float, float]
    high: tuple[float, float]
    confidence: float


class Located(Event, frozen=True):
    """`points` are those of every line of every piece, in order, as doubles of chainage and round in metres."""

    trigger: int
    camera: int
    m_per_px: float
    pieces: list[Piece]
    points: bytes
    areas: list[Area] = []
    fittings: list[Area] = []
    gauged: Gauged | None = None  # of every line of every piece, in order


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """One physical defect. The fields are register.csv's columns, and None is unknown."""

    id: str
    kind: Kind
    chainage_start: str
    chainage_end: str
    chainage_start_m: float
    chainage_end_m: float
    ring: int | None = None
    clock: float | None
    length_mm: int | None
    width_mm: float | None = None
    width_max_mm: float | None = None
    width_low_mm: float | None = None
    width_high_mm: float | None = None
    orientation: Orientation
    grade: str | None = None
    confidence: float | None
    review: str | None = None
    round_start_m: float
    round_end_m: float
    note: str | None = None
    chainage_error_m: float | None = None
    gauged_mm: float | None = None
    review_note: str | None = None


class Defect(msgspec.Struct, frozen=True):
    """A row, and its centreline or outline as lines of (chainage, round) in metres."""

    row: Row
    lines: list[Line]

    @property
    def middle(self) -> tuple[float, float]:
        """Of its longest line."""
        line = max(self.lines, key=len)
        (a, b), (c, d) = line[(len(line) - 1) // 2], line[len(line) // 2]
        return (a + c) / 2, (b + d) / 2


class Undrawn(msgspec.Struct, frozen=True):
    """A stored defect, read without its lines."""

    row: Row


class Revision(msgspec.Struct, frozen=True):
    """A change to the register. `fresh` names the defects that had no row. With `whole`, it replaces all before."""

    defects: list[Defect]
    retired: list[str]
    whole: bool = False
    fresh: frozenset[str] = frozenset()


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """A defect on its way to the result, as the JSON that is `stored`, so that nothing between has to read its lines.

    `brief` has only the middle of its longest line.
    """

    brief: Defect
    is_fresh: bool
    stored: str

    @staticmethod
    def of(defect: Defect, is_fresh: bool) -> Entry:
        return Entry(
            Defect(defect.row, [[defect.middle]] if defect.lines else []),
            is_fresh,
            msgspec.json.encode(defect).decode(),
        )


class Revised(Event, frozen=True):
    """A revision as it travels. It leaves the register with that many `rows`."""

    entries: list[Entry]
    retired: list[str]
    rows: int
    whole: bool = False
