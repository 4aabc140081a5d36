"""The controller's processor: either a model of the firmware, or the firmware itself under simavr."""

from typing import Protocol

import msgspec


class WirePulse(msgspec.Struct, frozen=True):
    """A pulse on the trigger pin, by the board's own clock. A flash width of 0 is no flash."""

    time_ns: int
    flash_delay_ns: int
    flash_width_ns: int


class Board(Protocol):
    def boot(self, shaft_counts: float, keep_memory: bool) -> None:
        """Starts the firmware, with the board's clock at 0."""

    def run(self, until_ns: int, shaft_counts: float) -> list[WirePulse]:
        """Runs on while the encoder turns steadily to `shaft_counts`, with an edge at each whole number."""

    def exchange(self, received: bytes) -> bytes:
        """Takes bytes from the host, and returns those sent since the last call."""
