"""The proof of coverage: lining counts as good if any good frame shows it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import msgspec
import numpy as np

from pipeline.coverage.shots import NOT_ANALYSED, Fate, Shots, shots
from pipeline.coverage.stretches import Edges, divide, union
from pipeline.register.result import Result
from pipeline.track.survey import Survey

TOO_FAR_APART = "frames too far apart"
NO_OVERLAP = "cameras don't overlap"

_ROUNDING_MM = 2  # images that are listed edge to edge may seem to be this far apart
_MOST_LANES = 256
_ONE_RERUN_M = 20.0  # rolling on to the next hole is quicker than stopping for it
_REMARKS = {
    NOT_ANALYSED: "{:.1f} m² is recorded but not analysed. It needs no re-run: let analysis finish, or replay the run.",
    NO_OVERLAP: "{:.1f} m² lies between cameras that don't overlap. A re-run won't show it: aim the cameras again.",
}


class Hole(msgspec.Struct, frozen=True, gc=False):
    """A rectangle of the lining that no good frame shows. `camera` is empty if none looks there."""

    state: Literal["missed", "poor"]
    camera: str
    cause: str
    start_m: float
    end_m: float
    round_start_m: float
    round_end_m: float

    @property
    def area_m2(self) -> float:
        return (self.end_m - self.start_m) * (self.round_end_m - self.round_start_m)


class Rerun(msgspec.Struct, frozen=True):
    """A stretch to run again, and why, in words for the crew."""

    chainage_start: str
    chainage_end: str
    start_m: float
    end_m: float
    reasons: list[str]


class Coverage(msgspec.Struct, frozen=True):
    """The bounds are those of the lining that the run should have shown. The three shares of it add up to 1.

    Holes don't overlap. `remarks` are sentences on what running again would not mend.
    """

    start_m: float
    end_m: float
    round_start_m: float
    round_end_m: float
    good_share: float
    poor_share: float
    missed_share: float
    holes: list[Hole]
    reruns: list[Rerun]
    remarks: list[str] = []

    @property
    def area_m2(self) -> float:
        return (self.end_m - self.start_m) * (self.round_end_m - self.round_start_m)


def coverage(result: Result) -> Coverage:
    survey = result.survey()
    taken, names = shots(result, survey), [camera.name for camera in survey.manifest.config.cameras]
    if not len(taken.boxes):
        at_m = survey.manifest.start.metres
        return Coverage(at_m, at_m, 0, 0, 0, 0, 1, [], [], ["No frame has been taken."])
    boxes = _in_mm(taken)
    camera_of = np.array([fate.camera for fate in taken.fates])[taken.fate_of]
    by_camera = [boxes[camera_of == camera] for camera in range(len(names))]
    firsts, lasts = np.array([(each[:, 0].min(), each[:, 1].max()) for each in by_camera]).T
    # Cameras that are mounted one behind another never all see the two ends, and no re-run changes that.
    whole = np.array([firsts.max(), lasts.min()] if firsts.max() < lasts.min() else [firsts.min(), lasts.max()])
    holes = sorted(_holes(taken, boxes, whole, names), key=lambda hole: (hole.start_m, hole.round_start_m))
    start_m, end_m, left_m, right_m = (np.r_[whole, boxes[:, 2].min(), boxes[:, 3].max()] / 1000).tolist()
    area_m2 = max((end_m - start_m) * (right_m - left_m), 1e-9)
    poor, missed = (sum(h.area_m2 for h in holes if h.state == state) / area_m2 for state in ("poor", "missed"))
    remarks = [
        text.format(area)
        for cause, text in _REMARKS.items()
        if (area := sum(h.area_m2 for h in holes if h.cause == cause))
    ]
    if taken.uncertain:
        remarks.append(f"{taken.uncertain} frames could belong to a neighbouring trigger, and lie one frame away.")
    reruns = list(_reruns([hole for hole in holes if hole.cause not in _REMARKS], survey, names))
    return Coverage(start_m, end_m, left_m, right_m, max(0, 1 - poor - missed), poor, missed, holes, reruns, remarks)


def _in_mm(taken: Shots) -> Edges:
    boxes: Edges = (taken.boxes * 1000).round().astype(np.int64)
    if len(np.unique(boxes[:, 2:])) > _MOST_LANES:  # imported images, each with an offset of its own
        step = -(-np.ptp(boxes[:, 2:]) // _MOST_LANES)
        boxes[:, 2:] = (boxes[:, 2:] + step // 2) // step * step
    return boxes


def _holes(taken: Shots, boxes: Edges, whole: Edges, names: list[str]) -> Iterator[Hole]:
    """The frames' sides cut the lining into lanes. A hole goes on into the next lane if it is the same there."""
    sides: defaultdict[tuple[Fate, int, int], list[list[int]]] = defaultdict(list)
    for left, right in pairwise(np.unique(boxes[:, 2:]).tolist()):
        inside = (boxes[:, 2] <= left) & (boxes[:, 3] >= right)
        for fate, edges in _lane(boxes[inside], taken.fate_of[inside], taken.fates, whole):
            for start, end in edges.reshape(-1, 2).tolist():
                spans = sides[fate, start, end]
                if spans and spans[-1][1] == left:
                    spans[-1][1] = right
                else:
                    spans.append([left, right])
    for (fate, start, end), spans in sides.items():
        state: Literal["missed", "poor"] = "poor" if fate.state == "poor" else "missed"
        name = names[fate.camera] if fate.camera >= 0 else ""
        for left, right in spans:
            if min(end - start, right - left) > _ROUNDING_MM:
                yield Hole(state, name, fate.cause, start / 1000, end / 1000, left / 1000, right / 1000)


def _lane(boxes: Edges, fate_of: Edges, fates: list[Fate], whole: Edges) -> Iterator[tuple[Fate, Edges]]:
    """Each part that no good frame shows, under the most hopeful fate of any frame there."""
    present = np.flatnonzero(np.bincount(fate_of)).tolist()
    rest = whole
    for index in sorted(present, key=lambda index: _despair(fates[index])):
        starts, ends = boxes[fate_of == index, :2].T
        within, rest = divide(rest, union(starts, ends, _ROUNDING_MM))
        if fates[index].state != "good":
            yield fates[index], within
    yield Fate("missed", fates[present[0]].camera, TOO_FAR_APART) if present else Fate("missed", -1, NO_OVERLAP), rest


def _despair(fate: Fate) -> int:
    return 0 if fate.state == "good" else 1 if fate.cause == NOT_ANALYSED else 2 if fate.state == "poor" else 3


def _reruns(holes: list[Hole], survey: Survey, names: list[str]) -> Iterator[Rerun]:
    groups: list[list[Hole]] = []
    reached_m = -np.inf
    for hole in holes:
        if hole.start_m > reached_m + _ONE_RERUN_M:
            groups.append([])
        groups[-1].append(hole)
        reached_m = max(reached_m, hole.end_m)
    for group in groups:
        cameras: defaultdict[str, set[str]] = defaultdict(set)
        for hole in group:
            cameras[f"{'poorly imaged' if hole.state == 'poor' else 'missed'}: {hole.cause}"].add(hole.camera)
        reasons = [
            f"{'All cameras' if len(hit) == len(names) > 1 else ', '.join(sorted(hit, key=names.index))} {what}"
            for what, hit in cameras.items()
        ]
        start_m, end_m = group[0].start_m, max(hole.end_m for hole in group)
        yield Rerun(survey.write(start_m), survey.write(end_m), start_m, end_m, reasons)
