"""The account of an analysis."""

import msgspec

from pipeline.track.records import TrackReport
from rig.run.account import Gap


class Summary(msgspec.Struct, frozen=True):
    """summary.json. `problems` says why the result isn't complete; it is empty if all went well."""

    frames_expected: int
    frames_recorded: int
    frames_lost: int
    frames_uncertain: int
    frames_analysed: int
    frames_per_s: float
    backend: str
    model: str
    gaps: list[Gap]
    poorly_imaged: list[Gap]
    problems: list[str]
    track: TrackReport = TrackReport()
