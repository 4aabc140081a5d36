"""Finishes a result: fits its track, and puts the register and the gaps where that says.

`run`, `replay` and `relocate` all end here, which is why they agree. No model is run, and no frame is read.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from pipeline.register.records import Defect, Observation
from pipeline.register.result import Result, Summary
from pipeline.track.fitting import Fit
from pipeline.track.landmarks import Landmarks
from pipeline.track.moving import moved
from pipeline.track.records import Corrections, Track
from pipeline.track.survey import Survey
from rig.events import Frame, Marker
from rig.run.account import Gap, gap_at
from rig.run.ledger import Triggers
from rig.run.reader import Run


def all_triggers(run: Run) -> Triggers:
    """From the log alone if that is whole, which spares reading every frame's header."""
    return run.log.triggers if run.log.is_whole else run.triggers()


def fit_run(run: Run, corrections: Corrections, seen: Sequence[tuple[Frame, Landmarks]]) -> Fit | None:
    """None if the run has no trigger."""
    triggers, typed = all_triggers(run), [event for event in run.log.notes if isinstance(event, Marker)]
    return Fit(corrections, triggers, typed, seen) if triggers else None


def settle(
    result: Result,
    summary: Summary,
    corrections: Corrections | None = None,
    on_frame: Callable[[], None] = lambda: None,
) -> Summary:
    """Stores it all at once, with any new `corrections`. `on_frame` is called for each frame that is merged again."""

    def merge(numbers: Sequence[int] | None, survey: Survey) -> list[Defect]:
        return _merged(result.observations(numbers), survey, on_frame)

    applied = corrections or result.corrections()
    if (fit := fit_run(Run(result.run()), applied, result.landmarks())) is None:
        result.settle(Track(), [], summary, corrections)
        return summary
    survey, wheel = Survey(applied.manifest, fit.track()), Survey(result.for_merging(applied.manifest))
    if (merged := result.merged(wheel.manifest)) is None:
        result.keep_merged(wheel.manifest, merged := merge(None, wheel))
    gaps, poor = ([_placed(gap, survey) for gap in each] for each in (summary.gaps, summary.poorly_imaged))
    summary = replace(summary, gaps=gaps, poorly_imaged=poor, track=fit.report(survey))
    result.settle(survey.track, moved(merged, wheel, survey, merge), summary, corrections)
    return summary


def _merged(observations: Iterable[Observation], survey: Survey, on_frame: Callable[[], None]) -> list[Defect]:
    # SciPy is slow to import, and most runs end without merging anything again.
    from pipeline.register.locating import Locator
    from pipeline.register.merging import Merger

    locator, merger = Locator(survey), Merger(survey.manifest)
    for observation in observations:
        merger.add(locator.locate(observation))
        on_frame()
    return merger.revise().defects


def _placed(gap: Gap, survey: Survey) -> Gap:
    places_m = survey.places_m[gap.first_trigger : gap.first_trigger + gap.frames].tolist()
    return gap_at(gap, places_m, survey.write) if places_m else gap
