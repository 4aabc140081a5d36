"""A run's manifest: what recorded it, and where on the line."""

import os
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from calibration.chainage import Chainage
from calibration.errors import InputError
from calibration.grades import Grades
from calibration.line import Direction as Direction
from calibration.line import Rings
from calibration.settings import Positive, read_text
from calibration.view import FlatView, View
from rig.config import RigConfig
from rig.events import Frame, Trigger
from rig.run.layout import require_inside

VERSION = 1
FILE = "manifest.json"
MAX_MIB = 16


class Manifest(msgspec.Struct, frozen=True):
    """With `mm_per_px` the frames are flat images of that scale, and the cameras' optics don't apply.

    `id` goes into the names of files.
    """

    config: RigConfig
    origin: Literal["vehicle", "simulated", "imported"]
    start: Chainage
    direction: Direction = "increasing"
    mm_per_px: Positive | None = None
    grades: Grades = Grades()
    rings: Rings = Rings()
    version: int = VERSION
    id: Annotated[str, msgspec.Meta(pattern=r"^[\w-]{1,64}\Z")] = msgspec.field(
        default_factory=lambda: uuid.uuid4().hex
    )
    created: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))

    @property
    def sign(self) -> int:
        return 1 if self.direction == "increasing" else -1

    def metres(self, count: int) -> float:
        """The vehicle's distance along the track at an encoder count, by the wheel alone."""
        return self.start.metres + self.sign * count * self.config.wheel.m_per_count

    def chainage(self, trigger: Trigger) -> str:
        return self.start.notation.write(self.metres(trigger.count))

    def view(self, frame: Frame) -> View:
        if self.mm_per_px:
            return FlatView(self.mm_per_px / 1000, frame.height)
        return self.config.view(frame.camera, self.sign)


class _Versioned(msgspec.Struct):
    version: int


def require_free(run: Path) -> None:
    if run.exists() and (not run.is_dir() or any(run.iterdir())):
        raise InputError(f"{run} already exists, and a run is never overwritten. Choose another --out.")


def create_run(run: Path, manifest: Manifest) -> None:
    require_free(run)
    run.mkdir(parents=True, exist_ok=True)
    write_manifest(run, manifest)


def write_manifest(run: Path, manifest: Manifest) -> None:
    with (run / FILE).open("xb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_manifest(run: Path) -> Manifest:
    path = run / FILE
    if not os.path.isfile(path):  # noqa: PTH113  Path's raises in a folder that can't be searched
        hint = f"Give {run / 'run'}" if os.path.isfile(run / "run" / FILE) else "Give the folder of a run"  # noqa: PTH113
        raise InputError(f"{path}: No such file. {hint}.")
    require_inside(run, path)
    text = read_text(path, MAX_MIB)
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
            raise InputError(f"{path}: run format {version} is newer than {VERSION}. Upgrade tunnelrig.")
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. Restore it from another copy of the run.") from error
