"""The forms in which people write a chainage, taken at face value."""

import re
import unicodedata
from typing import Literal

import msgspec

from calibration.errors import InputError

FOOT_M, YARD_M, CHAIN_M, MILE_M = 0.3048, 0.9144, 20.1168, 1609.344
MAX_M = 1e8

Style = Literal["plus", "k-m", "km", "metres", "station", "chains", "yards"]

_NUMBER = r"\d[\d.,]*"
_PLUS = re.compile(rf"(?P<prefix>[^\W\d_]{{0,8}})\.?(?P<major>\d{{1,9}})(?P<sign>[+-])(?P<minor>{_NUMBER})M?")
_SINGLE = re.compile(rf"(?P<sign>[+-]?)(?P<minor>(?:{_NUMBER}|[.,]\d+)(?:E[+-]?\d+)?)(?P<unit>KM|M|FT|)")
_MAJOR = r"(?P<sign>-?)(?P<major>\d{1,9})"
_PAIRS: tuple[tuple[Style, re.Pattern[str], float, float], ...] = (
    ("k-m", re.compile(rf"{_MAJOR}KM?(?P<minor>{_NUMBER})M?"), 1000, 1),
    ("chains", re.compile(rf"{_MAJOR}MI?(?P<minor>{_NUMBER})CH?"), MILE_M, CHAIN_M),
    ("yards", re.compile(rf"{_MAJOR}MI?(?P<minor>{_NUMBER})Y(?:DS?)?"), MILE_M, YARD_M),
)
# On a line that isn't measured in metres: the bare numbers that have one meaning, and how to spell the others.
_BARE: dict[Style, tuple[str, str, str]] = {
    "chains": (r"(-?\d{1,4})[.,](\d\d)", r"\1M\2CH", "miles and chains, like 12.34 or 12m 34ch"),
    "yards": (r"(-?\d{1,4})[.,](\d{4})", r"\1M\2YD", "miles and yards, like 12.0748 or 12m 748yd"),
    "km": (r"(-?\d{1,3}[.,]\d+)", r"\1KM", "kilometres, like 12.345 km"),
    "station": (r"(0)", r"\1FT", "a station, like 123+45.67"),
}


class NoChainageError(InputError):
    """The text doesn't even look like one."""


class Written(msgspec.Struct, frozen=True):
    metres: float
    style: Style
    prefix: str = ""

    def __str__(self) -> str:
        metres = self.metres
        sign = "-" if round(metres, 3) < 0 else ""
        match self.style:
            case "plus" if sign:
                return f"{self.prefix}0-{-metres:07.3f}"
            case "plus":
                return "{}{}+{:07.3f}".format(self.prefix, *_split(metres, 1000, 1, 3))
            case "station" if sign:
                return f"STA 0-{-metres / FOOT_M:06.3f}"
            case "station":
                return "STA {}+{:06.3f}".format(*_split(metres, 100 * FOOT_M, FOOT_M, 3))
            case "k-m":
                return "{}{}k{:07.3f}m".format(sign, *_split(metres, 1000, 1, 3))
            case "chains":
                return "{}{}m {:.4f}ch".format(sign, *_split(metres, MILE_M, CHAIN_M, 4))
            case "yards":
                return "{}{}m {:.3f}yd".format(sign, *_split(metres, MILE_M, YARD_M, 3))
            case "km":
                return f"{sign}{abs(metres) / 1000:.6f} km"
            case "metres":
                return f"{sign}{abs(metres):.3f}"


def compact(text: str) -> str:
    """In capitals, without spaces or full-width characters."""
    return "".join(unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").upper().split())


def read_written(text: str, decimal_comma: bool = False, usual: Style | None = None) -> Written:
    """`usual` is the line's own style, which settles what 123+45.67 and 12.34 mean."""
    written = _read(compact(text), decimal_comma, usual)
    if written is None or not abs(written.metres) < MAX_M:
        raise NoChainageError(
            f"{text!r} isn't a chainage. Write it like K12+345.6, 12345.6 m, STA 123+45.67 or 12m 34ch."
        )
    return written


def read_number(text: str, decimal_comma: bool = False) -> float:
    """A number with a decimal point or comma, and perhaps thousands separators."""
    typed = compact(text)
    if not decimal_comma and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", typed):
        raise InputError(
            f"{text!r} could be {typed.replace(',', '.')} or {typed.replace(',', '')}. Write the one meant."
        )
    if re.fullmatch(r"[+-]?\d{1,3}(?:(?:,\d{3})+\.\d*|(?:,\d{3}){2,})", typed):
        typed = typed.replace(",", "")
    elif re.fullmatch(r"[+-]?\d{1,3}(?:\.\d{3})+,\d*", typed):
        typed = typed.replace(".", "")
    if not re.fullmatch(r"[+-]?(?:\d{1,30}(?:[.,]\d*)?|[.,]\d+)(?:E[+-]?\d{1,2})?", typed):
        raise InputError(f"{text!r} isn't a number. Write it like 1250.5.")
    return float(typed.replace(",", "."))


def _read(typed: str, decimal_comma: bool, usual: Style | None) -> Written | None:
    if match := _PLUS.fullmatch(typed):
        return _read_plus(match, usual)
    if match := _SINGLE.fullmatch(typed):
        if not match["unit"] and usual in _BARE:
            return _read(_spelt_out(typed, usual), decimal_comma, usual)
        value = read_number(match["sign"] + match["minor"], decimal_comma or match["unit"] == "KM")
        if match["unit"] == "FT":
            return Written(value * FOOT_M, "station")
        return Written(value * 1000, "km") if match["unit"] == "KM" else Written(value, "metres")
    for style, pattern, major_m, minor_m in _PAIRS:
        if match := pattern.fullmatch(typed):
            minor = _within(read_number(match["minor"], decimal_comma or style != "yards") * minor_m, major_m)
            metres = int(match["major"]) * major_m + minor
            return Written(-metres if match["sign"] else metres, style)
    return None


def _spelt_out(number: str, usual: Style) -> str:
    pattern, spelling, other = _BARE[usual]
    if not (match := re.fullmatch(pattern, number)):
        raise InputError(f"On this line {number} could be metres or not. Write {number} m, or {other}.")
    return match.expand(spelling)


def _read_plus(match: re.Match[str], usual: Style | None) -> Written | None:
    prefix, major, minor = match["prefix"], int(match["major"]), read_number(match["minor"], True)
    if match["sign"] == "-":
        # Before the origin it is K0-012.5, however far. Anything else with a dash is a range, a date or a slip.
        if major:
            return None
        minor = -minor
    in_km = prefix.endswith(("K", "KM"))
    if prefix == "STA" or (usual == "station" and not in_km):
        return Written((major * 100 + _within(minor, 100)) * FOOT_M, "station")
    if not in_km and usual not in ("plus", "k-m", "km") and re.match(r"\d\d(?!\d)", match["minor"]):
        rest = f"{major}{match['sign']}{match['minor']}"
        raise InputError(f"{match[0]} could be kilometres or stations of 100 ft. Write K{rest} or STA {rest}.")
    return Written(major * 1000 + _within(minor, 1000), "plus", prefix)


def _within(minor: float, limit: float) -> float:
    if minor >= limit:
        raise InputError("The second part of the chainage is as large as a whole first part. Check it.")
    return minor


def _split(metres: float, major_m: float, minor_m: float, decimals: int) -> tuple[int, float]:
    """Rounds before dividing, so that a carry reaches the major part."""
    major, minor = divmod(round(abs(metres) / minor_m * 10**decimals), round(major_m / minor_m) * 10**decimals)
    return major, minor / 10**decimals
