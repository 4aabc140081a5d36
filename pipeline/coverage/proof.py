"""The proof of coverage."""

from typing import Literal

import msgspec

from pipeline.register.result import Result


class Hole(msgspec.Struct, frozen=True):
    """A rectangle of the lining that no good frame shows."""

    state: Literal["missed", "poor"]
    camera: str
    cause: str
    start_m: float
    end_m: float
    round_start_m: float
    round_end_m: float


class Rerun(msgspec.Struct, frozen=True):
    """A stretch to run again, and why, in words for the crew."""

    chainage_start: str
    chainage_end: str
    start_m: float
    end_m: float
    reasons: list[str]


class Coverage(msgspec.Struct, frozen=True):
    """The bounds are those of the lining that the run should have shown. The three shares of it add up to 1."""

    start_m: float
    end_m: float
    round_start_m: float
    round_end_m: float
    good_share: float
    poor_share: float
    missed_share: float
    holes: list[Hole]
    reruns: list[Rerun]


def coverage(result: Result) -> Coverage:
    raise NotImplementedError
