"""Turns decisions into a LabelMe set: a crop of each frame that shows a confirmed or rejected defect."""

import csv
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import msgspec
import numpy as np

from calibration.errors import InputError
from models.datasets.sources import INDEX
from pipeline.mosaic import Mosaic
from pipeline.register.records import Line
from pipeline.register.result import Result
from pipeline.review.anchoring import clipped, sightings
from pipeline.review.decisions import Review
from pipeline.review.matching import dotted, share_near
from pipeline.review.records import Decision, is_traced
from rig.devices import Pixels
from rig.events import Frame

_LINES = ("crack", "lookalike")
_SAME_LINE_PX, _DRAWN_SHARE = 4, 0.95
_MARGIN_PX = 96
_SMALLEST_PX = 384
_TRIGGERS_TOGETHER = 8  # overlapping frames must stay on one side of the split into train and val


class Exported(msgspec.Struct):
    """Counts of crops."""

    confirmed: int = 0
    rejected: int = 0
    left_out: int = 0

    def __str__(self) -> str:
        text = f"{self.confirmed} crops of confirmed defects and {self.rejected} of rejected ones"
        why = "their frames can't be read, or they show a crack that has only a box"
        return text + (f" ({self.left_out} are left out: {why})" if self.left_out else "")


class _Mark(msgspec.Struct, frozen=True):
    """`label` is None for a rejected box: with no shape, it is background."""

    label: str | None
    traced: bool
    lines: list[Line]
    decision: Decision | None = None


def export_labels(result: Result, out: Path, advance: Callable[[], None] = lambda: None) -> Exported:
    """`advance` is called for each of the frames that `marked_frames` gives."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} isn't empty, and labels are never overwritten. Choose another --out.")
    review, mosaic = Review(result), Mosaic(result)
    if not (frames := marked_frames(review)):
        raise InputError(f"No defect in {result.folder} is confirmed or rejected. Review some with `tunnelrig view`.")
    # Any crack that no decision draws would otherwise be learnt as background.
    for row, proposed in zip((each.row for each in review.defects), review.proposed, strict=True):
        if row.review is None or (row.review == "confirmed" and is_traced(row)):
            for each in sightings(proposed, result, mosaic.footprints, among=frames):
                if not (row.review and _is_drawn(each.lines, frames[_key(each.frame)])):
                    frames[_key(each.frame)].append(_Mark(row.kind, is_traced(row), each.lines))
    out.mkdir(parents=True, exist_ok=True)
    exported, run = Exported(), mosaic.footprints.survey.manifest.id[:8]
    with (out / INDEX).open("w", encoding="utf-8", newline="") as file:
        (index := csv.writer(file)).writerow(("stem", "source_photo"))
        for (trigger, camera), marks in sorted(frames.items()):
            image = mosaic.frames.read(camera, trigger)
            for number, mark in enumerate(marks, 1):
                if not (decision := mark.decision):
                    continue
                stem = f"{run}-{trigger:06}-{camera + 1:02}-{number:02}"
                if image is None or not _write_crop(out / stem, image, mark, marks):
                    exported.left_out += 1
                    continue
                index.writerow((stem, f"{run}-{decision.sightings[0].frame.trigger.number // _TRIGGERS_TOGETHER}"))
                exported.confirmed += decision.judgement.review == "confirmed"
                exported.rejected += decision.judgement.review == "rejected"
            advance()
    return exported


def marked_frames(review: Review) -> dict[tuple[int, int], list[_Mark]]:
    """By trigger and camera. A decision that fits no row now is included: it is what the latest model got wrong."""
    frames: defaultdict[tuple[int, int], list[_Mark]] = defaultdict(list)
    for decision in review.standing():
        said, traced = decision.judgement, is_traced(decision.row)
        label = (said.kind or decision.row.kind) if said.review == "confirmed" else "lookalike" if traced else None
        for each in decision.sightings if said.review else ():
            frames[_key(each.frame)].append(_Mark(label, traced and label in _LINES, each.lines, decision))
    return dict(frames)


def _is_drawn(lines: list[Line], marks: list[_Mark]) -> bool:
    drawn = [line for mark in marks if mark.decision and mark.label == "crack" for line in mark.lines]
    reach = _SAME_LINE_PX
    return bool(drawn) and share_near(dotted(lines, reach), dotted(drawn, reach), reach) >= _DRAWN_SHARE


def _key(frame: Frame) -> tuple[int, int]:
    return frame.trigger.number, frame.camera


def _write_crop(stem: Path, image: Pixels, subject: _Mark, marks: list[_Mark]) -> bool:
    points, limit = np.concatenate(subject.lines), np.array(image.shape[::-1])
    size = np.minimum(np.maximum(np.ptp(points, axis=0) + 2 * _MARGIN_PX, _SMALLEST_PX), limit).astype(int)
    corner = np.clip((points.min(axis=0) + points.max(axis=0) - size) / 2, 0, limit - size).astype(int)
    (left, top), (width, height) = corner.tolist(), size.tolist()
    shown = [
        (mark, part)
        for mark in marks
        if mark.label
        for line in mark.lines
        for part in clipped(np.subtract(line, corner), (width, height), mark.traced)
    ]
    if any(mark.label == "crack" and not mark.traced for mark, _ in shown):
        return False
    shapes = [
        {
            "label": mark.label,
            # LabelMe measures from the corner of the first pixel, and we from its middle.
            "points": np.add(part if mark.traced else [part[0], part[2]], 0.5).round(1).tolist(),
            "group_id": None,
            "description": "model-labelled, " + ("checked in review" if mark.decision else "not reviewed"),
            "shape_type": "linestrip" if mark.traced else "rectangle",
            "flags": {},
        }
        for mark, part in shown
    ]
    picture = stem.with_suffix(".png")
    picture.write_bytes(cv2.imencode(".png", image[top : top + height, left : left + width])[1].tobytes())
    about = {"imagePath": picture.name, "imageData": None, "imageHeight": height, "imageWidth": width}
    saved = {"version": "5.5.0", "flags": {}, "shapes": shapes} | about
    stem.with_suffix(".json").write_bytes(msgspec.json.encode(saved))
    return True
