"""The camera's count of trigger pulses, from 0 at arming and never wrapping."""

from rig.cameras.nodes import Nodes
from rig.cameras.settings import CameraSettings

# Cameras often declare the range of a 32- or 64-bit register for a narrower counter.
USUAL_MODULI = (2**16, 2**24, 2**32, 2**48)


def counter_value(nodes: Nodes, settings: CameraSettings) -> int | None:
    """The counter now, if it counts the trigger line and frames will carry it."""
    if settings.free_running or settings.counter == "off" or not nodes.has("ChunkCounterValue"):
        return None
    # A counter of frames would hide a missed trigger, just as frame IDs do.
    if nodes.read_if_present("CounterEventSource") != nodes.read_if_present("TriggerSource"):
        return None
    value: int | None = nodes.read_if_present("CounterValue") if nodes.has("CounterEventSource") else None
    return value


def counter_modulus(nodes: Nodes) -> int:
    limits = nodes.limits("CounterValue")
    return int(limits.high - limits.low) + 1


class PulseCounter:
    def __init__(self, at_arming: int, modulus: int, lags: bool = False) -> None:
        """A counter that `lags` goes into a frame's chunk before it has counted that frame's pulse."""
        self._modulus = modulus
        self._value = at_arming - lags
        self._pulses_before = -1
        self._trusted = True

    def unwrap(self, value: int) -> int | None:
        """The pulses before the frame that carries `value`; None from the first value that makes no sense."""
        step = self._step(value)
        self._trusted &= step > 0
        self._value = value
        self._pulses_before += step
        return self._pulses_before if self._trusted else None

    def _step(self, value: int) -> int:
        if value >= self._value or self._modulus < USUAL_MODULI[0]:
            return (value - self._value) % self._modulus
        narrower = [modulus for modulus in USUAL_MODULI if 0 <= value < self._value < modulus]
        modulus = min([self._modulus, *narrower])
        step = (value - self._value) % modulus
        # Any further is a counter that was reset, not one that wrapped.
        return step if step < USUAL_MODULI[0] // 4 else 0
