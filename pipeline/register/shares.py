"""What each piece in a frame adds to its crack, once all that earlier frames showed is left out."""

import msgspec
import numpy as np

from pipeline.gauging.polylines import Indices, Values
from pipeline.gauging.scaling import Reading
from pipeline.register.measuring import Shape, spans
from pipeline.register.patch import Patch
from pipeline.register.records import Line


class Share(msgspec.Struct, frozen=True):
    """`traced_m` is as the model drew it, and `whole_m` the same with the repeats. Each reading has its length."""

    shape: Shape
    traced_m: float
    whole_m: float
    lines: list[Line]
    readings: list[tuple[Reading, float]]


def shares(patch: Patch) -> list[Share]:
    count, gauged = len(patch.located.pieces), patch.located.gauged
    # A step goes by the spot at its start.
    steps = np.flatnonzero(~patch.repeated[:-1] & ~patch.repeated[1:] & (patch.places[1:] > 0))
    line, owners = patch.on_line[steps], patch.owners[steps]
    traced_m = steps_m = (patch.traced.lengths / patch.steps)[line]
    readings: list[list[tuple[Reading, float]]] = [[] for _ in range(count)]
    if gauged:
        counts = np.array(gauged.counts)
        section = (np.cumsum(counts) - counts)[line] + (2 * patch.places[steps] + 1) * counts[line] // (
            2 * patch.steps[line]
        )
        steps_m = traced_m * np.array(gauged.stretch)[section]
        lengths_m = np.bincount(section, steps_m, len(gauged.readings)).tolist()
        for owner, reading, length_m in zip(
            np.repeat(patch.line_owners, counts).tolist(), gauged.readings, lengths_m, strict=True
        ):
            if reading and length_m:
                readings[owner].append((reading, length_m))
    return list(
        map(
            Share,
            _shapes(patch, steps, steps_m),
            np.bincount(owners, traced_m, count).tolist(),
            np.bincount(patch.line_owners, patch.traced.lengths, count).tolist(),
            _lines(patch),
            readings,
            strict=True,
        )
    )


def _shapes(patch: Patch, steps: Indices, steps_m: Values) -> list[Shape]:
    count, owners = len(patch.located.pieces), patch.owners[steps]
    start, end = patch.spots[steps] - patch.low, patch.spots[steps + 1] - patch.low
    middle = (start + end) / 2
    sums = np.zeros((3, count), complex)
    for total, values in zip(sums, (np.ones_like(middle), middle, middle**2 + (end - start) ** 2 / 12), strict=True):
        np.add.at(total, owners, values * steps_m)
    lengths_m = sums[0].real
    centres = sums[1] / np.maximum(lengths_m, 1e-12)
    corners = patch.traced.spots
    firsts = patch.traced.first[np.searchsorted(patch.line_owners, np.arange(count))]
    low, high = (
        pick.reduceat(corners.real, firsts) + 1j * pick.reduceat(corners.imag, firsts)
        for pick in (np.minimum, np.maximum)
    )
    columns = lengths_m, centres + patch.low, sums[2] - centres * sums[1], low, high
    return list(map(Shape, *(column.tolist() for column in columns), strict=True))


def _lines(patch: Patch) -> list[list[Line]]:
    lines: list[list[Line]] = [[] for _ in patch.located.pieces]
    repeats = np.bincount(patch.on_line[patch.repeated], minlength=len(patch.lines)).tolist()
    first = 0
    for index, (owner, steps) in enumerate(zip(patch.line_owners.tolist(), patch.steps.tolist(), strict=True)):
        if not repeats[index]:
            lines[owner].append(patch.lines[index])
        elif repeats[index] < steps:
            for span in spans(~patch.repeated[first : first + steps + 1]):
                lines[owner].append(_cut(patch, index, first + span.start, first + span.stop - 1))
        first += steps + 1
    return lines


def _cut(patch: Patch, line: int, first: int, last: int) -> Line:
    """That line, from one of its spots to another."""
    corners = patch.traced.corners_between(line, patch.distances_m[first], patch.distances_m[last])
    return [as_corner(patch.spots[first]), *patch.lines[line][corners], as_corner(patch.spots[last])]


def as_corner(spot: complex) -> tuple[float, float]:
    return round(float(spot.real), 5), round(float(spot.imag), 5)
