"""What a frame shows of the vehicle's progress."""

import msgspec

from rig.devices import Pixels
from rig.events import Frame
from rig.run.manifest import Manifest


class Landmarks(msgspec.Struct, frozen=True):
    pass


class LandmarkFinder:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest

    def find(self, frame: Frame, image: Pixels) -> Landmarks | None:
        return None
