"""How well a camera sees, from a sample of one frame that is small enough to take from every frame."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from calibration.errors import InputError
from rig.devices import Pixels

DARK, BLURRED, GLARE, DIRTY = "dark", "blurred", "glare", "partly obscured"
AMPLE = 100  # a run's usual brightness counts as no more, or lining would be dark beside a white wall

_BANDS, _BAND_ROWS, _ZONES = 8, 12, 4
_SAMPLE_COLUMNS = 384
_FAR_PX = 8
_BLACK = 15
_DIM_SHARE = 0.5
_SOFT = 0.085
_SOFT_SHARE = 0.62
_SATURATED, _GLARE_SHARE = 250, 0.08
_SHADED_SHARE = 0.55
_USUAL_SAMPLE = 256


class Quality(msgspec.Struct, frozen=True):
    """`sharpness` is None where there is too little texture to tell. `zones` are brightnesses across the frame."""

    brightness: float
    sharpness: float | None
    saturated_share: float
    zones: tuple[float, ...]

    def flaw(self, usual: Quality | None) -> str | None:
        """What is wrong with the picture, given what this camera usually sees."""
        if self.brightness < max(_BLACK, _DIM_SHARE * usual.brightness if usual else 0):
            return DARK
        if self.saturated_share > _GLARE_SHARE + (usual.saturated_share if usual else 0):
            return GLARE
        softest = min(_SOFT_SHARE * usual.sharpness, 1.5 * _SOFT) if usual and usual.sharpness else _SOFT
        if self.sharpness is not None and self.sharpness < softest:
            return BLURRED
        if usual:
            shares = [zone / (usually or 1) for zone, usually in zip(self.zones, usual.zones, strict=False)]
            return DIRTY if min(shares) < _SHADED_SHARE * max(shares) else None
        return None


def usual(qualities: Sequence[Quality], steady: bool) -> Quality | None:
    """What a camera usually saw in one run. Without `steady` light and range, as in photographs, it asks less."""
    sample = [quality for quality in qualities[:: 1 + len(qualities) // _USUAL_SAMPLE] if not quality.flaw(None)]
    if not sample:
        return None
    # The upper quartile is still a good frame's when the flash was weak for most of the run.
    brightness = float(np.percentile([quality.brightness for quality in sample], 75))
    zones = tuple(np.median([quality.zones for quality in sample], axis=0).tolist())
    return Quality(min(brightness if steady else brightness * _DIM_SHARE, AMPLE), None, 0, zones)


def measure(image: Pixels) -> Quality:
    height, width = image.shape
    rows, columns = min(_BAND_ROWS, height), min(_SAMPLE_COLUMNS // _ZONES, width)
    tops = np.linspace(0, height - rows, _BANDS + 2)[1:-1].astype(int)
    lefts = ((np.arange(_ZONES) + 0.5) / _ZONES * (width - columns)).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(image, (rows, columns))
    patches = windows[tops[:, None], lefts].astype(np.float32)
    means = patches.mean(axis=(2, 3))
    sharpness = [value for way in (patches, patches.swapaxes(2, 3)) if (value := _sharpness(way)) is not None]
    return Quality(
        brightness=round(float(np.median(means)), 1),
        sharpness=round(min(sharpness), 3) if sharpness else None,
        saturated_share=round(float((patches >= _SATURATED).mean()), 3),
        # The second brightest patch of each zone looks past cables and stains.
        zones=tuple(np.sort(means, axis=0)[-2].round().tolist()),
    )


def _sharpness(patches: np.ndarray) -> float | None:
    """The share of the texture's variation over 8 px that is gained between 1 and 2 px.

    Subtracting the variation over 1 px removes the sensor's noise, which no blur touches.
    """
    if patches.shape[3] <= _FAR_PX:
        return None
    span = patches.shape[3] - _FAR_PX
    one, two, far = (
        np.square(patches[..., lag : lag + span] - patches[..., :span]).mean(axis=(2, 3)) for lag in (1, 2, _FAR_PX)
    )
    # Each patch has an equal say, or one cable's edge would outweigh all of the concrete.
    near, whole = float(((two - one) / (far + 1)).mean()), float(((far - one) / (far + 1)).mean())
    return near / whole if whole > 0.05 else None


def baseline_path(config: Path) -> Path:
    return config.with_suffix(".baseline.json")


def read_baseline(config: Path) -> dict[str, Quality]:
    """What each camera saw when it was known to be clean and in focus, by serial number."""
    path = baseline_path(config)
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Quality]) if path.exists() else {}
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}. Delete it, and run preflight with --save-baseline.") from error


def write_baseline(config: Path, baseline: dict[str, Quality]) -> None:
    baseline_path(config).write_bytes(msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")
