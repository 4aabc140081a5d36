"""Brings the old survey into register with the new, by the defects that both have.

A crack's shape is a fingerprint. Each likely pair of one old and one new defect proposes a shift, and the longest
chain of proposals that agree along the track wins. So the shift may drift with a wheel's error, or jump at a slip.
"""

import msgspec
import numpy as np
from scipy.ndimage import median_filter

from calibration.tunnel import Points
from pipeline.comparing.shapes import Register

MOST_SHIFT_M = 50.0

_MOST_TURN_M = 0.4  # round the ring, from a rig that leans or a track that is canted
_SAME_SIZE_M, _SAME_SIZE_SHARE = 0.02, 0.1
_SAME_SHAPE_M, _SAME_SHAPE_SHARE = 0.005, 0.8
_SURE_PAIRS, _EXPECTED_M = 3, (1.0, 0.1)
_AGREE_M, _DRIFT = 0.06, 0.012
_JUMP_COST = 3.5  # in pairs, so that a few look-alikes don't pass for a slip
_AREA_WEIGHT = 0.5
_LOOK_BACK = 200
_SMOOTHING = 5


class Alignment(msgspec.Struct, frozen=True):
    """At each of `alongs_m` in the old survey, the shift that leads to the same lining in the new."""

    alongs_m: Points
    shifts_m: Points
    anchors: int

    def to_new(self, old: Points) -> Points:
        return self._shift(old[0], self.alongs_m)

    def to_old(self, new: Points) -> Points:
        return -self._shift(new[0], np.maximum.accumulate(self.alongs_m + self.shifts_m[:, 0]))

    def _shift(self, along_m: float, alongs_m: Points) -> Points:
        return np.array([np.interp(along_m, alongs_m, shifts) for shifts in self.shifts_m.T])


def align(old: Register, new: Register, guess_m: float) -> Alignment:
    """With nothing in common to go by, it is the guess."""
    proposals = np.array(_proposals(old, new, guess_m)).reshape(-1, 4)
    chain = proposals[_longest_chain(proposals)]
    # A pair or two may be chance, unless they are close to where they were expected.
    expected = len(chain) and (np.abs(chain[:, 1:3] - (guess_m, 0)) <= _EXPECTED_M).all()
    if chain[:, 3].sum() < _SURE_PAIRS and not expected:
        return Alignment(np.zeros(1), np.array([[guess_m, 0]]), 0)
    return Alignment(chain[:, 0], median_filter(chain[:, 1:3], (_SMOOTHING, 1), mode="nearest"), len(chain))


def _proposals(old: Register, new: Register, guess_m: float) -> list[tuple[float, ...]]:
    """Each is a place along the old survey, a shift along and round, and a weight."""
    proposals: list[tuple[float, ...]] = []
    for shape in old.shapes:
        indices, turns = new.near(np.add(shape.centre, (guess_m, 0)), np.array([MOST_SHIFT_M, _MOST_TURN_M]))
        shifts = new.centres[indices] - shape.centre
        alike = np.abs(new.sizes[indices] - shape.size) <= _SAME_SIZE_M + _SAME_SIZE_SHARE * shape.size
        likely = alike.all(axis=1) & (np.abs(shifts - turns)[:, 1] <= _MOST_TURN_M)
        for index, shift, turn in zip(indices[likely], shifts[likely], turns[likely], strict=True):
            other = new.shapes[index]
            if (other.row.kind, other.traced) == (shape.row.kind, shape.traced):
                shift += other.settle(shape.points + shift, _SAME_SIZE_M)
                if not shape.traced or other.holds(shape.points + shift, _SAME_SHAPE_M).mean() >= _SAME_SHAPE_SHARE:
                    proposals.append((shape.centre[0], *(shift - turn), 1 if shape.traced else _AREA_WEIGHT))
    return proposals


def _longest_chain(proposals: Points) -> list[int]:
    scores, previous, best = np.zeros(len(proposals)), [-1] * len(proposals), -1
    for index, (along_m, shift_m, turn_m, weight) in enumerate(proposals.tolist()):
        first = max(index - _LOOK_BACK, 0)
        alongs, shifts, turns, _ = proposals[first:index].T
        slack_m = _AGREE_M + _DRIFT * (along_m - alongs)
        agree = (alongs < along_m) & (np.abs(shifts - shift_m) <= slack_m) & (np.abs(turns - turn_m) <= slack_m)
        ways = [(0.0, -1), (scores[best] - _JUMP_COST, best)]
        if agree.any():
            before = first + int((scores[first:index] * agree).argmax())
            ways.append((scores[before], before))
        score, previous[index] = max(ways)
        # Of chains that are equally long, the one that moves the survey least is the likelier.
        scores[index] = score + weight - 1e-6 * (abs(shift_m) + abs(turn_m))
        best = index if best < 0 or scores[index] > scores[best] else best
    chain = []
    while best >= 0:
        chain.append(best)
        best = previous[best]
    return chain[::-1]
