"""The real vehicle: the drivers that a run's configuration names."""

from pathlib import Path

from rig.cameras.genicam import GenicamCamera
from rig.devices import Camera, Sync
from rig.run.manifest import read_manifest
from rig.sync.driver import SerialSync


class RealVehicle:
    def __init__(self, run: Path) -> None:
        self._config = read_manifest(run).config

    def sync(self) -> Sync:
        return SerialSync(self._config)

    def camera(self, index: int) -> Camera:
        return GenicamCamera(self._config.cameras[index])
