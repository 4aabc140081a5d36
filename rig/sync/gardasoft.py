"""A Gardasoft-style serial flash controller. It is set up once, and then fired by wire."""

import math
import re
from contextlib import closing

import msgspec

from rig.errors import DeviceError
from rig.sync.dialogue import Dialogue
from rig.sync.journal import Journal, Kind
from rig.sync.settings import GardasoftSettings

_ADJUSTED = 5
_PULSED = 1
_US_PER_UNIT = {"us": 1.0, "ms": 1e3, "s": 1e6}
_NUMBER = r"(?>\d+\.?\d*)"  # atomic, or a long run of digits takes cubic time
_CHANNEL_STATUS = re.compile(
    rf"CH\s*(?P<channel>\d+),\s*MD\s*(?P<mode>\d+),\s*S\s*(?P<brightness>{_NUMBER}).*?"
    rf"DL\s*(?P<delay>{_NUMBER})(?P<delay_unit>us|ms|s),\s*PU\s*(?P<width>{_NUMBER})(?P<width_unit>us|ms|s)"
)


class FlashPulse(msgspec.Struct, frozen=True):
    width_us: float
    delay_us: float
    brightness_percent: float

    def __str__(self) -> str:
        return f"{self.width_us:g} µs at {self.brightness_percent:g}% after {self.delay_us:g} µs"

    def matches(self, other: FlashPulse) -> bool:
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return all(math.isclose(own, theirs, abs_tol=0.51) for own, theirs in pairs)


def set_up_flash(device: str, settings: GardasoftSettings, width_us: float, journal: Journal) -> list[FlashPulse]:
    """Puts each channel in pulse mode, and returns what each will really do."""
    dialogue = Dialogue(device, settings.port, settings.baud, b">", journal)
    wanted = FlashPulse(width_us, settings.delay_us, settings.brightness_percent)
    with closing(dialogue.link):
        dialogue.link.open()
        dialogue.ask("VR")
        return [_set_up_channel(dialogue, device, channel, wanted, journal) for channel in settings.channels]


def _set_up_channel(dialogue: Dialogue, device: str, channel: int, wanted: FlashPulse, journal: Journal) -> FlashPulse:
    name = f"{dialogue.name}, channel {channel}"
    command = f"RT{channel},{wanted.width_us / 1e3:g},{wanted.delay_us / 1e3:g},{wanted.brightness_percent:g}"
    error = re.search(r"Err\s*(\d+)", dialogue.ask(command))
    if error and int(error[1]) != _ADJUSTED:
        raise DeviceError(f"{name}: it refused {command} with {error[0]}. Check `channels` and the light's rating.")
    actual = _read_back(dialogue, channel)
    if error or (actual and not actual.matches(wanted)):
        text = f"{name}: it adjusted {wanted} to {actual or 'other values'}. Set values that it accepts."
        journal.alarm(Kind.FLASH_ADJUSTED, device, text)
    if actual is None:
        text = f"{name}: its status couldn't be read. Check the pulse on its own panel."
        journal.alarm(Kind.FLASH_UNVERIFIED, device, text)
    return actual or wanted


def _read_back(dialogue: Dialogue, channel: int) -> FlashPulse | None:
    for status in _CHANNEL_STATUS.finditer(dialogue.ask("ST")):
        if int(status["channel"]) != channel:
            continue
        if int(status["mode"]) != _PULSED:
            raise DeviceError(f"{dialogue.name}: channel {channel} stays out of pulse mode. Set it on the panel.")
        width_us, delay_us = (float(status[key]) * _US_PER_UNIT[status[f"{key}_unit"]] for key in ("width", "delay"))
        return FlashPulse(width_us, delay_us, float(status["brightness"]))
    return None
