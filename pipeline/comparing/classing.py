"""Gives each physical defect its class, and says why."""

import math
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.comparing.looking import lacking_share, looks_the_same
from pipeline.comparing.pairing import Pairing, Placed
from pipeline.comparing.shapes import STEP_M
from pipeline.coverage.proof import Coverage, Hole
from pipeline.handover.dossier import Dossier, width_mm

Class = Literal["new", "grown", "unchanged", "not found", "not imaged"]

_SEEN = 0.5
_SEEN_TO_BE_GONE = 0.9
_LONGER_M = 0.05
_LONGER_SHARE = 0.25  # with no pictures to confirm it
_LARGER_SHARE = 0.5
_SAME_STRETCH = 0.6
_WIDER_MM = 0.05
_GAUGE_ERROR_MM = 0.05
_UNKNOWN_ERROR_SHARE = 0.25


class Verdict(msgspec.Struct, frozen=True):
    change: Class
    reason: str = ""


class Side:
    """One survey, with the lining that it imaged well."""

    def __init__(self, name: str, dossier: Dossier) -> None:
        self.name, self.dossier, self.mosaic = name, dossier, dossier.mosaic
        self.turn_m = self.mosaic.footprints.turn_m or math.inf
        parts: list[Coverage | Hole] = [dossier.coverage, *dossier.coverage.holes]
        boxes = np.array([[(each.start_m, each.round_start_m), (each.end_m, each.round_end_m)] for each in parts])
        self._band, self._holes = boxes[0], boxes[1:]

    def shows(self, points: Points) -> NDArray[np.bool_]:
        points = points.copy()
        points[:, 1] = self._band[0, 1] + (points[:, 1] - self._band[0, 1]) % self.turn_m  # a ring has no edge
        holes = self._holes[(self._holes[:, 0, 0] < points[:, 0].max()) & (self._holes[:, 1, 0] > points[:, 0].min())]
        boxes = np.concatenate([self._band[None], holes])[:, :, None]
        inside = np.asarray(((points >= boxes[:, 0]) & (points <= boxes[:, 1])).all(axis=-1))
        return np.asarray(inside[0] & ~inside[1:].any(axis=0))


class _Sighting:
    """One survey's rows for a defect, held against the other survey's."""

    def __init__(self, rows: list[Placed], others: list[Placed], own: Side, other: Side) -> None:
        self.rows, self._own, self._other = rows, own, other
        self._unshared: list[tuple[Placed, Points]] = []
        self.size = self.seen = self.extra = 0.0  # in metres for a traced crack, and otherwise in square metres
        for row in rows:
            shape, there = row.shape, row.shape.points + row.shift_m
            each = STEP_M if shape.traced else max(float(shape.size.prod()), 1e-9) / len(there)
            seen = other.shows(there)
            extra = seen & ~np.any([np.zeros_like(seen), *(twin.shape.holds(there) for twin in others)], axis=0)
            self.size += each * len(there)
            self.seen += each * int(seen.sum())
            self.extra += each * int(extra.sum())
            self._unshared += [(row, shape.points[extra])] * bool(extra.any())

    def lacking_share(self) -> float | None:
        """How much of what only this survey's rows have is missing from the other's pictures too."""
        shares, weights = [], []
        for row, points in self._unshared:
            if row.shape.traced:
                share = lacking_share(points, row.shift_m, self._own.mosaic, self._other.mosaic)
            else:
                same = looks_the_same(row.shape, row.shift_m, self._own.mosaic, self._other.mosaic)
                share = None if same is None else float(not same)
            if share is not None:
                shares.append(share)
                weights.append(len(points))
        return float(np.average(shares, weights=weights)) if shares else None

    def width(self) -> tuple[float, float] | None:
        """Its width and that width's error, over all of its rows."""
        known, lengths = [], []
        for row in (each.shape.row for each in self.rows):
            if width := width_mm(row):
                spread = (row.width_high_mm or 0) - (row.width_low_mm or 0)
                known.append((width, _GAUGE_ERROR_MM if row.gauged_mm else spread / 2 or _UNKNOWN_ERROR_SHARE * width))
                lengths.append(row.length_mm or 1)
        return tuple(np.average(known, axis=0, weights=lengths).tolist()) if known else None

    def widest_mm(self) -> float:
        rows = (each.shape.row for each in self.rows)
        return max(row.gauged_mm or row.width_max_mm or row.width_mm or 0 for row in rows)

    def unseen(self) -> str:
        return f"The {self._other.name} survey imaged {math.floor(self.seen / self.size * 100)}% of it well."


def judge(pairing: Pairing, old_side: Side, new_side: Side) -> Verdict:
    old = _Sighting(pairing.old, pairing.new, old_side, new_side)
    new = _Sighting(pairing.new, pairing.old, new_side, old_side)
    if old.rows and new.rows and (grown := f"{_spread(old, new)} {_widening(old, new)}".strip()):
        return Verdict("grown", grown)
    for each in (old, new):
        if each.seen < _SEEN * each.size:
            return Verdict("not imaged", each.unseen())
    if old.rows and new.rows:
        parts = [each.unseen() for each in (old, new) if each.seen < _SEEN_TO_BE_GONE * each.size]
        return Verdict("unchanged", " ".join(parts))
    return _only_new(new) if new.rows else _only_old(old)


def _only_new(new: _Sighting) -> Verdict:
    if (lacking := new.lacking_share()) is None:
        return Verdict("new", "The pictures could not confirm it.")
    if lacking > 0.7:
        return Verdict("new")
    if lacking > 0.3 and lacking * new.extra >= _LONGER_M:
        return Verdict("grown", "The old pictures show a part of it, which the old register lacks.")
    return Verdict("unchanged", "The old pictures show it, though the old register lacks it. No width was compared.")


def _only_old(old: _Sighting) -> Verdict:
    if (lacking := old.lacking_share()) is not None and lacking < 0.5:
        return Verdict(
            "unchanged", "The new pictures show it, though the new register lacks it. No width was compared."
        )
    if old.seen < _SEEN_TO_BE_GONE * old.size:
        return Verdict("not imaged", old.unseen())
    return Verdict("not found", "The pictures could not confirm it." if lacking is None else "")


def _spread(old: _Sighting, new: _Sighting) -> str:
    traced, net = {each.shape.traced for each in old.rows + new.rows}, new.extra - old.extra
    if traced == {True} and new.extra >= _LONGER_M:
        lacking = new.lacking_share()
        added_m = net * (net >= _LONGER_SHARE * old.size) if lacking is None else lacking * new.extra
        return f"Longer by about {added_m * 1000:.0f} mm." if added_m >= _LONGER_M else ""
    if traced == {False} and net >= _LARGER_SHARE * old.size and new.lacking_share() != 0:
        return f"Larger by about {net / old.size:.0%}."
    return ""


def _widening(old: _Sighting, new: _Sighting) -> str:
    """Cracks narrow towards their tips, so a tip says nothing of the whole, and a part is held to the widest."""
    if not ((before := old.width()) and (after := new.width())) or old.size < _SAME_STRETCH * new.size:
        return ""
    wider_mm = after[0] - (old.widest_mm() if new.size < _SAME_STRETCH * old.size else before[0])
    return f"Wider by {wider_mm:.2f} mm." if wider_mm > max(math.hypot(before[1], after[1]), _WIDER_MM) else ""
