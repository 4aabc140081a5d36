"""What a worker is asked, and what it answers."""

import msgspec

from pipeline.errors import JobError
from pipeline.method import Method, digest
from pipeline.register.records import Observation
from rig.run.records import Envelope


class ClusterError(JobError):
    """It would stop every run, so no other is tried."""


class Order(msgspec.Struct, frozen=True):
    """Frames of one segment. `segment` is its path within the run."""

    method: Method
    run: bytes
    run_id: str
    segment: str
    frames: list[Envelope]

    @property
    def name(self) -> str:
        """The same for the same work, wherever the run and the model have moved to."""
        return digest((self.method.name, self.run_id, self.segment, self.frames))


class Answer(msgspec.Struct, frozen=True):
    """A frame of the order that has no observation couldn't be read."""

    worker: str
    backend: str
    warnings: list[str]
    observations: list[Observation]
