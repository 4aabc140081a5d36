"""Corrects a result, and says what that did and what the track's fit found."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import numpy as np

from calibration.errors import InputError
from pipeline.cli import placing
from pipeline.cli.progress import showing
from pipeline.register.files import write_all
from pipeline.register.result import Result
from pipeline.track.correcting import corrected
from pipeline.track.marker_list import MarkerList
from pipeline.track.records import Corrections, TrackReport
from pipeline.track.settling import settle
from pipeline.track.survey import Survey
from rig.events import Marker
from rig.run.reader import Run

_MARKERS_SHOWN = 20
_ROW = "{:<22}{:>20}{:>11}{:>11}{:>10}  {}"


def relocate_result(folder: Path, run: Path | None, given: dict[str, Any]) -> None:
    with closing(Result.open(folder, run)) as result:
        if (summary := result.summary()) is None:
            raise InputError(
                f"{folder} is still being analysed, or that was cut short. Wait, or replay the run into it."
            )
        before, merged = result.survey(), 0

        def count() -> None:
            nonlocal merged
            merged += 1

        corrections = _corrections(result, before, given)
        with showing(lambda: f"Merged {merged} frames again" if merged else "Fitting the track"):
            summary = settle(result, summary, corrections, count)
            write_all(result)
        lines = list(_said(before, result.survey(), summary.track))
        click.echo("\n".join([*lines, f"Rows in {folder / 'register.csv'}: {result.row_count()}"]))
    if (folder / "report").exists():
        click.echo(f"{folder / 'report'} is from before. Make it again with `tunnelrig report`.")


def _corrections(result: Result, shown: Survey, given: dict[str, Any]) -> Corrections:
    run, held = Run(result.run()), result.corrections()
    base = Corrections(run.manifest) if given["reset"] else held
    manifest = corrected(base.manifest, given)
    if not given["markers"]:
        return Corrections(manifest, base.markers)
    typed = {event.text for event in run.log.notes if isinstance(event, Marker)}
    listed = MarkerList(run.manifest, shown, held.markers, typed).read(given["markers"], manifest.start.notation)
    return Corrections(manifest, listed)


def _said(before: Survey, after: Survey, report: TrackReport) -> Iterator[str]:
    yield placing.echo(after.manifest)
    if not len(after.places_m):
        return
    checked = f"{report.steps_checked} of {report.steps} steps"
    yield f"The images check the wheel on {checked}, and show {report.joints_seen} ring joints."
    if report.markers:
        yield "\nMetres past the surveyed chainage:"
        yield _ROW.format("Marker", "Surveyed", "By wheel", "By others", "Residual", "").rstrip()
    for fit in report.markers[:_MARKERS_SHOWN]:
        misses = ("" if each is None else f"{each:+.3f}" for each in (fit.by_wheel_m, fit.by_others_m, fit.residual_m))
        yield _ROW.format(fit.name, fit.chainage, *misses, "" if fit.used else "not used").rstrip()
    if report.markers:
        yield f"{len(more)} more are in summary.json.\n" if (more := report.markers[_MARKERS_SHOWN:]) else ""
    if report.fitted_wheel_mm:
        yield f"That fits a wheel of {report.fitted_wheel_mm:.2f} mm."
    yield from (finding.text for finding in report.findings)
    within = "" if report.worst_error_m is None else f", and is known to {report.worst_error_m:.3f} m or better (90%)"
    yield f"The run is from {after.write(after.places_m[0])} to {after.write(after.places_m[-1])}{within}."
    if len(before.places_m) == len(after.places_m):
        yield f"Frames moved along the track by up to {np.abs(after.places_m - before.places_m).max():.3f} m."
