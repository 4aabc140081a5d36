"""What a job asks of the graph. Every worker gets a copy."""

import pkgutil
from pathlib import Path
from typing import Any

import msgspec

from pipeline.graph.ring import Ring, RingSpec
from pipeline.graph.table import GRAPH, Node, Role
from rig.config import AnalysisSettings
from rig.devices import Vehicle
from rig.events import RateLimit
from rig.picture import Quality
from rig.run.legs import Leg
from rig.run.manifest import Manifest


class Devices(msgspec.Struct, frozen=True):
    """`factory` is "module:name", and is called with the run's path and the options to make a Vehicle."""

    factory: str
    options: dict[str, Any] = {}


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """A `live` job follows a vehicle that won't wait. Any other paces its devices to suit the graph."""

    run: str
    devices: Devices
    records: bool
    live: bool = False
    result: str | None = None
    analysis: AnalysisSettings = AnalysisSettings()
    paced: bool = False
    rates: list[RateLimit] = []
    baseline: dict[str, Quality] = {}
    leg: Leg = Leg()
    earlier_bytes: int = 0  # what the run's earlier legs take on disk

    @property
    def nodes(self) -> list[Node]:
        left_out = {Role.WATCH: not self.live, Role.LOG: not self.records, Role.ANALYSIS: self.result is None}
        return [node for node in GRAPH if not left_out.get(node.role)]

    @property
    def holds_frames(self) -> bool:
        """Whether a frame keeps its slot until it is analysed. Otherwise analysis may have to catch up from disk."""
        return self.result is not None and not (self.live or self.paced)


class Context(msgspec.Struct, frozen=True):
    """What a stage is built from. `state` is the last one that its dead predecessor reported.

    When a replay resumes, `analysed` has a byte for each camera's triggers, which is 1 if the result has that frame.
    """

    plan: Plan
    manifest: Manifest
    ring_spec: RingSpec
    analysed: list[bytes] = []
    index: int = 0
    state: bytes | None = None

    @property
    def run(self) -> Path:
        return Path(self.plan.run)

    @property
    def result(self) -> Path:
        assert self.plan.result is not None
        return Path(self.plan.result)

    def restored[S: msgspec.Struct](self, fresh: S) -> S:
        """The predecessor's state or, with none, `fresh`."""
        return msgspec.msgpack.decode(self.state, type=type(fresh)) if self.state else fresh

    def ring(self) -> Ring:
        return Ring(self.ring_spec)

    def vehicle(self) -> Vehicle:
        vehicle: Vehicle = pkgutil.resolve_name(self.plan.devices.factory)(self.run, **self.plan.devices.options)
        return vehicle
