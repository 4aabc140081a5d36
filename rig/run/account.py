"""The frame account: triggers × cameras = frames recorded + frames lost."""

from collections.abc import Iterable

import msgspec

from rig.events import Flaw, Loss
from rig.run.manifest import Manifest


class Gap(msgspec.Struct, frozen=True):
    """Consecutive frames of one camera, lost or poor for one cause. Chainages are those of the triggers."""

    camera: str
    cause: str
    frames: int
    first_trigger: int
    chainage_start: str
    chainage_end: str
    chainage_start_m: float
    chainage_end_m: float

    def __str__(self) -> str:
        if self.frames == 1:
            return f"{self.camera}: 1 frame at {self.chainage_start}: {self.cause}"
        return f"{self.camera}: {self.frames} frames from {self.chainage_start} to {self.chainage_end}: {self.cause}"


def gaps(losses: Iterable[Loss | Flaw], manifest: Manifest) -> list[Gap]:
    stretches: list[list[Loss | Flaw]] = []
    follows = None
    for loss in sorted(losses, key=lambda loss: (loss.camera, loss.trigger.number)):
        if (loss.camera, loss.cause, loss.trigger.number) != follows:
            stretches.append([])
        stretches[-1].append(loss)
        follows = (loss.camera, loss.cause, loss.trigger.number + 1)
    return [_gap(stretch, manifest) for stretch in stretches]


def _gap(losses: list[Loss | Flaw], manifest: Manifest) -> Gap:
    metres = [round(manifest.metres(loss.trigger.count), 3) for loss in losses]
    write = manifest.start.notation.write
    return Gap(
        camera=manifest.config.cameras[losses[0].camera].name,
        cause=losses[0].cause,
        frames=len(losses),
        first_trigger=losses[0].trigger.number,
        chainage_start=write(min(metres)),
        chainage_end=write(max(metres)),
        chainage_start_m=min(metres),
        chainage_end_m=max(metres),
    )
