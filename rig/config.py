"""rig.toml: the whole vehicle. With no file, or an empty one, this is the reference rig."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from calibration.errors import InputError
from calibration.odometry import Wheel
from calibration.settings import NotNegative, Positive, Settings, beside, convert, read_toml
from calibration.tunnel import Tunnel
from calibration.view import BoreView
from rig.calibration_file import calibrated, with_lens
from rig.cameras.settings import CameraSettings
from rig.sync.settings import ControllerSettings, EncoderSettings, FlashSettings, TriggerSettings

MAX_CAMERAS = 64
SIDE_OVERLAP = 0.1

Codec = Literal["lossless", "raw", "jpeg"]


class RecordingSettings(Settings, frozen=True):
    codec: Codec = "lossless"
    jpeg_quality: Annotated[int, msgspec.Meta(ge=50, le=100)] = 95
    segment_frames: Annotated[int, msgspec.Meta(ge=1)] = 200
    buffer_frames: Annotated[int, msgspec.Meta(ge=2, le=1024)] = 8
    warn_km: NotNegative = 0.5
    max_gb: Positive | None = None


class AnalysisSettings(Settings, frozen=True):
    model: str = "live"
    backend: Literal["auto", "cpu", "tensorrt"] = "auto"
    workers: Annotated[int, msgspec.Meta(ge=0, le=256)] = 0


class RigConfig(Settings, frozen=True):
    cameras: tuple[CameraSettings, ...] = msgspec.field(name="camera")
    tunnel: Tunnel = Tunnel()
    wheel: Wheel = Wheel()
    trigger: TriggerSettings = TriggerSettings()
    controller: ControllerSettings = ControllerSettings()
    flash: FlashSettings = FlashSettings()
    encoder: EncoderSettings | None = None
    recording: RecordingSettings = RecordingSettings()
    analysis: AnalysisSettings = AnalysisSettings()

    def __post_init__(self) -> None:
        if not 1 <= len(self.cameras) <= MAX_CAMERAS:
            raise ValueError(f"a rig has from 1 to {MAX_CAMERAS} cameras, not {len(self.cameras)}")
        for key in ("name", "serial"):
            values = [getattr(camera, key).casefold() for camera in self.cameras]
            if repeated := [value for value in values if value and values.count(value) > 1]:
                raise ValueError(f"two cameras have the {key} {repeated[0]!r}")
        for camera in self.cameras:
            if not all(self.tunnel.outline(sign).holds(np.array([camera.right_m, camera.up_m])) for sign in (1, -1)):
                raise ValueError(f"right_m and up_m put camera {camera.name} outside the tunnel")

    def view(self, camera: int, sign: int = 1) -> BoreView:
        """`sign` is -1 when the vehicle faces decreasing chainage. Only an asymmetric section looks any different."""
        return BoreView(self.cameras[camera], self.tunnel, sign)


def load_config(path: Path | None) -> RigConfig:
    return resolve_config(read_toml(path) if path else {}, path or Path("rig.toml"))


def resolve_config(table: dict[str, Any], path: Path) -> RigConfig:
    """Gives each camera the keys of `[all_cameras]`, a name, and its place in an even fan about the crown.

    The files that `lens` and `calibration` name become plain numbers, so a run stores the calibration that made it.
    """
    table = dict(table)
    named = {"calibration": table.pop("calibration", "")}
    shared = table.pop("all_cameras", {})
    listed = table.pop("camera", [{}] * 8)
    if not isinstance(listed, list):
        raise InputError(f"{path}: write [[camera]], with double brackets, above each camera's keys.")
    spec = convert(named | {"all_cameras": shared, "camera": listed}, _AsTyped, path)
    step_deg = spec.all_cameras.field_deg * (1 - SIDE_OVERLAP)
    cameras = [
        {"name": f"cam{index + 1}", "angle_deg": _fan_deg(index, len(listed), step_deg)} | shared | own
        for index, own in enumerate(listed)
    ]
    config = convert(table | {"camera": [with_lens(camera, path) for camera in cameras]}, RigConfig, path)
    return calibrated(config, beside(path, spec.calibration)) if spec.calibration else config


class _TypedCamera(CameraSettings, frozen=True):
    lens_file: str = msgspec.field(default="", name="lens")

    def __post_init__(self) -> None:
        """Keys are checked against each other only once the tables are merged."""


class _AsTyped(Settings, frozen=True):
    """Checked before merging, so that an error names the table where the key was typed."""

    calibration: str
    all_cameras: _TypedCamera
    camera: list[_TypedCamera]


def _fan_deg(index: int, count: int, step_deg: float) -> float:
    return round((index - (count - 1) / 2) * min(step_deg, 360 / count), 6)
