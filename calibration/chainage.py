"""Chainage as people write it."""

import re
import unicodedata
from typing import Annotated, Literal

import msgspec

from calibration.errors import InputError

FOOT_M, YARD_M, CHAIN_M, MILE_M = 0.3048, 0.9144, 20.1168, 1609.344
MAX_M = 1e8

Style = Literal["plus", "k-m", "km", "metres", "station", "chains", "yards"]

_NUMBER = r"\d[\d.,]*"
_PLUS = re.compile(rf"(?P<prefix>[^\W\d_]{{0,8}})\.?(?P<major>\d+)(?P<sign>[+-])(?P<minor>{_NUMBER})M?")
_SINGLE = re.compile(rf"(?P<sign>[+-]?)(?P<minor>(?:{_NUMBER}|[.,]\d+)(?:E[+-]?\d+)?)(?P<unit>KM|M|)")
_PAIRS: tuple[tuple[Style, re.Pattern[str], float, float], ...] = (
    ("k-m", re.compile(rf"(?P<sign>-?)(?P<major>\d+)KM?(?P<minor>{_NUMBER})M?"), 1000, 1),
    ("chains", re.compile(rf"(?P<sign>-?)(?P<major>\d+)MI?(?P<minor>{_NUMBER})CH"), MILE_M, CHAIN_M),
    ("yards", re.compile(rf"(?P<sign>-?)(?P<major>\d+)MI?(?P<minor>{_NUMBER})Y(?:DS?)?"), MILE_M, YARD_M),
)


class Notation(msgspec.Struct, frozen=True):
    """How a line writes chainage. `prefix` names the track or design stage, as in ZDK3+020."""

    style: Style = "plus"
    prefix: Annotated[str, msgspec.Meta(pattern=r"^[^\W\d_]{0,8}$")] = "K"

    def write(self, metres: float) -> str:
        sign = "-" if round(metres, 3) < 0 else ""
        match self.style:
            case "plus":
                return "{1}{2}{0}{3:07.3f}".format(sign or "+", self.prefix, *_split(metres, 1000, 1, 3))
            case "station":
                return "STA {1}{0}{2:06.3f}".format(sign or "+", *_split(metres, 100 * FOOT_M, FOOT_M, 3))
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


class Chainage(msgspec.Struct, frozen=True):
    metres: float
    notation: Notation = Notation()


def read_chainage(text: str, decimal_comma: bool = False) -> Chainage:
    """`decimal_comma` says that the text comes from somewhere that uses them, so 12,345 isn't ambiguous."""
    typed = "".join(unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").upper().split())
    chainage = _read(typed, decimal_comma)
    if chainage is None or not abs(chainage.metres) < MAX_M:
        raise InputError(f"{text!r} isn't a chainage. Write it like K12+345.6, 12345.6 m, STA 123+45.67 or 12m 34ch.")
    return chainage


def read_number(text: str, decimal_comma: bool = False) -> float:
    """A number with a decimal point or comma, and perhaps thousands separators."""
    typed = "".join(unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").split())
    if not decimal_comma and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", typed):
        raise InputError(
            f"{text!r} could be {typed.replace(',', '.')} or {typed.replace(',', '')}. Write the one meant."
        )
    if re.fullmatch(r"[+-]?\d{1,3}(?:(?:,\d{3})+\.\d*|(?:,\d{3}){2,})", typed):
        typed = typed.replace(",", "")
    elif re.fullmatch(r"[+-]?\d{1,3}(?:\.\d{3})+,\d*", typed):
        typed = typed.replace(".", "")
    if not re.fullmatch(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,2})?", typed):
        raise InputError(f"{text!r} isn't a number. Write it like 1250.5.")
    return float(typed.replace(",", "."))


def _read(typed: str, decimal_comma: bool) -> Chainage | None:
    if match := _PLUS.fullmatch(typed):
        return _read_plus(match)
    if match := _SINGLE.fullmatch(typed):
        in_km = match["unit"] == "KM"
        value = read_number(match["sign"] + match["minor"], decimal_comma or in_km)
        return Chainage(value * 1000 if in_km else value, Notation("km" if in_km else "metres", ""))
    for style, pattern, major_m, minor_m in _PAIRS:
        if match := pattern.fullmatch(typed):
            minor = _within(read_number(match["minor"], decimal_comma or style != "yards") * minor_m, major_m)
            metres = int(match["major"]) * major_m + minor
            return Chainage(-metres if match["sign"] else metres, Notation(style, ""))
    return None


def _read_plus(match: re.Match[str]) -> Chainage | None:
    prefix, major, minor = match["prefix"], int(match["major"]), read_number(match["minor"], True)
    if match["sign"] == "-":
        # Before the origin it is K0-012.5. Anything else with a dash is a range, a date or a slip.
        if major:
            return None
        minor = -minor
    if prefix == "STA":
        return Chainage((major * 100 + _within(minor, 100)) * FOOT_M, Notation("station", ""))
    if not prefix.endswith(("K", "KM")) and re.match(r"\d\d(?!\d)", match["minor"]):
        rest = f"{major}+{match['minor']}"
        raise InputError(f"{match[0]} could be kilometres or stations of 100 ft. Write K{rest} or STA {rest}.")
    return Chainage(major * 1000 + _within(minor, 1000), Notation("plus", prefix))


def _within(minor: float, limit: float) -> float:
    if abs(minor) >= limit:
        raise InputError("The second part of the chainage is as large as a whole first part. Check it.")
    return minor


def _split(metres: float, major_m: float, minor_m: float, decimals: int) -> tuple[int, float]:
    """Rounds before dividing, so that a carry reaches the major part."""
    major, minor = divmod(round(abs(metres) / minor_m * 10**decimals), round(major_m / minor_m) * 10**decimals)
    return major, minor / 10**decimals
