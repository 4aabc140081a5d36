"""The frame account: triggers × cameras = frames recorded + frames lost."""

from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace


class Gap(msgspec.Struct, frozen=True):
    """Consecutive frames of one camera, lost or poor for one cause. Chainages are those of the triggers."""

    camera: str
    cause: str
    frames: int
    first_trigger: int
    chainage_start: str
    chainage_end: str
    chainage_start_m: float
    chainage_end_m: float

    def __str__(self) -> str:
        if self.frames == 1:
            return f"{self.camera}: 1 frame at {self.chainage_start}: {self.cause}"
        return f"{self.camera}: {self.frames} frames from {self.chainage_start} to {self.chainage_end}: {self.cause}"


def gap_at(gap: Gap, places_m: Sequence[float], write: Callable[[float], str]) -> Gap:
    """The same frames, with their triggers at those places."""
    start_m, end_m = round(min(places_m), 3), round(max(places_m), 3)
    return replace(
        gap, chainage_start=write(start_m), chainage_end=write(end_m), chainage_start_m=start_m, chainage_end_m=end_m
    )
