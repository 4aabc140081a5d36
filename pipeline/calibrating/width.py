"""`calibrate width`: from a run or photos that show the crack card to each camera's gauge."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

from calibration.errors import InputError
from models.images import Grey, read_grey
from pipeline.calibrating import pictures
from pipeline.calibrating.source import Source
from pipeline.calibrating.width_card import WIDTHS_MM
from pipeline.calibrating.width_fit import Shot, UnfitError, fit_gauge, read_card
from pipeline.gauging.polylines import Values
from rig.calibration_file import Calibration, read_calibration, update_calibration

_LINE = "{:<12}{:>9}{:>10}{:>9}{:>13}{:>10}"
_PLOT_PX = (520, 420)
_PLOT_MM = 0.2


class Candidate(msgspec.Struct, frozen=True):
    """A picture that may show the card. Loose photos have no camera."""

    camera: str | None
    name: str
    read: Callable[[], Grey | None]


class Search(msgspec.Struct, frozen=True):
    """Each camera's shots of the card, and what was wrong with the pictures that showed it badly."""

    shots: dict[str | None, list[Shot]] = {}
    faults: list[str] = []


def frames_of(source: Source, cameras: Sequence[str]) -> list[Candidate]:
    names = [camera.name for camera in source.config.cameras]
    if unknown := [name for name in cameras if name not in names]:
        raise InputError(f"The run has no camera {unknown[0]!r}. Use one of {', '.join(names)}.")
    return [
        Candidate(name, f"{name} at trigger {number}", partial(source.run.read, stored))
        for name, frames in zip(names, source.frames, strict=True)
        if name in (cameras or names)
        for number, stored in frames.items()
    ]


def photos_of(paths: Sequence[Path]) -> list[Candidate]:
    return [Candidate(None, str(path), partial(read_grey, path)) for path in paths]


def search(candidates: list[Candidate], done: Callable[[], None]) -> Search:
    found = Search()
    for candidate in candidates:
        try:
            if (image := candidate.read()) is not None and (shot := read_card(image)):
                found.shots.setdefault(candidate.camera, []).append(shot)
        except UnfitError as error:
            found.faults.append(f"{candidate.name}: {error}.")
        done()
    if not found.shots:
        unseen = "No picture shows the card. Print it with --card, and photograph all of it, sharp and flat."
        raise InputError(found.faults[0] if found.faults else unseen)
    return found


def calibrate_width(found: Search, cameras: Sequence[str], out: Path) -> Iterator[str]:
    """Writes the gauges and their picture, and yields the lines of the report. Photos stand for all of `cameras`."""
    held = read_calibration(out).cameras if out.exists() else {}
    yield from (f"Left out {fault}" for fault in found.faults)
    yield _LINE.format("Camera", "Pictures", "Darkness", "Blur px", "Residual mm", "Worst mm")
    tables, panels = {}, []
    for camera, shots in found.shots.items():
        gauge = fit_gauge(shots)
        true_mm = np.concatenate([shot.width_mm for shot in shots])
        misses_mm = np.concatenate([shot.measured_mm(gauge) for shot in shots]) - true_mm
        residual, worst = f"{np.sqrt(np.mean(misses_mm**2)):.3f}", f"{np.abs(misses_mm).max():.3f}"
        name = camera or "photos"
        yield _LINE.format(name, len(shots), f"{gauge.darkness:.2f}", f"{gauge.blur_px:.2f}", residual, worst)
        measured = msgspec.structs.asdict(gauge)
        del measured["darkness_error"]
        for each in [camera] if camera else cameras:
            tables[each] = {"gauge": held.get(each, {}).get("gauge", {}) | measured}
        card = pictures.captioned(np.dstack([shots[0].card] * 3), f"{name}: the card, squared up")
        caption = f"measured less printed width, +-{_PLOT_MM} mm: residual {residual} mm"
        panels.append([card, pictures.captioned(_plot(true_mm, misses_mm), caption)])
    if missing := [name for name in cameras if name not in tables]:
        yield f"Not calibrated, as they didn't see the card well: {', '.join(missing)}. Photograph it with those too."
    update_calibration(out, Calibration(cameras=tables))
    pictures.save(path := out.with_suffix(f".width{pictures.SUFFIX}"), panels)
    yield f"Wrote {out} and {path}."


def _plot(true_mm: Values, misses_mm: Values) -> pictures.Picture:
    width, height = _PLOT_PX
    plot = pictures.blank(width, height)
    pictures.lines(plot, np.array([[(0, height / 2), (width, height / 2)]]), pictures.FAINT)
    xs = (np.arange(len(WIDTHS_MM)) + 0.5) * width / len(WIDTHS_MM)
    for x, width_mm in zip(xs, WIDTHS_MM, strict=True):
        pictures.write(plot, f"{width_mm:g}", x - 10, height - 8)
    ys = height / 2 * (1 - np.clip(misses_mm / _PLOT_MM, -0.98, 0.98))
    for x, y in zip(np.interp(true_mm, WIDTHS_MM, xs), ys, strict=True):
        cv2.circle(plot, (round(x), round(y)), 3, pictures.BLUE, -1, cv2.LINE_AA)
    return plot
