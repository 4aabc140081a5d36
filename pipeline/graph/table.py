"""The whole system. Each stage is the class of that name in `pipeline/stages/<name>.py`."""

from enum import Enum, auto

import msgspec

from pipeline.graph.messages import (
    Accounted,
    Analysing,
    Captured,
    Matched,
    Observed,
    Published,
    Quiet,
    Recorded,
    Released,
    Reused,
    Stop,
    Stored,
    Written,
)
from pipeline.register.records import Located, Revised
from rig.events import Alarm, Event, Flaw, Loss, Marker, Motion, RateLimit, SerialBytes, Stray, Trigger, TriggersEnded
from rig.run.records import Continued


class Workers(Enum):
    ONE = auto()
    EACH_CAMERA = auto()
    POOL = auto()


class Overflow(Enum):
    """What happens when a stage's queue is full. No edge ever drops a message."""

    SPILL = auto()  # the excess waits in a temporary file, so that senders are never held up
    WAIT = auto()  # the stages that feed it get no more input until there is room


class Role(Enum):
    CAPTURE = auto()
    WATCH = auto()  # only in a live run
    LOG = auto()  # left out when the run is already on disk
    ANALYSIS = auto()  # left out when there is no result; a live run goes on without it


class Node(msgspec.Struct, frozen=True, kw_only=True):
    """`credit` is how many messages a worker may hold. One that is silent for `patience_s` is replaced.

    On a GPU, a worker may hold `gpu_credit`, and a pool of the default size has at most `gpu_workers`.
    """

    name: str
    role: Role
    takes: tuple[type[Event], ...]
    gives: tuple[type[Event], ...]
    overflow: Overflow
    workers: Workers = Workers.ONE
    credit: int = 32
    patience_s: float = 60
    gpu_credit: int | None = None
    gpu_workers: int | None = None


GRAPH = (
    Node(
        name="sync",
        role=Role.CAPTURE,
        takes=(Stop, Accounted),
        gives=(Trigger, Motion, SerialBytes, Alarm, RateLimit, Continued, TriggersEnded),
        overflow=Overflow.SPILL,
        patience_s=10,
    ),
    Node(
        name="source",
        role=Role.CAPTURE,
        workers=Workers.EACH_CAMERA,
        takes=(Released,),
        gives=(Captured, Quiet, Alarm, RateLimit),
        overflow=Overflow.SPILL,
    ),
    Node(
        name="match",
        role=Role.CAPTURE,
        takes=(Trigger, Motion, TriggersEnded, Captured, Quiet),
        gives=(Matched, Loss, Stray, Released, Accounted),
        overflow=Overflow.SPILL,
        patience_s=10,
    ),
    Node(
        name="record",
        role=Role.CAPTURE,
        workers=Workers.EACH_CAMERA,
        takes=(Matched,),
        gives=(Recorded, Reused, Written, Released, Loss, Alarm, Stop),
        overflow=Overflow.SPILL,
    ),
    Node(
        name="watch",
        role=Role.WATCH,
        takes=(Trigger, Motion, RateLimit, Written, Loss),
        gives=(Alarm, Flaw, Stop),
        overflow=Overflow.SPILL,
        patience_s=10,
    ),
    Node(
        name="detect",
        role=Role.ANALYSIS,
        workers=Workers.POOL,
        takes=(Recorded,),
        gives=(Observed, Released, Analysing, Alarm),
        overflow=Overflow.SPILL,
        credit=2,
        patience_s=30,
        gpu_credit=12,  # a batch in hand, and the next
        gpu_workers=4,  # each has its own engines in the GPU's memory
    ),
    Node(name="store", role=Role.ANALYSIS, takes=(Observed, Analysing), gives=(Stored,), overflow=Overflow.WAIT),
    Node(name="locate", role=Role.ANALYSIS, takes=(Stored,), gives=(Located,), overflow=Overflow.WAIT),
    Node(name="merge", role=Role.ANALYSIS, takes=(Located,), gives=(Revised,), overflow=Overflow.WAIT, patience_s=600),
    Node(name="publish", role=Role.ANALYSIS, takes=(Revised,), gives=(Published,), overflow=Overflow.WAIT),
    Node(
        name="log",
        role=Role.LOG,
        takes=(Trigger, Motion, SerialBytes, Alarm, Marker, Continued, Loss, Flaw, Stray, Accounted),
        gives=(),
        overflow=Overflow.SPILL,
    ),
)
