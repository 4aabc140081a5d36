"""line.toml: how a line writes its chainage, its equations, and how its rings were built."""

import math
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec

from calibration.chainage import MAX_EQUATIONS, Equation, Notation, Prefix, names_a_track
from calibration.errors import InputError
from calibration.notations import Style, Written, compact, read_written
from calibration.settings import Finite, Settings, convert, read_toml

Direction = Literal["increasing", "decreasing"]
RingPitch = Annotated[float, msgspec.Meta(ge=0.3, le=20)]


class Rings(msgspec.Struct, frozen=True):
    """Ring `number` holds the chainage `at` or, with none, the start of the run.

    `numbers` is how they go as chainage increases. `pitch_m` is the mean as built, where that is known.
    """

    number: int | None = None
    at: str | None = None
    numbers: Direction = "increasing"
    pitch_m: RingPitch | None = None


class Line(msgspec.Struct, frozen=True):
    """None is what the file doesn't say."""

    notation: Notation | None = None
    ring_numbers: Direction | None = None
    ring_pitch_m: float | None = None


class _TypedEquation(Settings, frozen=True):
    back: str | Finite
    ahead: str | Finite


class _TypedLine(Settings, frozen=True):
    name: str = ""
    notation: Style | None = None
    prefix: Prefix | None = None
    ring_numbers: Direction | None = None
    ring_pitch_m: RingPitch | None = None
    equations: list[_TypedEquation] = msgspec.field(default_factory=list, name="equation")


def load_line(path: Path | None) -> Line:
    if path is None:
        return Line()
    if not (table := read_toml(path)):
        raise InputError(f"{path} is empty. Give the line's notation or equations, or leave out --line.")
    if isinstance(table.get("equation"), dict):
        raise InputError(f"{path}: write [[equation]], with double brackets, above each equation's keys.")
    if isinstance(style := table.get("notation"), str):
        table["notation"] = compact(style).casefold().replace("meters", "metres")
        if table["notation"] not in get_args(Style):
            raise InputError(f"{path}: there is no notation {style!r}. Use one of {', '.join(get_args(Style))}.")
    if isinstance(prefix := table.get("prefix"), str):
        table["prefix"] = compact(prefix)
    typed = convert(table, _TypedLine, path)
    if len(typed.equations) > MAX_EQUATIONS:
        raise InputError(f"{path} has over {MAX_EQUATIONS} equations, the limit for a line. Keep those that matter.")
    return Line(_notation(typed, path), typed.ring_numbers, typed.ring_pitch_m)


def _notation(typed: _TypedLine, path: Path) -> Notation | None:
    """What the file doesn't say outright is taken from the way that its first equation is written."""
    style, prefix, equations = typed.notation, typed.prefix, list[Equation]()
    offset_m, last_m = 0.0, -math.inf
    for number, equation in enumerate(typed.equations, 1):
        where = f"{path}: equation #{number}"
        back, ahead = (_read(side, style, where) for side in (equation.back, equation.ahead))
        style, prefix = style or back.style, (back.prefix or "K") if prefix is None else prefix
        if (at_m := back.metres - offset_m) <= last_m:
            raise InputError(f"{where}: {back} isn't past the equation before. List them in order along the track.")
        equations.append(Equation(at_m, ahead.metres, ahead.prefix if names_a_track(ahead.prefix) else ""))
        offset_m, last_m = ahead.metres - at_m, at_m
    if style is None and prefix is None:
        return None
    return Notation(style or "plus", "K" if prefix is None else prefix, tuple(equations))


def _read(value: str | float, style: Style | None, where: str) -> Written:
    # As a number, 12.30 has lost the digit that tells 30 chains from 3.
    if not isinstance(value, str) and style in ("chains", "yards"):
        raise InputError(f"{where}: put quotes round {value}, and keep its last zeros.")
    try:
        return read_written(str(value), usual=style)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
