"""Distance along the track to the line's chainage, and back.

The two are equal as far as the line's first equation. Everything else works in distance.
"""

import math
import re
from bisect import bisect_right
from typing import Annotated

import msgspec
from msgspec.structs import replace

from calibration.errors import InputError
from calibration.notations import Style, Written, compact, read_written
from calibration.notations import read_number as read_number
from calibration.settings import Finite

MAX_EQUATIONS = 1000

Prefix = Annotated[str, msgspec.Meta(pattern=r"^[^\W\d_]{0,8}$")]

_ROUNDING_M = 0.0011  # of the coarsest style, which is chains
_SIDE = re.compile(r"(?P<value>\D*\d.*?)\(?(?P<side>BACK|BK|AHEAD|AHD?|PASS[1-9]\d?)\)?")


class Equation(msgspec.Struct, frozen=True):
    """At the distance `at_m` the chainage becomes `ahead_m`. With a `prefix`, that changes too."""

    at_m: Finite
    ahead_m: Finite
    prefix: Prefix = ""


class _Section(msgspec.Struct, frozen=True):
    """Between two equations. Chainage is distance plus `offset_m`."""

    start_m: float
    end_m: float
    offset_m: float
    prefix: str


class Notation(msgspec.Struct, frozen=True):
    """How a line writes chainage. `prefix` names the track or design stage, as in ZDK3+020."""

    style: Style = "plus"
    prefix: Prefix = "K"
    equations: Annotated[tuple[Equation, ...], msgspec.Meta(max_length=MAX_EQUATIONS)] = ()

    def write(self, metres: float) -> str:
        """Where the line has that value twice, the text says which is meant."""
        if not self.equations:
            return str(Written(metres, self.style, self.prefix))
        section = self._sections()[bisect_right(self.equations, metres, key=lambda equation: equation.at_m)]
        text = self._face(section, metres)
        places = self._places(read_written(text, usual=self.style))
        if len(places) < 2:
            return text
        return f"{text} {_sides(len(places))[min(range(len(places)), key=lambda at: abs(places[at] - metres))]}"

    def distance_m(self, written: Written, side: str) -> float:
        places, text = self._places(written), str(written)
        if not places:
            raise InputError(self._absence(written))
        sides = _sides(len(places))
        if len(places) == 1 or side in sides:
            return places[sides.index(side) if len(places) > 1 else 0]
        choices = " or ".join(f"'{text} {side}' ({at_m:.3f} m)" for side, at_m in zip(sides, places, strict=True))
        raise InputError(f"{text} occurs more than once on this line, at a long chain. Write {choices}.")

    def _sections(self) -> list[_Section]:
        sections = [_Section(-math.inf, math.inf, 0.0, self.prefix)]
        for equation in self.equations:
            sections[-1] = replace(sections[-1], end_m=equation.at_m)
            prefix = equation.prefix or sections[-1].prefix
            sections.append(_Section(equation.at_m, math.inf, equation.ahead_m - equation.at_m, prefix))
        return sections

    def _named(self, written: Written) -> list[_Section]:
        """The sections that its prefix allows. K, and DK, may stand for ZDK."""
        typed = written.prefix if names_a_track(written.prefix) else ""
        return [each for each in self._sections() if each.prefix.endswith(typed) or not names_a_track(each.prefix)]

    def _places(self, written: Written) -> list[float]:
        places: list[float] = []
        for section in self._named(written):
            at_m = written.metres - section.offset_m
            is_new = not places or at_m - places[-1] > 2 * _ROUNDING_M
            if section.start_m - _ROUNDING_M <= at_m <= section.end_m + _ROUNDING_M and is_new:
                places.append(at_m)
        return places

    def _absence(self, written: Written) -> str:
        if not (sections := self._named(written)):
            return f"{written} is on another track or design stage: this line's prefix is {self.prefix}. Check it."
        ends = [(each, at_m) for each in sections for at_m in (each.start_m, each.end_m) if math.isfinite(at_m)]
        ends.sort(key=lambda end: abs(end[1] + end[0].offset_m - written.metres))
        below = [self._face(each, at_m) for each, at_m in ends if at_m + each.offset_m < written.metres]
        above = [self._face(each, at_m) for each, at_m in ends if at_m + each.offset_m > written.metres]
        nearest = " or ".join(below[:1] + above[:1])
        return f"{written} doesn't occur on this line: an equation skips it. The nearest that does is {nearest}."

    def _face(self, section: _Section, metres: float) -> str:
        return str(Written(metres + section.offset_m, self.style, section.prefix))


class Chainage(msgspec.Struct, frozen=True):
    """`metres` is the distance along the track."""

    metres: Finite
    notation: Notation = Notation()


def read_chainage(text: str, decimal_comma: bool = False, line: Notation | None = None) -> Chainage:
    """`decimal_comma` says that the text comes from somewhere that uses them, so 12,345 isn't ambiguous."""
    if line is None:
        written = read_written(text, decimal_comma)
        return Chainage(written.metres, Notation(written.style, written.prefix))
    match = _SIDE.fullmatch(compact(text))
    written = read_written(match["value"] if match else text, decimal_comma, line.style)
    side = {"B": "back", "A": "ahead", "P": f"pass {match['side'][4:]}"}[match["side"][0]] if match else ""
    if names_a_track(written.prefix) and not (names_a_track(line.prefix) or any(e.prefix for e in line.equations)):
        line = replace(line, prefix=written.prefix)
    return Chainage(line.distance_m(written, side), line)


def names_a_track(prefix: str) -> bool:
    return prefix not in ("", "K", "KM")


def _sides(count: int) -> list[str]:
    return ["back", "ahead"] if count == 2 else [f"pass {number + 1}" for number in range(count)]
