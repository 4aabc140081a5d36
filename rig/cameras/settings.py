"""The `[[camera]]` tables of rig.toml."""

import math
from typing import Annotated, Literal

import msgspec

from calibration.settings import NotNegative, Positive, Settings
from calibration.view import Optics

NodeName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
NodeValue = bool | int | float | str


class NodeSetting(Settings, frozen=True, array_like=True):
    """Written `["LineInverter", true]`. A command needs no value."""

    name: NodeName
    value: NodeValue = True

    def __post_init__(self) -> None:
        if isinstance(self.value, float) and not math.isfinite(self.value):
            raise ValueError(f"{self.name} needs a finite number")


class NodeRename(Settings, frozen=True, array_like=True):
    """Written `["ExposureTime", "ExposureTimeAbs"]`: the standard's name, then the camera's."""

    standard: NodeName
    own: NodeName


class CameraSettings(Optics, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=100)] = "cam1"
    serial: str = ""
    producer: str = ""
    exposure_us: Positive = 200.0
    gain_db: NotNegative = 0.0

    free_running: bool = False
    trigger_line: NodeName = "Line0"
    trigger_edge: Literal["RisingEdge", "FallingEdge"] = "RisingEdge"
    strobe_line: NodeName | None = None
    strobe_source: NodeName = "ExposureActive"

    first_nodes: tuple[NodeSetting, ...] = ()
    nodes: tuple[NodeSetting, ...] = ()
    skip_nodes: tuple[NodeName, ...] = ()
    rename_nodes: tuple[NodeRename, ...] = ()

    buffers: Annotated[int, msgspec.Meta(ge=2, le=256)] = 16
    counter: NodeName = "auto"  # Or "off", or an entry of CounterSelector.
    counter_lags: bool = False
    tick_hz: Annotated[int, msgspec.Meta(ge=1, le=10**12)] | None = None
    min_latency_ms: NotNegative = 0.0
    max_latency_ms: NotNegative = 100.0

    def __post_init__(self) -> None:
        if self.min_latency_ms > self.max_latency_ms:
            raise ValueError("min_latency_ms is above max_latency_ms")
        if self.strobe_line == self.trigger_line and not self.free_running:
            raise ValueError(f"{self.strobe_line} can't be both the trigger_line and the strobe_line")
