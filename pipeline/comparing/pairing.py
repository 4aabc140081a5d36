"""Which old rows and new rows are one physical defect. Either survey may have it in several pieces."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from calibration.tunnel import Points
from pipeline.comparing.aligning import Alignment
from pipeline.comparing.shapes import STEP_M, Register, Shape

_REACH_M = 0.05  # what the alignment may leave, where cameras are not quite where the rig says
_SHARED_CRACK, _SHARED_AREA = 0.5, 0.3  # of the smaller one
_SHARED_M = 0.12  # more than two cracks share where they only cross
_BRIDGE_M = 0.1


class Placed(msgspec.Struct, frozen=True):
    """A shape, and the shift that leads to its place in the other survey."""

    shape: Shape
    shift_m: Points


class Pairing(msgspec.Struct, frozen=True):
    old: list[Placed]
    new: list[Placed]


class _Link(msgspec.Struct, frozen=True):
    old: Shape
    new: Shape
    shift_m: Points
    shared: int


def pair(old: Register, new: Register, alignment: Alignment) -> list[Pairing]:
    shifts = {shape: alignment.to_new(shape.centre) for shape in old.shapes}
    shifts |= {shape: alignment.to_old(shape.centre) for shape in new.shapes}
    together, linked = DisjointSet(shifts), set()
    links = [link for shape in old.shapes for link in _links(shape, shifts[shape], new)]
    for link in sorted(links, key=lambda link: link.shared):  # the longest link has the last word on the shift
        together.merge(link.old, link.new)
        shifts[link.old], shifts[link.new] = link.shift_m, -link.shift_m
        linked |= {link.old, link.new}
    for register in (old, new):
        for shape in register.shapes:
            if shape not in linked and shape.traced and (trunk := _continued(shape, register, linked)):
                together.merge(shape, trunk)
                shifts[shape] = shifts[trunk]
    pairings: defaultdict[Shape, Pairing] = defaultdict(lambda: Pairing([], []))
    for shape in old.shapes:
        pairings[together[shape]].old.append(Placed(shape, shifts[shape]))
    for shape in new.shapes:
        pairings[together[shape]].new.append(Placed(shape, shifts[shape]))
    return list(pairings.values())


def _links(shape: Shape, aligned_m: Points, new: Register) -> Iterator[_Link]:
    indices, turns = new.near(shape.centre + aligned_m, shape.size / 2 + _REACH_M)
    for other, shift in zip((new.shapes[index] for index in indices), turns + aligned_m, strict=True):
        if other.kinds.isdisjoint(shape.kinds):
            continue
        shift += other.settle(shape.points + shift, _REACH_M) if shape.traced else 0
        here, there = other.holds(shape.points + shift), shape.holds(other.points - shift)
        shared, share = min(int(here.sum()), int(there.sum())), max(here.mean(), there.mean())
        if (
            (share >= _SHARED_CRACK or shared * STEP_M >= _SHARED_M)
            if shape.traced and other.traced
            else share >= _SHARED_AREA
        ):
            yield _Link(shape, other, shift, shared)


def _continued(piece: Shape, register: Register, linked: set[Shape]) -> Shape | None:
    """The crack of both surveys that this one carries on from, as it may beyond a cable or a joint."""
    tips = np.array([line[end] for line in piece.defect.lines for end in (0, -1)])
    near = (register.shapes[index] for index in register.near(piece.centre, piece.size / 2 + _BRIDGE_M)[0])
    return next((each for each in near if each in linked and each.traced and each.holds(tips, _BRIDGE_M).any()), None)
