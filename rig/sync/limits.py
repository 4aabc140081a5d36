"""What the controller can do, and rig.toml's settings checked against that."""

import math

import msgspec

from rig.config import RigConfig
from rig.errors import DeviceError
from rig.sync.protocol import BAUD, MAX_PITCH_COUNTS, PITCH_ONE, Configure, Hello, Report, wire_bytes

# The other half of the line is for statuses and for reports that are asked for again.
_LINK_SHARE = 0.5
_BITS_PER_BYTE = 10
_MAX_PERIOD_S = 1800


class Limits(msgspec.Struct, frozen=True):
    """The controller holds triggers to `max_triggers_per_s`. Above `max_edges_per_s` it may lose counts."""

    firmware: str
    max_edges_per_s: int
    flash_triggers_per_s: float
    link_triggers_per_s: float

    @property
    def max_triggers_per_s(self) -> float:
        return min(self.flash_triggers_per_s, self.link_triggers_per_s)


def find_limits(config: RigConfig, hello: Hello, widest_flash_us: float) -> Limits:
    if not hello.max_duty_percent:
        raise DeviceError("The controller allows no flash at all. Load its firmware again.")
    duty = min(config.flash.max_duty_percent, hello.max_duty_percent) / 100
    return Limits(
        firmware=hello.firmware.rstrip(b"\0").decode("ascii", "replace"),
        max_edges_per_s=hello.max_edges_per_s,
        flash_triggers_per_s=1e6 / max(widest_flash_us / duty, hello.min_interval_us),
        link_triggers_per_s=_LINK_SHARE * BAUD / _BITS_PER_BYTE / wire_bytes(Report),
    )


def make_setup(config: RigConfig, hello: Hello, limits: Limits, name: str) -> Configure:
    """The settings for the wire. It refuses what the firmware would quietly cut to its limits."""

    def within(key: str, value: float, low: float, high: float) -> float:
        if not low <= value <= high:
            raise DeviceError(f"{name}: {key} is {value:g}. Set it from {low:g} to {high:g} in rig.toml.")
        return value

    trigger, flash, m_per_count = config.trigger, config.flash, config.wheel.m_per_count
    interval_s = 1 / limits.max_triggers_per_s
    pitch_m, period_s = m_per_count, interval_s
    if trigger.mode == "time":
        period_s = within("trigger.period_s", trigger.period_s, interval_s, _MAX_PERIOD_S)
    else:
        pitch_m = within("trigger.pitch_m", trigger.pitch_m, m_per_count, m_per_count * MAX_PITCH_COUNTS)
    return Configure(
        pitch=round(pitch_m / m_per_count * PITCH_ONE),
        period_us=round(period_s * 1e6),
        interval_us=math.ceil(interval_s * 1e6),
        flash_delay_us=round(within("flash.delay_us", flash.delay_us, 0, hello.max_delay_us)),
        flash_width_us=round(within("flash.width_us", flash.width_us, 1, hello.max_flash_us)),
        silence_ms=round(config.controller.silence_s * 1000),
        reversed=config.controller.reversed,
    )
