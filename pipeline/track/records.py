"""What a result keeps of its track: the corrections that it was given, and what was fitted."""

from typing import Literal

import msgspec

from rig.run.manifest import Manifest

Column = Literal["marker", "wheel", "seen", "ring"]


class ListedMarker(msgspec.Struct, frozen=True):
    """A line of a marker list. `given` is its cell in the column `by`, and an empty `chainage` drops a typed marker.

    One that is placed by `wheel` or `seen` is tied to a trigger and a count, which no later correction moves.
    """

    chainage: str
    by: Column
    given: str
    trigger: int = 0
    count: float = 0.0


class Corrections(msgspec.Struct, frozen=True):
    """`manifest` is the run's, with all that `relocate` has changed."""

    manifest: Manifest
    markers: list[ListedMarker] = []


class Finding(msgspec.Struct, frozen=True):
    """`moved_m` is the distance that was added to the wheel's over that stretch."""

    kind: Literal["slip", "dead_encoder", "unsure", "marker", "rings", "scale", "break"]
    text: str
    chainage_start_m: float | None = None
    chainage_end_m: float | None = None
    moved_m: float | None = None


class MarkerFit(msgspec.Struct, frozen=True):
    """How far past its surveyed chainage a marker is put: by the wheel alone, by all the others, and in the end."""

    name: str
    chainage: str
    chainage_m: float
    by_wheel_m: float
    by_others_m: float | None
    residual_m: float
    used: bool


class TrackReport(msgspec.Struct, frozen=True):
    """The track's part of summary.json. A step is from one trigger to the next."""

    steps: int = 0
    steps_checked: int = 0
    joints_seen: int = 0
    worst_error_m: float | None = None
    fitted_wheel_mm: float | None = None
    markers: list[MarkerFit] = []
    findings: list[Finding] = []


class Track(msgspec.Struct, frozen=True):
    """`counts`, `offsets_m` (to add to the wheel's position) and `errors_m` are by trigger number.

    `rings` has the number, if it is known, between each of `joints_m` and the next.
    """

    counts: list[int] = []
    offsets_m: list[float] = []
    errors_m: list[float] = []
    joints_m: list[float] = []
    rings: list[int | None] = []
