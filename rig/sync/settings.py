"""The tables of rig.toml for the serial devices."""

from typing import Literal

from calibration.settings import NotNegative, Positive, Settings


class TriggerSettings(Settings, frozen=True):
    mode: Literal["distance", "time"] = "distance"
    pitch_m: Positive = 0.75
    period_s: Positive = 1.0


class ControllerSettings(Settings, frozen=True):
    port: str = ""


class FlashSettings(Settings, frozen=True):
    width_us: Positive = 30.0
    delay_us: NotNegative = 50.0


class EncoderSettings(Settings, frozen=True):
    """An encoder that the host polls."""

    kind: Literal["modbus", "qsb"]
    port: str
