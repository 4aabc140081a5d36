"""How well a detector's boxes match the labels, and the thresholds that serve best."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from models.boxes import DEFAULT_THRESHOLD, BoxFinder, Corners, areas, shared_areas, threshold_for
from models.datasets.names import CLASSES, Kind
from models.training.boxes.albums import Album, Picture

LEAST_CONFIDENCE = 0.02
_THRESHOLDS = np.arange(10, 91, 2) / 100
_ON_LABEL_SHARE = 0.5
_COVERED_SHARE = 0.25


class Outcome(msgspec.Struct, frozen=True):
    """For one class in one image."""

    labels: Corners
    boxes: Corners
    confidences: NDArray[np.float64]

    def found_at(self) -> NDArray[np.float64]:
        """For each label, the confidence of the surest box that lies on it and covers a quarter of it or more."""
        shared = shared_areas(self.labels[:, None], self.boxes)
        covering = shared >= _COVERED_SHARE * np.maximum(areas(self.labels)[:, None], areas(self.boxes))
        return np.asarray((covering * self.confidences).max(axis=1, initial=0), np.float64)

    def strays_at(self) -> NDArray[np.float64]:
        """The confidences of the boxes that are on no label. Each would be a false row in the register."""
        shared = shared_areas(self.labels[:, None], self.boxes)
        on_label = shared >= _ON_LABEL_SHARE * np.minimum(areas(self.labels)[:, None], areas(self.boxes))
        return self.confidences[~on_label.any(axis=0)]

    def errors(self, threshold: float) -> int:
        return int(np.sum(self.found_at() < threshold) + np.sum(self.strays_at() >= threshold))


Outcomes = Mapping[Kind, Sequence[Outcome]]


def try_out(
    finder: BoxFinder, album: Album, on_picture: Callable[[Picture, Mapping[Kind, Outcome]], None] = lambda *_: None
) -> Outcomes:
    """Only the classes that the set labels can be judged on it."""
    outcomes: dict[Kind, list[Outcome]] = {kind: [] for kind in CLASSES if kind in album.labelled}
    for picture in album.pictures:
        found = finder.boxes(picture.image, LEAST_CONFIDENCE)
        for kind, each in outcomes.items():
            labels = _corners([thing.box_px for thing in picture.things if thing.kind == kind])
            boxes = [box for box in found if box.kind == kind]
            confidences = np.array([box.confidence for box in boxes])
            each.append(Outcome(labels, _corners([box.box_px for box in boxes]), confidences))
        on_picture(picture, {kind: each[-1] for kind, each in outcomes.items()})
    return outcomes


def summarise(outcomes: Outcomes, thresholds: Mapping[str, float]) -> dict[str, float]:
    """For each class: AP50, and at its threshold the share of labels found and the number of stray boxes."""
    scores = ap50_by_class(outcomes)
    for kind, each in outcomes.items():
        found, strays = _pooled(each)
        threshold = threshold_for(kind, thresholds)
        if len(found):
            scores[f"{kind}_found"] = round(float(np.mean(found >= threshold)), 3)
        scores[f"{kind}_strays"] = int(np.sum(strays >= threshold))
    return scores


def best_threshold(outcomes: Sequence[Outcome], stray_cost: float) -> float:
    """Of equally good thresholds, the middle one."""
    found, strays = _pooled(outcomes)
    if not len(found):
        return DEFAULT_THRESHOLD
    worth = np.array([np.sum(found >= each) - stray_cost * np.sum(strays >= each) for each in _THRESHOLDS])
    best = _THRESHOLDS[worth == worth.max()]
    return float(best[len(best) // 2])


def ap50_by_class(outcomes: Outcomes) -> dict[str, float]:
    present = {kind: images for kind, images in outcomes.items() if any(len(each.labels) for each in images)}
    return {f"{kind}_ap50": round(ap50(images), 3) for kind, images in present.items()}


def ap50(outcomes: Sequence[Outcome]) -> float:
    """COCO's average precision at an IoU of 0.5."""
    labels = [(image, box, 1.0) for image, each in enumerate(outcomes) for box in each.labels]
    boxes = [
        (image, box, float(confidence))
        for image, each in enumerate(outcomes)
        for box, confidence in zip(each.boxes, each.confidences, strict=True)
    ]
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_coco(labels, len(outcomes)), _coco(boxes, len(outcomes)), "bbox")
        settings = evaluation.params
        settings.iouThrs, settings.areaRng, settings.maxDets = np.array([0.5]), settings.areaRng[:1], [100]
        evaluation.evaluate()
        evaluation.accumulate()
    return float(evaluation.eval["precision"].mean())


def _coco(boxes: Sequence[tuple[int, Corners, float]], images: int) -> COCO:
    dataset: Any = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": 1}],
        "annotations": [
            {"id": number, "image_id": image, "category_id": 1, "iscrowd": 0, "score": confidence}
            | {"bbox": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()], "area": float(areas(box))}
            for number, (image, box, confidence) in enumerate(boxes, 1)
        ],
    }
    coco = COCO()
    coco.dataset = dataset
    coco.createIndex()
    return coco


def _pooled(outcomes: Sequence[Outcome]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    found = np.concatenate([np.empty(0), *(each.found_at() for each in outcomes)])
    return found, np.concatenate([np.empty(0), *(each.strays_at() for each in outcomes)])


def _corners(boxes: Sequence[tuple[int, int, int, int]]) -> Corners:
    return np.array(boxes, np.float32).reshape(-1, 4)
