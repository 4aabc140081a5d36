"""How much of a run the disk has room for."""

import shutil
from pathlib import Path

from rig.config import RigConfig

_RESERVE_BYTES = 200_000_000  # for the result, and for closing the files


def room_bytes(folder: Path, config: RigConfig, written_bytes: int = 0) -> float:
    room = shutil.disk_usage(folder).free - _RESERVE_BYTES
    return min(room, config.recording.max_gb * 1e9 - written_bytes) if config.recording.max_gb else room


def recorded_bytes(run: Path) -> int:
    return sum(path.stat().st_size for path in run.glob("*/*.mcap"))


def kilometres(size_bytes: float, trigger_bytes: float, config: RigConfig) -> float:
    return max(size_bytes, 0) / trigger_bytes * config.trigger.pitch_m / 1000
