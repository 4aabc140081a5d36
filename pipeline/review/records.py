"""What an engineer decided, and where in the run's frames the thing lies."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal

import msgspec
import numpy as np

from calibration.tunnel import Points
from pipeline.register.records import Defect, Kind, Line, Row
from pipeline.track.survey import Survey
from rig.events import Frame

LONGEST_NOTE = 2000
WIDEST_MM = 100


class Judgement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`kind` is None unless it replaces the model's."""

    review: Literal["confirmed", "rejected"] | None = None
    kind: Kind | None = None
    gauged_mm: Annotated[float, msgspec.Meta(gt=0, le=WIDEST_MM)] | None = None
    note: Annotated[str, msgspec.Meta(max_length=LONGEST_NOTE)] | None = None


class Sighting(msgspec.Struct, frozen=True):
    """The part of a defect that one frame shows, in pixels: its centrelines, or the outlines of its boxes."""

    frame: Frame
    lines: list[Line]


class Decision(msgspec.Struct, frozen=True):
    """`row` is as the model proposed it then. `replaces` has the fingerprints of the decisions that it amends.

    If it only keeps their gauged width, `gauged_over_mm` is the length of crack for which that was given.
    """

    fingerprint: str
    judgement: Judgement
    row: Row
    sightings: list[Sighting]
    replaces: list[str]
    time: datetime
    gauged_over_mm: float | None = None

    def placed(self, survey: Survey) -> list[Points]:
        """Its lines, where that survey puts them on the lining."""
        return [survey.to_lining(each.frame, np.array(line)) for each in self.sightings for line in each.lines]


def fingerprint(defect: Defect) -> str:
    """The same only for the same line in the same place."""
    return hashlib.sha256(msgspec.msgpack.encode((defect.row.kind, defect.lines))).hexdigest()[:24]


def is_traced(row: Row) -> bool:
    """Otherwise its lines are a box."""
    return row.kind == "crack" and row.length_mm is not None
