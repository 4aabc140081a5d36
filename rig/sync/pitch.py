"""When to trigger by distance. The firmware's `follow_wheel` has the same rule."""

from rig.sync.protocol import PITCH_ONE


class Marks:
    """Marks a pitch apart, starting from one that has just fired.

    A mark fires when it is crossed going forward. Only backing up by a whole pitch from it arms the
    marks behind again, so rocking fires nothing. `pitch` is in 1/PITCH_ONE of a count, and the
    remainder carries over from mark to mark.
    """

    def __init__(self, pitch: int) -> None:
        self._pitch = pitch
        self._phase = 0
        self._rearm_phase = -pitch

    @property
    def counts_to_go(self) -> int:
        return -((self._phase - self._pitch) // PITCH_ONE)

    def move(self, counts: int) -> int:
        """How many marks fire."""
        self._phase += counts * PITCH_ONE
        if self._phase < self._rearm_phase:
            self._phase %= self._pitch
            self._rearm_phase = 0
        if self._phase < self._pitch:
            return 0
        fired, self._phase = divmod(self._phase, self._pitch)
        self._rearm_phase = -self._pitch
        return fired
