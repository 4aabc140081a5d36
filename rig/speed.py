"""The highest safe speed, and what limits it."""

from collections.abc import Iterable

import msgspec
import numpy as np

from rig.config import RigConfig
from rig.events import RateLimit

HEADROOM = 0.9  # so that the alarm comes before any loss
_BLUR_PX = 0.5


class SpeedLimit(msgspec.Struct, frozen=True, order=True):
    kmh: float
    cause: str

    def __str__(self) -> str:
        return f"{self.kmh:.1f} km/h, limited by {self.cause}"


def speed_limits(config: RigConfig, rates: Iterable[RateLimit]) -> list[SpeedLimit]:
    """Lowest first."""
    m_per_px = min(config.view(index).m_per_px for index in range(len(config.cameras)))
    blur = SpeedLimit(_BLUR_PX * m_per_px / config.flash.width_us * 3.6e6, "motion blur during the flash")
    if config.trigger.mode == "time":  # then the rate of triggers doesn't depend on speed, but their spacing does
        length_m = min(frame_length_m(config, index) for index in range(len(config.cameras)))
        return sorted([blur, SpeedLimit(length_m / config.trigger.period_s * 3.6 * HEADROOM, "the trigger period")])
    kmh_per_hz = config.trigger.pitch_m * 3.6 * HEADROOM
    return sorted([blur, *(SpeedLimit(rate.triggers_per_s * kmh_per_hz, rate.cause) for rate in rates)])


def frame_length_m(config: RigConfig, index: int) -> float:
    """The least that this camera sees along the track."""
    camera, view = config.cameras[index], config.view(index)
    xs = np.linspace(0, camera.width - 1, 3)
    top, bottom = (view.to_lining(np.column_stack([xs, [y] * 3])) for y in (0, camera.height - 1))
    return float(np.hypot(*(bottom - top).T).min())
