"""Checks every checksum in a run, and its frame account."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
from zlib_ng.zlib_ng import crc32

from rig.events import Loss, Trigger
from rig.run import manifest
from rig.run.account import Gap, gaps
from rig.run.layout import EVENTS, TELEMETRY, camera_stream, segment_path
from rig.run.reader import DAMAGED, MISSING, Run, StoredFrame
from rig.run.records import Closed, Opened

_READERS = 4


class Verdict(msgspec.Struct, frozen=True):
    """`gaps` were lost and accounted for while recording. `damage` has happened to the files."""

    triggers: int
    frames_whole: int
    frames_uncertain: int
    gaps: list[Gap]
    poorly_imaged: list[Gap]
    damage: list[str]


def verify(run: Run, on_frame: Callable[[], None] = lambda: None) -> Verdict:
    triggers = run.triggers()
    lost, harmed, whole = [], [], []

    def harm(stored: StoredFrame | None) -> str:
        on_frame()
        if stored is None:
            return MISSING
        return "" if stored.payload() is not None else f"{DAMAGED}, in {stored.path.relative_to(run.path)}"

    with ThreadPoolExecutor(_READERS) as pool:
        for camera in run.cameras:
            frames, causes = run.frames(camera), run.losses(camera)
            held = [frames.get(trigger.number) for trigger in triggers]
            for trigger, stored, cause in zip(triggers, held, pool.map(harm, held), strict=True):
                if stored and not cause:
                    whole.append(stored.frame)
                elif not stored and trigger.number in causes:
                    lost.append(Loss(camera, trigger, causes[trigger.number]))
                else:
                    harmed.append(Loss(camera, trigger, cause))
    damage = [*map(str, gaps(harmed, run.manifest)), *file_damage(run, triggers)]
    uncertain = sum(frame.uncertain for frame in whole)
    return Verdict(
        len(triggers), len(whole), uncertain, gaps(lost, run.manifest), gaps(run.flaws(), run.manifest), damage
    )


def file_damage(run: Run, triggers: Sequence[Trigger]) -> Iterator[str]:
    """What is wrong with the files, as far as that shows without reading any pixels."""
    crc = crc32((run.path / manifest.FILE).read_bytes())
    if any(isinstance(event, Opened) and event.manifest_crc != crc for event in run.events):
        yield f"{manifest.FILE} has changed since the run was recorded"
    if not any(isinstance(event, Closed) for event in run.events):
        where = f"after {run.manifest.chainage(triggers[-1])}" if triggers else "before its first trigger"
        yield f"the run was cut short {where}: {EVENTS} has no closing record"
    for name in (EVENTS, TELEMETRY, *map(camera_stream, run.cameras)):
        stream = run.stream(name)
        for _ in stream.unread():
            pass
        for number in range(max((int(path.stem) for path in stream.scans), default=-1) + 1):
            path = segment_path(run.path / name, number)
            if path not in stream.scans:
                yield f"{name}/{path.name} is missing"
            elif stream.scans[path].flawed:
                yield f"{name}/{path.name} has damaged bytes"
            elif not stream.scans[path].closed:
                yield f"{name}/{path.name} is cut short, or its end is damaged"
