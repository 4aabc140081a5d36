"""The controller's encoder, checked against one on the host."""

from collections import deque

import msgspec

from rig.config import RigConfig
from rig.events import Motion, Trigger
from rig.sync.journal import CONTROLLER, ENCODER, Journal, Kind
from rig.sync.odometer import Odometer
from rig.sync.position import ControllerPosition
from rig.sync.timebase import Moment
from rig.sync.track import Fix

_WINDOW_NS = 10_000_000_000
_WINDOW_M = 5.0
_MOVING_M = 0.2
_PLAY_M = 0.02


class _Pair(msgspec.Struct, frozen=True):
    own: Fix
    check: Fix


class CheckedPosition(ControllerPosition):
    """Compares the last few metres, so that a small difference of scale never adds up to an alarm."""

    def __init__(self, config: RigConfig, journal: Journal, after: Trigger | None, odometer: Odometer) -> None:
        super().__init__(config, journal, after)
        self._odometer = odometer
        self._tolerance = odometer.settings.tolerance_percent / 100
        self._offset: float | None = None
        self._window: deque[_Pair] = deque()
        self._trusted = True

    def motion(self, fix: Fix) -> Motion | None:
        motion = super().motion(fix)
        if motion is None or not self._odometer.fresh:
            return motion
        pair = _Pair(fix, self._odometer.track.at(fix.moment))
        if self._offset is None:
            self._offset = fix.count - pair.check.count
        self._slide(pair)
        self._compare(self._window[0], pair)
        return Motion(motion.count, motion.time_ns, round(pair.check.count + self._offset))

    def witness(self, known: Fix, to: Moment) -> Fix | None:
        usable = self._trusted and self._odometer.fresh
        return self._odometer.track.carry(known, to, self._tolerance) if usable else None

    def _slide(self, pair: _Pair) -> None:
        window = self._window
        if window and window[-1].own.slack != pair.own.slack:
            window.clear()  # The count in between is an estimate.
        window.append(pair)
        while len(window) > 1:
            second = window[1]
            moved = max(abs(pair.own.count - second.own.count), abs(pair.check.count - second.check.count))
            age_ns = pair.own.moment.time_ns - second.own.moment.time_ns
            if moved * self._m_per_count < _WINDOW_M and age_ns < _WINDOW_NS:
                break
            window.popleft()

    def _compare(self, start: _Pair, end: _Pair) -> None:
        own_m = (end.own.count - start.own.count) * self._m_per_count
        check_m = (end.check.count - start.check.count) * self._m_per_count
        most_m = max(abs(own_m), abs(check_m))
        if most_m < _MOVING_M:
            return
        doubt = self._odometer.track.carry(Fix(0, 0, start.own.moment), end.own.moment).slack
        doubt_m = doubt * self._m_per_count + _PLAY_M
        differ = abs(own_m - check_m) > doubt_m + most_m * self._tolerance
        if not differ and most_m < 4 * doubt_m:
            return  # Too short a way to clear anyone.
        self._trusted = not differ
        name = self._odometer.name
        for device, moved_m in ((CONTROLLER, own_m), (ENCODER, check_m)):
            if differ and abs(moved_m) < _PLAY_M:
                text = f"{device}: no counts while the other encoder moves. Stop, and check its wheel and cable."
                self._journal.alarm(Kind.ENCODER_SILENT, device, text)
            elif abs(moved_m) >= _MOVING_M:
                self._journal.clear(Kind.ENCODER_SILENT, device)
        if not differ:
            self._journal.clear(Kind.ENCODER_DISAGREES, ENCODER)
        elif min(abs(own_m), abs(check_m)) >= _PLAY_M:
            fix = "Change `reversed` for one of them" if own_m * check_m < 0 else "Check both wheels for slip"
            text = f"{name} measured {check_m:.2f} m where the controller measured {own_m:.2f} m. {fix}."
            self._journal.alarm(Kind.ENCODER_DISAGREES, ENCODER, text)
