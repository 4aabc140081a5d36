"""What a bench camera can do, and what can become of a pulse."""

from enum import IntEnum

import msgspec

# The limits of camera.h.
MAX_CAMERAS = 64
MAX_TEXT_BYTES = 63


class BenchCamera(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A camera with the trigger wire on Line0. The defaults are a modern one that has everything."""

    serial: str
    width: int = 4096
    height: int = 2168
    model: str = "Bench camera"
    size_step: int = 1
    counter: bool = True
    counter_bits: int = 32
    counter_start: int = 0
    timestamps: bool = True
    timestamp_latch: bool = True
    tick_hz: int = 1_000_000_000
    clock_offset_ns: int = 0  # What its clock reads when the bench starts; after a replug it reads 0.
    clock_drift_ppm: float = 0.0
    frame_id_start: int = 1
    row_padding: int = 0
    max_rate_hz: float | None = None
    latency_ms: float = 0.0  # From the pulse until the host can have the frame.
    old_names: bool = False  # ExposureTimeAbs and GevTimestampControlLatch, as before SFNC 2.

    def __post_init__(self) -> None:
        rules = {
            f"serial and model take 1 to {MAX_TEXT_BYTES} bytes": all(
                0 < len(text.encode()) <= MAX_TEXT_BYTES for text in (self.serial, self.model)
            ),
            "width, height, size_step and tick_hz must be positive": (
                min(self.width, self.height, self.size_step, self.tick_hz) > 0
            ),
            "counter_bits must be from 1 to 63, and hold counter_start": (
                1 <= self.counter_bits <= 63 and 0 <= self.counter_start < 2**self.counter_bits
            ),
            "frame_id_start must be from 1 to 65535": 1 <= self.frame_id_start <= 65535,
            "row_padding, latency_ms and clock_offset_ns can't be negative": (
                min(self.row_padding, self.latency_ms, self.clock_offset_ns) >= 0
            ),
            "max_rate_hz must be positive": self.max_rate_hz is None or self.max_rate_hz > 0,
        }
        for rule, kept in rules.items():
            if not kept:
                raise ValueError(f"bench camera {self.serial!r}: {rule}")


class Outcome(IntEnum):
    """What became of a pulse at one camera. Mirrors Outcome in camera.h."""

    DELIVERED = 0
    INCOMPLETE = 1
    LOST = 2
    MISSED = 3
    UNSEEN = 4
    NOT_ARMED = 5
    TOO_FAST = 6
    UNDERRUN = 7

    @property
    def reaches_host(self) -> bool:
        return self in (Outcome.DELIVERED, Outcome.INCOMPLETE)
