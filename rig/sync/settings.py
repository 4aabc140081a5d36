"""The tables of rig.toml for the serial devices."""

from typing import Annotated, Literal

import msgspec

from calibration.odometry import Wheel
from calibration.settings import NotNegative, Positive, Settings

Baud = Annotated[int, msgspec.Meta(ge=300, le=4_000_000)]
Channel = Annotated[int, msgspec.Meta(ge=1, le=16)]


class TriggerSettings(Settings, frozen=True):
    mode: Literal["distance", "time"] = "distance"
    pitch_m: Positive = 0.75
    period_s: Positive = 1.0


class ControllerSettings(Settings, frozen=True):
    """`max_acceleration_m_s2` bounds where the vehicle can have got to while no encoder was read."""

    port: str = ""
    reversed: bool = False
    silence_s: Annotated[float, msgspec.Meta(ge=0.3, le=60)] = 3.0
    connect_s: Annotated[float, msgspec.Meta(gt=0, le=60)] = 5.0
    max_acceleration_m_s2: Positive = 1.5


class GardasoftSettings(Settings, frozen=True):
    """A serial flash controller, fired by the sync controller's flash pin after its own `delay_us`."""

    port: str
    baud: Baud = 115200
    channels: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1)] = (1,)
    brightness_percent: Annotated[float, msgspec.Meta(gt=0, le=999)] = 100.0
    delay_us: NotNegative = 20.0


class FlashSettings(Settings, frozen=True):
    width_us: Positive = 30.0
    delay_us: NotNegative = 50.0
    max_duty_percent: Annotated[float, msgspec.Meta(ge=0.001, le=100)] = 1.0
    gardasoft: tuple[GardasoftSettings, ...] = ()


class ModbusSettings(Settings, frozen=True):
    """Where a Modbus encoder keeps its count. `modulus` is where it wraps, if before the registers do."""

    baud: Baud = 9600
    parity: Literal["N", "E", "O"] = "N"
    address: Annotated[int, msgspec.Meta(ge=1, le=247)] = 1
    table: Literal["holding", "input"] = "holding"
    register: Annotated[int, msgspec.Meta(ge=0, le=65534)] = 0
    words: Literal[1, 2] = 2
    word_order: Literal["high_first", "low_first"] = "high_first"
    modulus: Annotated[int, msgspec.Meta(ge=4, le=2**32)] | None = None

    @property
    def wraps_at(self) -> int:
        return self.modulus or 1 << 16 * self.words


class EncoderSettings(Settings, frozen=True):
    """An encoder that the host polls. Without a `wheel` of its own, it has the rig's."""

    kind: Literal["modbus", "qsb"]
    port: str
    role: Literal["check", "position"] = "check"
    reversed: bool = False
    wheel: Wheel | None = None
    tolerance_percent: Annotated[float, msgspec.Meta(gt=0, le=50)] = 3.0
    modbus: ModbusSettings = ModbusSettings()
