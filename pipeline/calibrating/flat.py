"""`calibrate flat`: from frames spread over a run to each flash's fall-off."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from calibration.fitting.flat import FlatFit, cells, fit_flat
from calibration.tunnel import Points
from pipeline.calibrating import pictures
from pipeline.calibrating.source import Source
from rig.calibration_file import Table
from rig.run.reader import StoredFrame

_LINE = "{:<12}{:>8}{:>8}{:>9}{:>10}{:>8}"
_PANEL_PX = (320, 170)
_CAMERAS_ACROSS = 2


def spread_frames(source: Source, most: int) -> list[list[StoredFrame]]:
    """For each camera, up to `most`. A vehicle that stands still gives only one."""
    chosen = []
    for frames in source.frames:
        places = list({(each.frame.trigger.count, each.frame.shift_m): each for each in frames.values()}.values())
        chosen.append([places[index] for index in np.linspace(0, len(places) - 1, min(most, len(places)), dtype=int)])
    return chosen


def fit_cameras(source: Source, chosen: list[list[StoredFrame]], done: Callable[[], None]) -> dict[str, FlatFit]:
    fits = {}
    for camera, frames in zip(source.config.cameras, chosen, strict=True):
        small = [cells(image) for image in map(source.run.read, frames) if image is not None]
        fits[camera.name] = fit_flat(camera.name, camera, small)
        done()
    return fits


def calibrate_flat(source: Source, fits: dict[str, FlatFit]) -> Iterator[str]:
    """Writes the fall-offs and their picture, and yields the lines of the report."""
    # The gains bring every frame's middle to the cameras' common level.
    level = np.mean([fit.weights[0] for fit in fits.values()])
    cameras: dict[str, Table] = {}
    panels = []
    yield _LINE.format("Camera", "Frames", "Middle", "Darkest", "Residual", "Doubt")
    for name, fit in fits.items():
        cameras[name] = {"flat": np.append(fit.weights[0] - level, fit.weights[1:]).round(5).tolist()}
        middle = f"{np.exp(fit.weights[0]):.0f}"
        yield _LINE.format(name, fit.frames, middle, f"{fit.darkest:.0%}", f"{fit.miss:.1%}", f"{fit.doubt:.1%}")
        panels += [
            _panel(fit.light - level, f"{name}: as lit"),
            _panel(fit.misses, f"corrected: residual {fit.miss:.1%}"),
        ]
    across = 2 * _CAMERAS_ACROSS
    yield from source.write("flat", cameras, [panels[at : at + across] for at in range(0, len(panels), across)])


def _panel(light: Points, caption: str) -> pictures.Picture:
    grey = cv2.resize(cv2.convertScaleAbs(np.exp(light), alpha=180), _PANEL_PX, interpolation=cv2.INTER_LINEAR)
    return pictures.captioned(np.dstack([grey] * 3).astype(np.uint8), caption)
