"""The little of each frame that the result keeps, for the proof of coverage and the map's overview."""

import cv2
import msgspec
import numpy as np

from rig.devices import Pixels
from rig.picture import Quality, measure

_THUMBNAIL = (32, 16)
_SAMPLES = 4


class Glimpse(msgspec.Struct, frozen=True):
    quality: Quality
    thumbnail: bytes

    @property
    def pixels(self) -> Pixels:
        return np.frombuffer(self.thumbnail, np.uint8).reshape(_THUMBNAIL[::-1])


def glimpse(image: Pixels) -> Glimpse:
    sampled = cv2.resize(image, [side * _SAMPLES for side in _THUMBNAIL])
    return Glimpse(measure(image), cv2.resize(sampled, _THUMBNAIL, interpolation=cv2.INTER_AREA).tobytes())
