"""Checks every checksum in a run, and its frame account."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import msgspec
from zlib_ng.zlib_ng import crc32

from rig.events import Loss, Trigger
from rig.run import manifest
from rig.run.account import Gap
from rig.run.layout import EVENTS, TELEMETRY, camera_stream, segment_path, segment_paths
from rig.run.ledger import Setbacks
from rig.run.reader import DAMAGED, MISSING, Run, StoredFrame, Stream
from rig.run.records import Closed, Opened
from rig.run.segments import SegmentScan

_READERS = 4
_AT_ONCE = 256


class Verdict(msgspec.Struct, frozen=True):
    """`gaps` were lost and accounted for while recording. `damage` has happened to the files."""

    triggers: int
    frames_whole: int
    frames_uncertain: int
    gaps: list[Gap]
    poorly_imaged: list[Gap]
    damage: list[str]


def verify(run: Run, on_frame: Callable[[], None] = lambda: None) -> Verdict:
    triggers, held = run.triggers(), list(map(run.frames, run.cameras))
    lost, harmed, whole, uncertain = Setbacks(), Setbacks(), 0, 0

    def harm(stored: StoredFrame | None) -> str:
        on_frame()
        if stored is None:
            return MISSING
        return "" if stored.payload() is not None else f"{DAMAGED}, in {stored.path.relative_to(run.path)}"

    with ThreadPoolExecutor(_READERS) as pool:
        for camera, first in product(run.cameras, range(0, len(triggers), _AT_ONCE)):
            frames, causes, some = held[camera], run.losses(camera), triggers[first : first + _AT_ONCE]
            found = [frames.get(trigger.number) for trigger in some]
            for trigger, stored, cause in zip(some, found, pool.map(harm, found), strict=True):
                if stored and not cause:
                    whole, uncertain = whole + 1, uncertain + stored.frame.uncertain
                elif not stored and trigger.number in causes:
                    lost.add(Loss(camera, trigger, causes[trigger.number]))
                else:
                    harmed.add(Loss(camera, trigger, cause))
    damage = [*map(str, harmed.gaps(run.manifest)), *file_damage(run, triggers)]
    return Verdict(len(triggers), whole, uncertain, lost.gaps(run.manifest), run.log.poor.gaps(run.manifest), damage)


def absences(run: Run, triggers: Sequence[Trigger]) -> Iterator[Loss]:
    """Each frame that the run doesn't hold, with the cause that was logged if there is one."""
    for camera in run.cameras:
        held, causes = run.frames(camera), run.losses(camera)
        for trigger in triggers:
            if trigger.number not in held:
                yield Loss(camera, trigger, causes.get(trigger.number, MISSING))


def first_damage(run: Run, triggers: Sequence[Trigger], gaps: list[Gap]) -> str | None:
    """`gaps` are those that reading the run has shown."""
    harmed = (str(gap) for gap in gaps if gap.cause in (DAMAGED, MISSING))
    return next(harmed, None) or next(file_damage(run, triggers), None)


def file_damage(run: Run, triggers: Sequence[Trigger]) -> Iterator[str]:
    """What is wrong with the files, as far as that shows without reading any pixels."""
    crc = crc32((run.path / manifest.FILE).read_bytes())
    if any(isinstance(event, Opened) and event.manifest_crc != crc for event in run.log.notes):
        yield f"{manifest.FILE} has changed since the run was recorded"
    closed = Closed(len(triggers))  # the end of an earlier leg doesn't count
    if closed not in run.log.notes:
        where = f"after {run.manifest.chainage(triggers[-1])}" if triggers else "before its first trigger"
        yield f"the run was cut short {where}: {EVENTS} has no closing record"
    elif not _holds(run.path / TELEMETRY, closed):
        yield f"the end of {TELEMETRY} is missing"
    for name in (EVENTS, TELEMETRY, *map(camera_stream, run.cameras)):
        yield from stream_damage(run.path / name)


def _holds(folder: Path, closed: Closed) -> bool:
    envelopes = (each for path in reversed(segment_paths(folder)) for each in SegmentScan(path).envelopes())
    return any(envelope.record == closed for envelope in envelopes)


def stream_damage(folder: Path) -> list[str]:
    stream, name, damage, due = Stream(folder), folder.name, [], 0
    for _ in stream.unread():
        pass
    for path, scan in sorted(stream.scans.items()):
        if (number := int(path.stem)) > due:
            first, last = (segment_path(Path(name), each) for each in (due, number - 1))
            damage.append(f"{first} is missing" if first == last else f"{first} to {last.name} are missing")
        if scan.flawed:
            damage.append(f"{name}/{path.name} has damaged bytes")
        elif not scan.closed:
            damage.append(f"{name}/{path.name} is cut short, or its end is damaged")
        due = number + 1
    return damage
