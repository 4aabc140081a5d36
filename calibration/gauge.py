"""What turns a crack's darkness into its width."""

from typing import Annotated

import msgspec

from calibration.settings import Settings

Share = Annotated[float, msgspec.Meta(ge=0.01, le=1)]
Blur = Annotated[float, msgspec.Meta(ge=0.01, le=10)]


class Gauge(Settings, frozen=True):
    """One camera's view of a crack. Nine cracks in ten are within each error of its value.

    `darkness` is the share of the background's light that a crack takes away, and `blur_px` is the standard
    deviation of the lens's and the pixel's blur together.
    """

    darkness: Share = 0.8
    darkness_error: Share = 0.1
    blur_px: Blur = 0.6
    blur_error_px: Blur = 0.3
