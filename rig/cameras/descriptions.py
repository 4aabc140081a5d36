"""Keeps a camera's XML description in memory while it is loaded. harvesters' own file would outlive a kill."""

import os
from pathlib import Path
from typing import Any

from rig.memory import memory_file


def keep_in_memory(harvesters_core: Any) -> None:
    harvesters_core._save_file = _save
    harvesters_core.Module._remove_intermediate_file = staticmethod(_remove)


def _save(*, file_name: str, binary_data: bytes, **_: object) -> str:
    path = Path(f"/proc/self/fd/{memory_file('description')}")
    # A camera pads plain XML with zeros.
    path.write_bytes(binary_data if file_name.lower().endswith(".zip") else binary_data.partition(b"\0")[0])
    return str(path)


def _remove(path: str) -> None:
    os.close(int(Path(path).name))
