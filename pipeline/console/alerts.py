"""The state of each alarm. It is kept with the job, so every page sees the same, and closing one loses nothing."""

from collections import deque

from msgspec.structs import replace

from pipeline.console.finds import FOLLOWED, close_up, severe_words
from pipeline.console.status import Alert
from pipeline.tally import SEVERE, Tally
from pipeline.track.survey import Survey

_REMARKS = ("marker", "stopping", "track")  # notices that need no acknowledgement
_SHOWN = 40


class Alerts:
    """It reads the tally's notices when asked, which costs the job's own thread nothing."""

    def __init__(self, tally: Tally, survey: Survey) -> None:
        self.remarks: deque[str] = deque(maxlen=5)
        self._tally = tally
        self._survey = survey
        self._alerts: dict[tuple[str, str], Alert] = {}
        self._read = 0

    def current(self) -> list[Alert]:
        """The most pressing first: a fault is losing frames now, but a crack will wait."""
        self._catch_up()
        ranked = sorted(self._alerts.values(), key=_rank)[:_SHOWN]
        return [self._as_it_is_now(each) if each.kind == SEVERE else each for each in ranked]

    def acknowledge(self, numbers: list[int]) -> None:
        """By number, so that one raised since the page was drawn isn't silenced unseen."""
        for key, alert in self._alerts.items():
            if alert.number in numbers:
                self._alerts[key] = replace(alert, acknowledged=True)

    def _as_it_is_now(self, alert: Alert) -> Alert:
        """Later frames lengthen a crack, and tell its ring."""
        defect = self._tally.finds.severe.get(alert.device)
        return replace(alert, text=severe_words(defect.row), find=close_up(defect)) if defect else alert

    def _catch_up(self) -> None:
        tally = self._tally
        for alarm, count in tally.notices.placed(self._read):
            self._read += 1
            key = (alarm.kind, alarm.device)
            if alarm.kind in _REMARKS:
                self.remarks.append(alarm.text)
            elif alarm.active:
                where = self._survey.write(tally.manifest.metres(tally.count if count is None else count))
                self._alerts[key] = Alert(self._read, alarm.kind, alarm.device, alarm.text, where)
            elif key in self._alerts:
                self._alerts[key] = replace(self._alerts[key], active=False)
        # Faults are few, as there is one of a kind for each device. Older cracks are left to the register.
        for key in [key for key in self._alerts if key[0] == SEVERE][:-FOLLOWED]:
            del self._alerts[key]


def is_fault(alert: Alert) -> bool:
    return alert.active and alert.kind != SEVERE


def _rank(alert: Alert) -> tuple[bool, bool, int]:
    return not is_fault(alert), alert.acknowledged, -alert.number
