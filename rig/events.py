"""What devices report. The same records travel through the graph and are stored in the run.

Every `_ns` time is on the host's monotonic clock, never the wall clock.
"""

import msgspec


class Event(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """A record whose class name is its tag, on the wire and on disk."""


class Trigger(Event, frozen=True):
    """One pulse to the cameras and flashes.

    `number` counts pulses from 0 and has no gaps. `count` is the encoder count latched at the
    pulse: 0 at the start of the run, rising as the vehicle moves forward, and never wrapping.
    Neither restarts when the controller does. The true count is within `count_slack` of `count`,
    and the true time within `slack_ns` of `time_ns`.
    """

    number: int
    count: int
    time_ns: int
    count_slack: int = 0
    slack_ns: int = 0


class Motion(Event, frozen=True):
    """The position between triggers, several times a second, from each encoder that there is.

    `count` is on the scale of `Trigger.count`, and so is `check_count`, from a cross-check encoder.
    It comes only after every earlier Trigger.
    """

    count: int
    time_ns: int
    check_count: int | None = None


class SerialBytes(Event, frozen=True):
    device: str
    sent: bool
    data: bytes
    time_ns: int


class Alarm(Event, frozen=True):
    """Something that the crew must know. `kind` and `device` identify it; `active=False` clears it."""

    kind: str
    device: str
    text: str
    time_ns: int
    active: bool = True


class TriggersEnded(Event, frozen=True):
    """No trigger follows."""


class Exposure(Event, frozen=True):
    """A frame that a camera delivered or, with a `fault`, one that it is known to have spoilt.

    `connection` changes whenever the camera's counter may have restarted. `counter` is the number
    of pulses that the camera saw on its trigger line before this one, since that connection was
    armed, and never wraps; it is None where the camera has no such counter. The exposure began
    within `slack_ns` of `time_ns`. Only replay sets `uncertain` and `shift_m`, as it finds them in
    the recorded Frame.
    """

    width: int
    height: int
    time_ns: int
    slack_ns: int = 0
    connection: int = 0
    counter: int | None = None
    fault: str = ""
    uncertain: bool = False
    shift_m: tuple[float, float] = (0.0, 0.0)


class Frame(Event, frozen=True):
    """A frame that belongs to a trigger. `camera` indexes the rig's cameras.

    An `uncertain` frame could belong to a neighbouring trigger. `shift_m` moves an imported frame
    along and round the lining.
    """

    camera: int
    trigger: Trigger
    width: int
    height: int
    uncertain: bool = False
    shift_m: tuple[float, float] = (0.0, 0.0)


class Loss(Event, frozen=True):
    """A trigger for which a camera has no frame."""

    camera: int
    trigger: Trigger
    cause: str


class Flaw(Event, frozen=True):
    """A frame that was recorded, but is too poor to show that there is no crack."""

    camera: int
    trigger: Trigger
    cause: str


class RateLimit(Event, frozen=True):
    """Above this rate something is lost or spoilt. `cause` completes "limited by ..."."""

    triggers_per_s: float
    cause: str


class Stray(Event, frozen=True):
    """A frame that belongs to no trigger, as after a glitch on the trigger line. Its pixels aren't kept."""

    camera: int
    time_ns: int


class Marker(Event, frozen=True):
    """A surveyed marker or a note, as the crew typed it, and the encoder count at that moment."""

    text: str
    count: int
    time_ns: int
