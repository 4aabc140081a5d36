"""One configuration of the controller, which lasts until the controller resets."""

from rig.events import Trigger
from rig.sync.journal import CONTROLLER, Journal, Kind
from rig.sync.protocol import Report, Status, unwrap
from rig.sync.timebase import Timebase
from rig.sync.track import Fix

_EDGES_PER_MISS = 2
_COUNTED_FAULTS = (
    (
        "pauses",
        Kind.TRIGGERS_PAUSED,
        "triggers stopped while this computer was silent. Run that stretch again",
    ),
    (
        "overruns",
        Kind.TRIGGER_OVERRUN,
        "too fast for the flashes or the link, so triggers are left out. Slow down",
    ),
    ("missed", Kind.ENCODER_OVERRUN, "encoder edges were missed. Slow down, or check the encoder's cable"),
)


class Session:
    """Reads the controller's wrapping counters as the run's numbers, counts and times."""

    def __init__(self, token: int, count: int, journal: Journal) -> None:
        self.token = token
        self._count = count
        self._journal = journal
        self._clock = Timebase()
        self._count_slack = 0
        self._status: Status | None = None

    @property
    def confirmed(self) -> bool:
        return self._clock.ready

    def fix(self, status: Status, sent_ns: int, received_ns: int) -> Fix:
        for counter, kind, text in _COUNTED_FAULTS:
            if getattr(status, counter) != getattr(self._status, counter, 0):
                self._journal.notice(kind, CONTROLLER, f"{CONTROLLER}: {text}.")
        self._status = status
        self._clock.add(status.time_us, sent_ns, received_ns)
        self._count = unwrap(status.count, self._count)
        self._count_slack = max(self._count_slack, status.count_slack + _EDGES_PER_MISS * status.missed)
        return Fix(self._count, self._count_slack, self._clock.moment(status.time_us, received_ns))

    def trigger(self, report: Report, near_number: int, received_ns: int) -> Trigger:
        moment = self._clock.moment(report.time_us, received_ns)
        number, count = unwrap(report.number, near_number), unwrap(report.count, self._count)
        return Trigger(number, count, moment.time_ns, self._count_slack, moment.slack_ns)
