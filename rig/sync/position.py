"""Where the run's counts come from: the controller's encoder, alone or checked, or the host's."""

from rig.config import RigConfig
from rig.events import Motion, Trigger
from rig.sync.journal import CONTROLLER, ENCODER, Journal, Kind
from rig.sync.odometer import Odometer
from rig.sync.pitch import Marks
from rig.sync.timebase import Moment
from rig.sync.track import Fix

_BACKWARDS_M = 1.0


class ControllerPosition:
    """The controller's counts, as they are."""

    device = CONTROLLER

    def __init__(self, config: RigConfig, journal: Journal, after: Trigger | None) -> None:
        self._journal = journal
        self._m_per_count = config.wheel.m_per_count
        self._went_forward = after is not None and after.count * self._m_per_count > _BACKWARDS_M

    def trigger(self, trigger: Trigger) -> Trigger:
        return trigger

    def motion(self, fix: Fix) -> Motion | None:
        distance_m = fix.count * self._m_per_count
        self._went_forward |= distance_m > _BACKWARDS_M
        if distance_m >= 0:
            self._journal.clear(Kind.ENCODER_REVERSED, self.device)
        elif distance_m < -_BACKWARDS_M and not self._went_forward:
            text = f"{self.device}: counting backwards. If the vehicle is going forward, change `reversed`."
            self._journal.alarm(Kind.ENCODER_REVERSED, self.device, text)
        return Motion(round(fix.count), fix.moment.time_ns)

    def witness(self, known: Fix, to: Moment) -> Fix | None:
        """What another encoder makes of a time when the controller wasn't counting."""
        return None

    def pulse_due(self) -> bool:
        return False


class HostPosition(ControllerPosition):
    """The host's encoder places every trigger, and says when the next is due."""

    device = ENCODER

    def __init__(
        self, config: RigConfig, journal: Journal, after: Trigger | None, odometer: Odometer, pitch: int
    ) -> None:
        super().__init__(config, journal, after)
        self._odometer = odometer
        self._marks = Marks(pitch)
        self._paced = after.count if after else None
        self._offset = self._offset_slack = 0.0
        self._tie(Fix.of(after) if after else Fix(0, 0, Moment(journal.now_ns())))

    def trigger(self, trigger: Trigger) -> Trigger:
        moment = Fix.of(trigger).moment
        if trigger.number == 0:
            self._tie(Fix(0, 0, moment))
            self._paced = 0
            return Trigger(0, 0, trigger.time_ns, 0, trigger.slack_ns)
        return self._at(moment).as_trigger(trigger.number)

    def motion(self, fix: Fix) -> Motion | None:
        return super().motion(self._at(fix.moment)) if self._odometer.fresh else None

    def pulse_due(self) -> bool:
        if self._paced is None or not self._odometer.fresh:
            return False
        before, self._paced = self._paced, round(self._at(Moment(self._journal.now_ns())).count)
        return self._marks.move(self._paced - before) > 0

    def _tie(self, known: Fix) -> None:
        own = self._odometer.track.at(known.moment)
        self._offset, self._offset_slack = known.count - own.count, known.slack + own.slack

    def _at(self, moment: Moment) -> Fix:
        own = self._odometer.track.at(moment)
        return Fix(own.count + self._offset, own.slack + self._offset_slack, moment)
