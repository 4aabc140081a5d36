"""From the network's logits to whole cracks."""

from collections import Counter, defaultdict
from itertools import chain, pairwise

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.images import Grey
from models.manifest import Decision
from models.marks import Marks
from models.skeleton import Skeleton

_LEAST_PX = 10
_SPUR_PX = 10  # a shorter side branch is a bump in the mask's outline
_TOLERANCE_PX = 1.0  # straightens the pixel staircase, which would add up to 8% to a length
_NOTCH = (np.hypot(*np.mgrid[-2:3, -2:3]) < 2.5).astype(np.uint8)


class Crack(msgspec.Struct, frozen=True):
    """One connected crack in one image. Each path is a polyline of (x, y) pixels; paths meet at forks."""

    paths: list[list[tuple[int, int]]]
    confidence: float


class Candidates:
    """The centrelines of the marks that could pass for cracks, as one array of points.

    Each path is a run of `lengths` points, and each candidate is a run of `arms` paths.
    """

    def __init__(self, marks: Marks, least_px: float = _LEAST_PX) -> None:
        skeleton = Skeleton(marks.ys, marks.xs, marks.shape)
        connected = _connected(list(skeleton.paths()))
        groups = [_without_spurs(paths) for paths in connected if sum(map(len, paths)) >= least_px]
        chosen = np.fromiter(chain.from_iterable(chain.from_iterable(groups)), np.intp)
        xs, ys = skeleton.xs[chosen], skeleton.ys[chosen]
        self.points = np.column_stack([xs, ys]).astype(np.int32)
        self.logits = marks.logits_at(ys, xs)
        self.lengths = [len(path) for paths in groups for path in paths]
        self.arms = [len(paths) for paths in groups]


def least_px(decision: Decision) -> float:
    """No shorter candidate can be a crack, however sure each of its points."""
    return max(_LEAST_PX, decision.evidence_px / (1 - decision.doubt))


def trace(candidates: Candidates, logits: NDArray[np.float32], decision: Decision) -> list[Crack]:
    """Those candidates that are cracks, by a logit for each of their points."""
    probability = 0.5 + 0.5 * np.tanh(logits / 2)
    path_bounds, arm_bounds = (np.cumsum([0, *counts]) for counts in (candidates.lengths, candidates.arms))
    cracks = []
    for first, last in pairwise(arm_bounds):
        along = probability[path_bounds[first] : path_bounds[last]]
        if np.maximum(along - decision.doubt, 0).sum() >= decision.evidence_px:
            lines = [_simplified(candidates.points[a:b]) for a, b in pairwise(path_bounds[first : last + 1])]
            cracks.append(Crack(lines, round(float(along.mean()), 3)))
    return cracks


def draw_mask(marks: Marks, cracks: list[Crack]) -> Grey:
    """255 on the full width of those cracks, and 0 elsewhere.

    The notches and pinholes that a network's cells leave are filled, as each would give the mask a false branch.
    """
    mask = np.zeros(marks.shape, np.uint8)
    ys, xs = marks.ys, marks.xs
    mask[ys, xs] = 1
    for crack in cracks:
        cv2.floodFill(mask, None, crack.paths[0][0], (255,), flags=8)
    mask[ys, xs] = np.where(mask[ys, xs] == 255, 255, 0)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _NOTCH), np.uint8)


def _connected(paths: list[list[int]]) -> list[list[list[int]]]:
    parents: dict[int, int] = {}

    def root(node: int) -> int:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = node = parents[parent]
        return node

    for path in paths:
        parents[root(path[0])] = root(path[-1])
    groups = defaultdict(list)
    for path in paths:
        groups[root(path[0])].append(path)
    return list(groups.values())


def _without_spurs(paths: list[list[int]]) -> list[list[int]]:
    """Drops short dead ends while their fork keeps two other arms, and joins what is left end to end."""
    if len(paths) == 1 and paths[0][0] != paths[0][-1]:
        return paths
    arms = Counter(end for path in paths for end in (path[0], path[-1]))
    kept = []
    for path in sorted(paths, key=len):
        fewer, more = sorted((arms[path[0]], arms[path[-1]]))
        if len(path) < _SPUR_PX and fewer == 1 and more > 2:
            arms.subtract((path[0], path[-1]))
        else:
            kept.append(path)
    loose: dict[int, list[int]] = {}  # by an end that exactly one other path shares
    joined = []
    for path in kept:
        for _ in range(2):
            if (other := loose.pop(path[0], None)) is not None:
                head = other if other[-1] == path[0] else other[::-1]
                loose.pop(head[0], None)
                path = head + path[1:]
                other.clear()
            path = path[::-1]
        loose.update({end: path for end in (path[0], path[-1]) if arms[end] == 2})
        joined.append(path)
    return [path for path in joined if path]


def _simplified(points: NDArray[np.int32]) -> list[tuple[int, int]]:
    # OpenCV treats a line that ends where it began as a polygon, and may drop those ends.
    line = cv2.approxPolyDP(points[:-1], _TOLERANCE_PX, closed=False)[:, 0].tolist()
    line[max(1, len(line) - 1) :] = [points[-1].tolist()]
    return [(x, y) for x, y in line]
