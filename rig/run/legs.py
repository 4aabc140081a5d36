"""A run that is continued after a restart has several legs, on one numbering, one scale of counts and one clock."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

import msgspec
from msgspec.structs import replace

from calibration.chainage import Chainage
from rig.events import Alarm, Flaw, Frame, Loss, Marker, Motion, SerialBytes, Stray, Trigger
from rig.run.layout import EVENTS, TELEMETRY, camera_stream
from rig.run.reader import MISSING, Run
from rig.run.records import Continued
from rig.run.verify import absences, file_damage, stream_damage
from rig.run.writer import LogWriter, finish_stream

BROKE_OFF = "the run broke off"

_PAUSE_NS = 3600 * 10**9  # No clock that spans a restart can be trusted. This is long enough to read as a halt.


class Leg(msgspec.Struct, frozen=True):
    """Its first trigger has the number `first`. There the vehicle is at `chainage`, which is `count` by the wheel.

    The run's clock is `ahead_ns` ahead of the host's.
    """

    first: int = 0
    count: int = 0
    ahead_ns: int = 0
    chainage: str = ""

    @classmethod
    def after(cls, run: Run, start: Chainage) -> Leg:
        manifest, triggers = run.manifest, run.triggers()
        count = manifest.config.wheel.counts(manifest.sign * (start.metres - manifest.start.metres))
        times_ns = (note.time_ns for note in run.log.notes if isinstance(note, _Timed))
        last_ns = max(0, *times_ns, int(triggers.column("time_ns").max(initial=0)))
        # Plain metres need their unit, or they would read as a note.
        written = manifest.start.notation.write(start.metres)
        written += " m" * (manifest.start.notation.style == "metres")
        return cls(len(triggers), count, last_ns + _PAUSE_NS - time.monotonic_ns(), written)

    def on_run_clock[R](self, record: R) -> R:
        if self.ahead_ns and isinstance(record, Frame | Loss | Flaw):
            return replace(record, trigger=self.on_run_clock(record.trigger))
        if self.ahead_ns and isinstance(record, _Timed):
            return replace(record, time_ns=record.time_ns + self.ahead_ns)
        return record

    def opening(self, trigger: Trigger) -> Continued:
        return Continued(self.chainage, self.count, trigger.time_ns, self.first)


_Timed = Trigger | Motion | SerialBytes | Alarm | Marker | Stray


def end_leg(run: Run) -> None:
    """Closes the files of a run that was cut short, and logs what was under way then as lost."""
    triggers = run.triggers()
    if not any(file_damage(run, triggers)):
        return
    for name in (EVENTS, TELEMETRY, *map(camera_stream, run.cameras)):
        finish_stream(run.path / name)
    run = Run(run.path)
    unlogged = [trigger for trigger in triggers if not run.log.triggers.knows(trigger.number)]
    # Where a camera's files are damaged, a frame may have been there once, and `verify` should go on saying so.
    damaged = (camera for camera in run.cameras if stream_damage(run.path / camera_stream(camera)))
    harmed = {camera: max(run.frames(camera), default=-1) for camera in damaged}
    with closing(LogWriter(run.path)) as log:
        for trigger in unlogged:
            log.write(trigger)
        for loss in absences(run, triggers):
            if loss.cause == MISSING and loss.trigger.number > harmed.get(loss.camera, -1):
                log.write(replace(loss, cause=BROKE_OFF))


def breaks(run: Run, triggers: Sequence[Trigger]) -> Iterator[str]:
    """Where the run was continued, in words."""
    for each in dict.fromkeys(note for note in run.log.notes if isinstance(note, Continued)):
        if 0 < each.first <= len(triggers):
            last, manifest = triggers[each.first - 1], run.manifest
            on_m = (each.count - last.count) * manifest.config.wheel.m_per_count
            where = f"{each.text}, {abs(on_m):.1f} m {'further on' if on_m >= 0 else 'back'}"
            yield f"the run stopped at {manifest.chainage(last)} by the wheel, and was continued at {where}"
