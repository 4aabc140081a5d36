"""The work that a job takes over: frames that are already analysed, and those already recorded."""

from collections.abc import Iterator

from pipeline.graph.messages import Message, Recorded, Reused
from pipeline.register.analysis import Analysis
from rig.events import Frame, Loss
from rig.run.reader import DAMAGED, Run
from rig.run.verify import absences

_NO_LEASE = -1  # no slot ever holds it, so a detector reads the frame from the run
_UNSYNCED_NS = 3_000_000_000


class Earlier:
    """`analysed` has a byte for each camera's triggers, which is 1 where the result's observation can be kept.

    The `stale` ones are of frames that the run doesn't hold, as when a power cut took the frame and left its analysis.
    """

    def __init__(self, run: Run, result: Analysis | None) -> None:
        self._run, self.triggers = run, run.triggers()
        self.analysed = [bytearray(len(self.triggers)) for _ in run.cameras]
        self.stale: list[Frame] = []
        held = [run.frames(camera) for camera in run.cameras]
        for frame in (observation.frame for observation in result.observations()) if result else ():
            if (stored := held[frame.camera].get(frame.trigger.number)) and stored.frame == frame:
                self.analysed[frame.camera][frame.trigger.number] = 1
            else:
                self.stale.append(frame)

    @property
    def frames_analysed(self) -> int:
        return sum(each.count(1) for each in self.analysed)

    def forget(self, loss: Loss) -> None:
        """The frame turns out to be damaged, so an uninterrupted analysis would have no observation of it."""
        number, analysed = loss.trigger.number, self.analysed[loss.camera]
        if number < len(analysed) and analysed[number]:
            analysed[number] = 0
            self.stale.append(Frame(loss.camera, loss.trigger, 0, 0))

    def account(self) -> Iterator[Message]:
        """What the graph would have said of each frame. Only the last, which a power cut can tear, are read."""
        yield from absences(self._run, self.triggers)
        yield from self._run.flaws()
        held = [self._run.frames(camera) for camera in self._run.cameras]
        for trigger in self.triggers:
            is_late = trigger.time_ns > self.triggers[-1].time_ns - _UNSYNCED_NS
            for camera, frames in enumerate(held):
                if (stored := frames.get(trigger.number)) is None:
                    continue
                if is_late and stored.payload() is None:
                    yield Loss(camera, trigger, DAMAGED)
                elif self.analysed[camera][trigger.number]:
                    yield Reused(stored.frame)
                else:
                    yield Recorded(stored.frame, _NO_LEASE)
