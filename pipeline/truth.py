"""A simulated run's truth, and how a register compares with it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from calibration.tunnel import Points
from pipeline.accuracy import Accuracy, accuracy
from pipeline.register.files import write_lines, write_rows
from pipeline.register.measuring import measure, measure_area, spans
from pipeline.register.patch import resample
from pipeline.register.records import Defect, Kind, Row
from rig.events import Trigger
from rig.run.manifest import Manifest

WIDE_MM = 0.3
_ON_CRACK_M = 0.010
_SPACING_M = 0.002
_FOUND_SHARE = 0.5  # of a true crack's length that rows must lie on
_TRUE_SHARE = 0.5  # of a row's length that must lie on true cracks
_SHORTEST_TRUE_M = 0.1  # less than this is the tip of a defect that lies outside the run


class Drawn(msgspec.Struct, frozen=True):
    """A defect as the renderer drew it, facing increasing chainage, with `along` zero at the start of the run."""

    kind: Kind
    paths: Sequence[Points]
    widths_mm: Sequence[NDArray[np.float64]]


class Comparison(msgspec.Struct, frozen=True):
    """`rows` gives, for each true defect that was found, the rows that lie on it."""

    truth: list[Defect]
    rows: dict[str, list[str]]
    false_rows: list[Defect]
    register: dict[str, Row]

    def of_kind(self, kind: Kind) -> list[Defect]:
        return [defect for defect in self.truth if defect.row.kind == kind]

    def as_one_row(self, defect: Defect) -> bool:
        """Whether it has one row, and that row is no other defect's."""
        rows = self.rows.get(defect.row.id, [])
        return len(rows) == 1 and sum(rows[0] in others for others in self.rows.values()) == 1

    def rows_per_crack(self) -> list[int]:
        """For each true crack that was found."""
        return [len(self.rows[crack.row.id]) for crack in self.of_kind("crack") if crack.row.id in self.rows]

    def paired_cracks(self) -> list[tuple[Row, Row]]:
        """The true row and the register's, for each crack that is one row."""
        single = filter(self.as_one_row, self.of_kind("crack"))
        return [(crack.row, self.register[self.rows[crack.row.id][0]]) for crack in single]

    def accuracy(self) -> Accuracy | None:
        return accuracy(self.paired_cracks())


def imaged_truth(drawn: Iterable[Drawn], manifest: Manifest, triggers: Sequence[Trigger]) -> list[Defect]:
    """The parts of the defects that some frame shows. Parts behind a fitting count."""
    is_imaged = _coverage(manifest, triggers)
    truth: list[Defect] = []
    for defect in drawn:
        lines = []
        widths: list[float] = []
        for index, path in enumerate(defect.paths):
            inside = is_imaged(path)
            lines += [np.add(path[span], (manifest.start.metres, 0)) for span in spans(inside)]
            widths += defect.widths_mm[index][inside].tolist() if defect.kind == "crack" else []
        if lines:
            name = f"T{len(truth) + 1}"
            if widths:
                sizes = {
                    "width_mm": round(float(np.median(widths)), 2),
                    "width_max_mm": round(max(widths), 2),
                }
                true = measure(name, defect.kind, lines, None, manifest)
                true = Defect(msgspec.structs.replace(true.row, **sizes), true.lines)
            else:
                true = measure_area(name, defect.kind, np.concatenate(lines), None, manifest)
            truth.append(true)
    return sorted(truth, key=lambda defect: defect.row.chainage_start_m)


def write_truth(run: Path, truth: list[Defect]) -> None:
    write_rows(run / "truth.csv", filter(_is_substantial, truth))
    write_lines(run / "truth-centrelines.json", filter(_is_substantial, truth))


def compare(register: Iterable[Defect], truth: list[Defect]) -> Comparison:
    found = list(register)
    rows, genuine = _match_cracks(*([each for each in side if each.row.kind == "crack"] for side in (found, truth)))
    for true in (each for each in truth if each.row.kind != "crack"):
        if over := [each.row.id for each in found if _overlap(each.row, true.row)]:
            rows[true.row.id] = over
            genuine.update(over)
    false_rows = [each for each in found if each.row.id not in genuine]
    return Comparison(list(filter(_is_substantial, truth)), rows, false_rows, {each.row.id: each.row for each in found})


def _match_cracks(found: list[Defect], cracks: list[Defect]) -> tuple[dict[str, list[str]], set[str]]:
    """The rows on each true crack that counts as found, and all of the rows that lie on a true crack."""
    points = [_samples(crack) for crack in cracks]
    owners = np.repeat(np.arange(len(cracks)), np.array([len(each) for each in points], int))
    tree = KDTree(np.concatenate([np.empty((0, 2)), *points]))
    covered = np.zeros(len(owners), bool)
    rows: list[list[str]] = [[] for _ in cracks]
    for defect in found:
        near = tree.query_ball_point(_samples(defect), _ON_CRACK_M)
        if np.mean([bool(hits) for hits in near]) >= _TRUE_SHARE:
            hit = np.unique(np.concatenate(list(near))).astype(int)
            covered[hit] = True
            for owner in np.unique(owners[hit]):
                rows[owner].append(defect.row.id)
    share = np.bincount(owners, covered, len(cracks)) / np.bincount(owners, minlength=len(cracks))
    by_crack = {crack.row.id: rows[i] for i, crack in enumerate(cracks) if share[i] >= _FOUND_SHARE}
    return by_crack, {name for names in rows for name in names}


def _overlap(a: Row, b: Row) -> bool:
    along = max(a.chainage_start_m, b.chainage_start_m) < min(a.chainage_end_m, b.chainage_end_m)
    return a.kind == b.kind and along and max(a.round_start_m, b.round_start_m) < min(a.round_end_m, b.round_end_m)


def _is_substantial(defect: Defect) -> bool:
    return (defect.row.length_mm or 0) >= _SHORTEST_TRUE_M * 1000


def _samples(defect: Defect) -> Points:
    return np.concatenate([resample(line, _SPACING_M) for line in defect.lines])


def _coverage(manifest: Manifest, triggers: Sequence[Trigger]) -> Callable[[Points], NDArray[np.bool_]]:
    config = manifest.config
    views = [config.view(index, manifest.sign) for index in range(len(config.cameras))]
    stops_m = np.array([trigger.count for trigger in triggers]) * config.wheel.m_per_count

    def is_imaged(points: Points) -> NDArray[np.bool_]:
        points = points * manifest.sign  # as the vehicle sees them
        inside = np.zeros(len(points), bool)
        reach_m = config.tunnel.diameter_m
        near = stops_m[(stops_m > points[:, 0].min() - reach_m) & (stops_m < points[:, 0].max() + reach_m)]
        for view in views:
            pixels = view.to_pixels(points - np.column_stack([near, 0 * near])[:, None])
            size = np.array([view.optics.width, view.optics.height])
            inside |= ((pixels >= -0.5) & (pixels <= size - 0.5)).all(axis=2).any(axis=0)
        return inside

    return is_imaged
