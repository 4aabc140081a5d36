"""Everything that travels between stages. One with a `camera` goes to that camera's own worker."""

from pipeline.register.records import Located, Observation, Revised
from rig.events import (
    Alarm,
    Event,
    Exposure,
    Flaw,
    Frame,
    Loss,
    Marker,
    Motion,
    RateLimit,
    SerialBytes,
    Stray,
    Trigger,
    TriggersEnded,
)
from rig.picture import Quality
from rig.run.records import Continued


class Stop(Event, frozen=True):
    """Ends the run: no more triggers, and everything under way is finished."""


class Captured(Event, frozen=True):
    """An exposure whose pixels are in the ring under `lease`. `cause` explains any gap before it."""

    camera: int
    exposure: Exposure
    lease: int
    cause: str


class Quiet(Event, frozen=True):
    """The camera had nothing to deliver at this time."""

    camera: int
    time_ns: int
    cause: str


class Matched(Event, frozen=True):
    camera: int
    frame: Frame
    lease: int


class Accounted(Event, frozen=True):
    """Every camera has a frame or a loss for this many triggers. With `final`, that is all of them."""

    triggers: int
    final: bool


class Recorded(Event, frozen=True):
    frame: Frame
    lease: int


class Reused(Event, frozen=True):
    """The frame is in the run, and an earlier job has analysed it."""

    frame: Frame


class Written(Event, frozen=True):
    """During a live run: what a frame looked like, what it took on disk, and when it got there.

    `syncing_s` is how long the disk had then been over syncing earlier ones.
    """

    frame: Frame
    quality: Quality
    size_bytes: int
    time_ns: int
    syncing_s: float = 0.0


class Released(Event, frozen=True):
    """The slot may be filled again."""

    camera: int
    lease: int


class Analysing(Event, frozen=True):
    """A detector is running, on this runtime."""

    backend: str


class Observed(Event, frozen=True):
    observation: Observation


class Stored(Event, frozen=True):
    observation: Observation


class Published(Event, frozen=True):
    """A revision is in the result."""


Message = (
    Stop
    | Trigger
    | Motion
    | SerialBytes
    | Alarm
    | Marker
    | Continued
    | TriggersEnded
    | Captured
    | Quiet
    | Matched
    | Loss
    | Stray
    | Accounted
    | Recorded
    | Reused
    | Written
    | Flaw
    | RateLimit
    | Released
    | Analysing
    | Observed
    | Stored
    | Located
    | Revised
    | Published
)
