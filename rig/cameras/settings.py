"""The `[[camera]]` tables of rig.toml."""

from typing import Annotated

import msgspec

from calibration.settings import NotNegative, Positive
from calibration.view import Optics


class CameraSettings(Optics, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=100)] = "cam1"
    serial: str = ""
    producer: str = ""
    exposure_us: Positive = 200.0
    gain_db: NotNegative = 0.0
