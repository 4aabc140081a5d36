"""Where things are in a run's folder. No name comes from the manifest, and no link may lead outside it."""

import os
import re
from pathlib import Path

from calibration.errors import InputError

EVENTS = "events"
TELEMETRY = "telemetry"

_SEGMENT = re.compile(r"[0-9]{6}\.mcap")


def camera_stream(camera: int) -> str:
    return f"camera{camera + 1:02}"


def segment_path(stream: Path, number: int) -> Path:
    return stream / f"{number:06}.mcap"


def segment_paths(stream: Path) -> list[Path]:
    require_inside(stream.parent, stream)
    if not stream.is_dir():
        return []
    with os.scandir(stream) as entries:
        segments = [entry for entry in entries if _SEGMENT.fullmatch(entry.name)]
    for entry in segments:
        if not entry.is_file(follow_symlinks=False):
            require_inside(stream.parent, stream / entry.name)
            if not entry.is_file():  # reading a pipe would never end
                raise InputError(f"{entry.path} isn't a file. Restore it from another copy of the run.")
    return [stream / name for name in sorted(entry.name for entry in segments)]


def require_inside(run: Path, path: Path) -> None:
    if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(run)):
        raise InputError(f"{path} is a link that leads outside the run. Copy the run with its files, as `cp -rL` does.")
