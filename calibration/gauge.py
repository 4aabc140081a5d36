"""What turns a crack's darkness into its width."""

from calibration.settings import Positive, Settings


class Gauge(Settings, frozen=True):
    """One camera's view of a crack. `darkness` is the share of the background's light that a crack takes away."""

    darkness: Positive = 0.8
    darkness_error: Positive = 0.1
    blur_px: Positive = 0.6
