"""Finishes a result: fits its track, and puts the register and the gaps where that says.

`run`, `replay` and `relocate` all end here, which is why they agree. No model is run, and no frame is read.
"""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from pipeline.register.records import Defect, Observation, Revision
from pipeline.register.result import Result
from pipeline.register.summary import Summary
from pipeline.track.fitting import Fit, Seen
from pipeline.track.moving import moved
from pipeline.track.records import Corrections, Track
from pipeline.track.survey import Survey
from rig.events import Marker
from rig.run.account import Gap, gap_at
from rig.run.ledger import Triggers
from rig.run.reader import Run


def all_triggers(run: Run) -> Triggers:
    """From the log alone if that is whole, which spares reading every frame's header."""
    return run.log.triggers if run.log.is_whole else run.triggers()


def fit_run(run: Run, corrections: Corrections, seen: Seen) -> Fit | None:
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

    def merge_again(numbers: Iterable[int], survey: Survey) -> Iterable[Defect]:
        return result.draft(_revisions(result, numbers, survey, on_frame))

    applied = corrections or result.corrections()
    if (fit := fit_run(Run(result.run()), applied, result.landmarks())) is None:
        result.settle(Track(), [], summary, corrections)
        return summary
    survey, wheel = Survey(applied.manifest, fit.track()), Survey(result.for_merging(applied.manifest))
    gaps, poor = ([_placed(gap, survey) for gap in each] for each in (summary.gaps, summary.poorly_imaged))
    summary = replace(summary, gaps=gaps, poorly_imaged=poor, track=fit.report(survey))
    del fit
    if not result.has_merged(wheel.manifest):
        result.keep_merged(wheel.manifest, _revisions(result, None, wheel, on_frame))
    defects = moved(lambda: result.defects("merged"), wheel, survey, merge_again)
    result.settle(survey.track, defects, summary, corrections)
    return summary


def merge_by_wheel(result: Result) -> None:
    """The register of a result whose track can't be fitted."""
    for revision in _revisions(result, None, result.survey(), lambda: None):
        result.revise(revision)


def _revisions(
    result: Result, numbers: Iterable[int] | None, survey: Survey, on_frame: Callable[[], None]
) -> Iterator[Revision]:
    # SciPy is slow to import, and most runs end without merging anything again.
    from pipeline.register.merging import revisions

    def counted() -> Iterator[Observation]:
        for observation in result.observations(numbers):
            yield observation
            on_frame()

    return revisions(result, counted(), survey)


def _placed(gap: Gap, survey: Survey) -> Gap:
    places_m = survey.places_m[gap.first_trigger : gap.first_trigger + gap.frames].tolist()
    return gap_at(gap, places_m, survey.write) if places_m else gap
