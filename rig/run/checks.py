"""Opens a run that came from anywhere. A checksum shows that a record is as it was written, not that it is sane."""

from itertools import chain
from pathlib import Path

from calibration.errors import InputError
from rig.events import Flaw, Frame, Loss, Marker, Trigger
from rig.run import manifest
from rig.run.layout import EVENTS, camera_stream, require_inside
from rig.run.reader import Run
from rig.run.records import FOREIGN, MAX_TRIGGERS, Closed, Record

_FURTHEST_M = 2_000_000
_MOST_UNKNOWN = 20_000  # triggers of which no file has a trace. Each costs memory for every camera.


def open_run(path: Path) -> Run:
    require_inside(path, path / manifest.FILE)
    run = Run(path)
    most_counts = _FURTHEST_M / run.manifest.config.wheel.m_per_count
    known, total = bytearray(MAX_TRIGGERS), 0
    frames = (((camera, each.frame) for each in run.frames(camera).values()) for camera in run.cameras)
    for camera, record in chain(((None, event) for event in run.events), chain.from_iterable(frames)):
        placed = record.trigger if isinstance(record, Frame | Loss | Flaw) else record
        if not _is_its_cameras(run, record, camera) or (
            isinstance(placed, Trigger | Marker) and abs(placed.count) > most_counts
        ):
            raise InputError(f"{path / (EVENTS if camera is None else camera_stream(camera))} {FOREIGN}")
        if isinstance(placed, Trigger):
            known[placed.number] = True
        total = max(total, record.triggers if isinstance(record, Closed) else 0)
    if (total := max(total, known.rfind(1) + 1)) - known.count(1) > _MOST_UNKNOWN:
        raise InputError(
            f"{path} should have {total} triggers, and its files know of only {known.count(1)}. "
            "Restore it from another copy of the run."
        )
    return run


def _is_its_cameras(run: Run, record: Record, camera: int | None) -> bool:
    if isinstance(record, Frame):
        return record.camera == camera
    return not isinstance(record, Loss | Flaw) or record.camera in run.cameras
