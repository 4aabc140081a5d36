"""All that a report says, gathered once so that its files agree."""

from collections import Counter, defaultdict
from functools import cached_property
from importlib.metadata import version
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from pipeline.coverage.proof import Coverage, coverage
from pipeline.mosaic import Mosaic
from pipeline.register.records import Defect, Row
from pipeline.register.result import Result
from pipeline.register.summary import Summary
from pipeline.review.decisions import Review
from pipeline.track.survey import Survey
from rig.events import Marker, Trigger
from rig.run.reader import Run

UNGRADED = "Crack, not graded"

_MOST_FINDINGS = 4
_GRADE_COLOURS = ("#4c9f70", "#b5a300", "#f08c00")
_SEVERE_COLOURS = ("#e03131", "#d6249f")
_OTHER_COLOURS = {UNGRADED: "#495057", "Seepage": "#1c7ed6", "Spalling": "#7048e8"}


class Note(msgspec.Struct, frozen=True):
    """A marker or a note, as the crew typed it during the run."""

    at_m: float
    text: str


class Group(msgspec.Struct, frozen=True):
    """The defects that are counted and drawn together: cracks of one grade, or another kind."""

    name: str
    colour: str
    widths: str = ""
    severe: bool = False


class Dossier:
    """`defects` leaves out the `rejected` ones. Both are in order of chainage."""

    def __init__(self, result: Result) -> None:
        self.survey = survey = result.survey()
        self.coverage = coverage(result)
        self.summary = result.summary()
        review = Review(result)
        self.register = review.defects
        self.proposed_kinds = {each.row.id: each.row.kind for each in review.proposed}
        self.defects = [each for each in self.register if each.row.review != "rejected"]
        self.rejected = [each for each in self.register if each.row.review == "rejected"]
        self.groups = {group.name: group for group in _groups(survey)}
        self.severe = [each for each in self.defects if self.group(each.row).severe]
        self.notes = _notes(Run(result.run()), survey)
        self.mosaic = Mosaic(result)
        self.m_per_px = self.mosaic.m_per_px
        self.cautions = _cautions(survey, self.summary, self.coverage)

    def group(self, row: Row) -> Group:
        name = f"Crack, grade {row.grade}" if row.kind == "crack" else row.kind.capitalize()
        return self.groups.get(name) or self.groups[UNGRADED]

    @cached_property
    def worst_first(self) -> list[Defect]:
        """The severe cracks, and then the rest of each kind evenly mixed: the widest or the largest first."""
        kinds: defaultdict[str, list[Defect]] = defaultdict(list)
        for defect in sorted(
            self.defects, key=lambda each: (width_mm(each.row) or 0, each.row.length_mm or 0), reverse=True
        ):
            kinds["severe" if self.group(defect.row).severe else defect.row.kind].append(defect)
        severe = kinds.pop("severe", [])
        ranked = [(place / len(alike), defect) for alike in kinds.values() for place, defect in enumerate(alike)]
        return severe + [defect for _, defect in sorted(ranked, key=lambda pair: pair[0])]

    def counts(self) -> list[tuple[Group, int, int]]:
        """Each group, with how many defects it has and how many of those are confirmed."""
        counted = Counter((self.group(each.row).name, each.row.review == "confirmed") for each in self.defects)
        totals = [
            (each, counted[name, False] + counted[name, True], counted[name, True])
            for name, each in self.groups.items()
        ]
        return [each for each in totals if each[1] or each[0].name != UNGRADED]

    @property
    def stretch(self) -> str:
        return f"{self.survey.write(self.coverage.start_m)} to {self.survey.write(self.coverage.end_m)}"

    def facts(self) -> list[tuple[str, str]]:
        manifest, summary, shown = self.survey.manifest, self.summary, self.coverage
        error_m = summary.track.worst_error_m if summary else None
        frames = (
            summary
            and f"{summary.frames_analysed:,} analysed and {summary.frames_lost:,} lost, of {summary.frames_expected:,}"
        )
        return [
            ("Length", f"{shown.end_m - shown.start_m:,.1f} m, run towards {manifest.direction} chainage"),
            ("Imported" if manifest.origin == "imported" else "Recorded", f"{manifest.created:%Y-%m-%d %H:%M} UTC"),
            (
                "Chainage",
                f"within {error_m:.2f} m (90%), if the start and any markers are right"
                if error_m
                else "as given, and not checked",
            ),
            ("Run", manifest.id),
            ("Cameras", f"{len(manifest.config.cameras)}, at {self.m_per_px * 1000:.2f} mm a pixel"),
            ("Frames", frames or "not all analysed"),
            ("Analysis", f"tunnelrig {version('tunnelrig')}" + (f", model {summary.model}" if summary else "")),
            ("Grading", manifest.grades.source),
        ]


def width_mm(row: Row) -> float | None:
    """A gauged width overrules the pictures'."""
    return row.gauged_mm or row.width_mm


def _groups(survey: Survey) -> list[Group]:
    grades, groups = survey.manifest.grades, []
    breaks = [f"{each:g}" for each in grades.breaks_mm]
    widths = [f"{low} to under {high} mm" for low, high in pairwise(breaks)]
    widths = [f"under {breaks[0]} mm", *widths, f"{breaks[-1]} mm or more"] if breaks else ["any"]
    mild = sum(not grades.is_severe(name) for name in grades.names)
    for index, name in enumerate(grades.names):
        colour = _SEVERE_COLOURS[index > mild] if index >= mild else _GRADE_COLOURS[index * len(_GRADE_COLOURS) // mild]
        groups.append(Group(f"Crack, grade {name}", colour, widths[index], index >= mild))
    return [*reversed(groups), *(Group(name, colour) for name, colour in _OTHER_COLOURS.items())]


def _notes(run: Run, survey: Survey) -> list[Note]:
    """A press that fixes the place is a marker with no text. What is typed next has its time, and replaces it."""
    notes, last = dict[tuple[int, int, str], Note](), Trigger(0, 0, 0)
    for event in run.events:
        if isinstance(event, Trigger):
            last = event
        elif isinstance(event, Marker):
            notes.pop((event.count, event.time_ns, ""), None)
            note = Note(survey.metres(replace(last, count=event.count)), event.text or "(marked, with nothing typed)")
            notes[event.count, event.time_ns, event.text] = note
    return list(notes.values())


def _cautions(survey: Survey, summary: Summary | None, shown: Coverage) -> list[str]:
    """What the reader must know before trusting the register."""
    cautions = ["This run was simulated: its pictures and defects are synthetic."] * (
        survey.manifest.origin == "simulated"
    )
    cautions += summary.problems if summary else ["The analysis has not finished, so the register is incomplete."]
    findings = [each.text for each in summary.track.findings] if summary else []
    cautions += findings[:_MOST_FINDINGS]
    if more := len(findings[_MOST_FINDINGS:]):
        cautions.append(f"The result's summary.json has {more} more findings on chainage.")
    if shown.holes:
        cautions.append(
            f"{sum(hole.area_m2 for hole in shown.holes):,.1f} m² of lining was not imaged well. "
            "Defects there may be missing from the register."
        )
    return cautions + shown.remarks
