"""What the page and the terminal show of a job, and what the page may ask of it."""

from typing import Annotated, Literal, Protocol

import msgspec

from pipeline.coverage.proof import Coverage
from pipeline.preflight.checks import Check
from pipeline.register.records import Row

Phase = Literal["waiting", "checking", "starting", "running", "finishing", "ended", "viewing"]
Action = Literal[
    "look", "place", "preflight", "start", "fix", "marker", "note", "acknowledge", "stop", "abandon", "close"
]
Text = Annotated[str, msgspec.Meta(max_length=1000)]


class Order(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`fix` holds the position for the marker or note with the same `press`. `numbers` are those of alerts.

    `tiles` asks for the cameras' pictures too.
    """

    action: Action
    text: Text = ""
    direction: Literal["increasing", "decreasing"] = "increasing"
    numbers: list[int] = []
    press: float = 0.0
    tiles: bool = False


class CameraStatus(msgspec.Struct, frozen=True):
    name: str
    health: Literal["idle", "good", "poor", "lost"]
    text: str
    lost: int
    poor: int


class Find(msgspec.Struct, frozen=True):
    """A defect, and the middle and width of a close-up of it."""

    row: Row
    along_m: float
    round_m: float
    span_m: float


class Alert(msgspec.Struct, frozen=True):
    number: int
    kind: str
    device: str
    text: str
    chainage: str
    active: bool = True
    acknowledged: bool = False
    find: Find | None = None


class Gauges(msgspec.Struct, frozen=True, kw_only=True):
    """None is what doesn't apply to this job."""

    chainage: str
    direction: str
    travelled_m: float
    speed_kmh: float
    safe_kmh: float | None
    limited_by: str
    frames: int
    frames_in_all: int | None
    lost: int
    backlog_m: float | None
    disk_km: float | None
    runtime: str | None
    model: str
    rows: int


class Readiness(msgspec.Struct, frozen=True):
    """Before a run. `go` is None until a preflight has ended."""

    start: str
    direction: str
    understood: str
    checks: list[Check] = []
    go: bool | None = None
    verdict: str = ""
    failure: str = ""


class Outcome(msgspec.Struct, frozen=True):
    account: str
    problems: list[str]
    coverage: Coverage
    stays: bool = False


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """`job` differs for each command that serves a page. `result` is set once it can be read.

    A page shows a find for longer than it is among `finds`, but only while its ID is among `standing`.
    """

    job: str
    title: str
    phase: Phase
    live: bool = False
    result: str | None = None
    readiness: Readiness | None = None
    gauges: Gauges | None = None
    cameras: list[CameraStatus] = []
    alerts: list[Alert] = []
    finds: list[Find] = []
    standing: list[str] = []
    remarks: list[str] = []
    outcome: Outcome | None = None


class Reply(msgspec.Struct, frozen=True):
    status: Status
    refusal: str = ""
    tiles: list[bytes | None] = []


class Subject(Protocol):
    """What a console shows. No call may block."""

    def status(self) -> Status: ...

    def tiles(self) -> list[bytes | None]:
        """A JPEG for each camera that has given a frame."""

    def obey(self, order: Order) -> None:
        """Raises InputError to refuse."""
