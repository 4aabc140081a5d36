"""calibration.toml: what `calibrate` has measured. Its values take the place of those in rig.toml."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import tomli_w

from calibration.errors import InputError
from calibration.lens_file import read_lens
from calibration.settings import Settings, beside, convert, read_toml
from calibration.view import Optics

if TYPE_CHECKING:
    from rig.config import RigConfig

VERSION = 1
# A pose holds only with the lens that it was fitted with, so that lens is kept for a camera that has no other.
FITTED_WITH = "fitted_with"

Table = dict[str, Any]


class Calibration(Settings, frozen=True):
    """`wheel` has keys of rig.toml's [wheel], and `cameras` has keys of its [[camera]] tables, by name."""

    version: int = VERSION
    wheel: Table = {}
    cameras: dict[str, Table] = {}


def read_calibration(path: Path) -> Calibration:
    table = read_toml(path)
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise InputError(f"{path}: calibration format {version} is newer than {VERSION}. Upgrade tunnelrig.")
    return convert(table, Calibration, path)


def update_calibration(path: Path, measured: Calibration) -> None:
    """Adds to the file, and keeps what other calibrations put there."""
    held = read_calibration(path) if path.exists() else Calibration()
    names = dict.fromkeys([*held.cameras, *measured.cameras])
    cameras = {name: held.cameras.get(name, {}) | measured.cameras.get(name, {}) for name in names}
    partial = path.with_name(f".{path.name}.partial")
    table = msgspec.to_builtins(Calibration(VERSION, held.wheel | measured.wheel, cameras))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.write_text(tomli_w.dumps(table), encoding="utf-8")
    partial.replace(path)


def calibrated(config: RigConfig, path: Path) -> RigConfig:
    calibration, table = read_calibration(path), msgspec.to_builtins(config)
    names = [camera.name for camera in config.cameras]
    if unknown := [name for name in calibration.cameras if name not in names]:
        raise InputError(f"{path}: the rig has no camera {unknown[0]!r}, only {', '.join(names)}. Check the file.")
    table["wheel"] |= calibration.wheel
    table["camera"] = [_camera(each, calibration.cameras.get(each["name"], {}), path) for each in table["camera"]]
    return convert(table, type(config), path)


def _camera(own: Table, measured: Table, path: Path) -> Table:
    gauge = own["gauge"] | convert({"gauge": measured.get("gauge", {})}, dict[str, Table], path)["gauge"]
    camera = with_lens(own | measured | {"gauge": gauge}, path)
    fitted = convert({FITTED_WITH: camera.pop(FITTED_WITH, {})}, dict[str, Table], path)[FITTED_WITH]
    lens = convert({"distortion": camera["distortion"]}, Optics, path)
    return camera if lens.lens_is_calibrated else camera | fitted


def with_lens(camera: Table, path: Path) -> Table:
    """A camera's keys from the file `path`, with numbers in place of the lens file that they may name."""
    camera = dict(camera)
    if not (name := convert({"lens": camera.pop("lens", "")}, dict[str, str], path)["lens"]):
        return camera
    sensor = convert({key: camera[key] for key in ("width", "height") if key in camera}, Optics, path)
    return camera | read_lens(beside(path, name), sensor.width, sensor.height)
