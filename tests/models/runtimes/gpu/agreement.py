"""What it means for two scanners to see the same, given that they round differently."""

from contextlib import closing

import numpy as np

from models.boxes import areas, shared_areas
from models.marks import logit
from models.runtimes.gpu.exact import ExactRuntime
from models.scanning import PlainScanner

_CLEAR = 1.0  # in logits, above the threshold


def on_cpu(preset, images):
    """The CPU's path, less the INT8 kernels that give each processor its own answer."""
    with closing(PlainScanner(preset, ExactRuntime)) as scanner:
        return list(scanner.scan(images))


def assert_alike(preset, found, expected):
    """Each marks what the other clearly does, with much the same logit, and has the other's clear boxes."""
    for one, other in zip(found, expected, strict=True):
        for first, second in ((one, other), (other, one)):
            if preset.cracks:
                _assert_marked(first.marks, second.marks, logit(preset.decision.threshold))
            for box in first.boxes:
                if box.confidence > preset.context.manifest.class_thresholds[box.kind] + 0.03:
                    assert any(_overlap(box, each) > 0.9 for each in second.boxes if each.kind == box.kind)


def _assert_marked(marks, others, level):
    assert marks.shape == others.shape
    logits = np.full(others.shape, level, np.float32)
    logits[others.ys, others.xs] = others.logits
    there = logits[marks.ys, marks.xs]
    clear = marks.logits > level + _CLEAR
    assert np.count_nonzero(there[clear] == np.float32(level)) <= 0.01 * np.count_nonzero(clear)
    assert np.abs(there - marks.logits).sum() <= 0.3 * len(there)


def _overlap(one, other):
    first, second = (np.array(box.box_px, np.float32) for box in (one, other))
    shared = shared_areas(first, second)
    return shared / (areas(first) + areas(second) - shared)
