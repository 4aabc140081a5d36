"""Which folder each run's result goes in."""

import os
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from calibration.errors import InputError
from models.errors import ModelInputError
from pipeline.method import digest
from pipeline.register import result as results
from rig.run import manifest as manifests


def result_folders(runs: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Each takes its run's name, lengthened by the folders above it if another run has that name too.

    A run that already has a result under any such name keeps it, so its reviews are found whatever else is listed.
    """
    distinct: dict[str, Path] = {}
    for run in runs:
        distinct.setdefault(os.path.realpath(run), run)
    for place, run in distinct.items():
        if out.resolve().is_relative_to(place) and (run / manifests.FILE).exists():
            raise InputError(f"{out} is inside the run {run}, which analysis never writes to. Choose another --out.")
    names = {run: _names(run) for run in distinct.values()}
    # Some disks don't tell capitals apart.
    wanted = Counter(name.casefold() for each in names.values() for name in each)
    chosen: dict[Path, str] = {}
    for run in names:
        run_id = _run_id(run)
        held = [name for name in names[run] if run_id and _holder(out / name) == run_id]
        if free := [name for name in held if name not in chosen.values()]:
            chosen[run] = free[0]
    for run in names:
        if run not in chosen:
            free = [name for name in names[run] if wanted[name.casefold()] == 1 and _holder(out / name) is None]
            chosen[run] = free[0] if free else names[run][-1]
    return {run: out / chosen[run] for run in names}


def _names(run: Path) -> list[str]:
    """The last tells apart runs that were at the same path in turn, as on a disk that is mounted each morning."""
    parts = Path(os.path.abspath(run)).parts[1:] or ("run",)  # noqa: PTH100 - a link keeps the name that it was given
    names = ["-".join(parts[-depth:]) for depth in range(1, min(len(parts), 3) + 1)]
    return [*names, f"{parts[-1]}-{digest((_run_id(run),))[:8]}"]


def _run_id(run: Path) -> str:
    """Empty if it isn't a run, which is said when its turn comes."""
    try:
        return manifests.read_manifest(run).id
    except InputError:
        return ""


def _holder(folder: Path) -> str | None:
    """The ID of the run whose result is there; empty if the folder is a run, and None if it is neither."""
    if (folder / manifests.FILE).exists():
        return ""
    if not (folder / results.FILE).exists():
        return None
    try:
        with closing(results.Result(folder)) as result:
            return result.fact("run_id")
    except sqlite3.DatabaseError, InputError, ModelInputError:
        return None  # opening it as a result names the fault
