"""Carries the count across a time when the controller wasn't counting."""

from collections.abc import Callable

from rig.config import RigConfig
from rig.sync.protocol import unwrap
from rig.sync.timebase import Moment
from rig.sync.track import Fix, Track

Witness = Callable[[Fix, Moment], Fix | None]

_RECENT = 256  # readings, at ten a second: only the latest speed is needed


class Bridge:
    """Takes the tightest of three: the speed before the outage, the speed after it, and a host encoder."""

    def __init__(self, config: RigConfig, witness: Witness | None) -> None:
        self._config = config
        self._witness = witness
        self._before = Track(config, kept=_RECENT)
        self._after = Track(config)

    @property
    def ready(self) -> bool:
        """A process that replaces another knows no speed, and must first watch the wheel for a moment."""
        return self._before.last is None or self._before.has_speed or self._after.has_speed

    def counted(self, fix: Fix) -> None:
        self._before.add(fix)
        self._after = Track(self._config)

    def rebooted(self, edges: int, moment: Moment) -> Fix:
        """The run's count at a moment when a controller that has reset showed `edges`."""
        forward = -edges if self._config.controller.reversed else edges
        last = self._after.last
        self._after.add(Fix(unwrap(forward, round(last.count) if last else 0), 0, moment))
        return self.estimate(moment)

    def estimate(self, moment: Moment) -> Fix:
        known = self._before.last
        if known is None:
            return Fix(0, 0, moment)
        fixes = [self._before.at(moment)]
        if not self._before.has_speed and self._after.has_speed:
            fixes.append(self._after.carry(known, moment))
        if self._witness and (witnessed := self._witness(known, moment)):
            fixes.append(witnessed)
        return min(fixes, key=lambda fix: fix.slack)
