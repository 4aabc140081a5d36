"""The fix for each usual slip in a settings file."""

import re
from collections.abc import Iterator
from typing import Any

_SLIPS = (
    (r"[\u2018-\u201e]", "Use straight quotes."),
    (r"[\u00a0\u2000-\u200f\u3000\ufeff]", "It has an invisible character, as pasted text may. Type it again."),
    (r'"[^"]*\\', "In double quotes, write / and not a backslash."),
    (r"=\s*[+-]?[\d.]+,\d", "Write a number with a decimal point, and with no comma."),
    (r"=.*;", "Separate values with commas, and begin a comment with #."),
    (r"=\s*(True|TRUE|False|FALSE)\b", "Write true and false in small letters."),
    (r"=\s*[+-]?[\d.]+ ?[^\W\d]", "Write the number with no unit."),
    (r"=\s*[^\s\d\"'\[{+-]", "Put quotes round text."),
    (r"^\s*[^\s=\[\]\d\"'][^=]*$", "Write key = value, or put # before a title or a comment."),
)
_LOOKED_AT = 200  # characters of the line


def syntax_fix(text: str, error: str) -> str:
    """`error` is tomllib's, which names a line unless it is the last."""
    at = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(at[1]) - 1 if at else -1][:_LOOKED_AT]
    return next((fix for slip, fix in _SLIPS if re.search(slip, line)), "Correct that line.")


def value_fix(kind: type, key: str, cause: str) -> str:
    """`cause` is msgspec's complaint about `key`, which is a path into `kind`."""
    from difflib import get_close_matches

    from msgspec.inspect import type_info

    kinds = list(_within(type_info(kind)))
    for name in re.findall(r"[^\W\d]\w*", key):
        kinds = [inner for field in _fields(kinds) if field.encode_name == name for inner in _within(field.type)]
    if unknown := re.search("unknown field `(.*)`", cause):
        if alike := get_close_matches(unknown[1].casefold(), [field.encode_name for field in _fields(kinds)], 1):
            return f"Did you mean `{alike[0]}`?"
    elif choices := [str(value) for each in kinds for value in getattr(each, "values", ())]:
        return f"Use one of {', '.join(choices)}."
    elif re.fullmatch(r"Expected `(int|float|bool)( \| null)?`, got `str`", cause):
        return "Write it with no quotes or unit, and any decimals after a point."
    elif re.fullmatch(r"Expected `str( \| null)?`, got `(int|float)`", cause):
        return "Put quotes round it."
    return "Correct it there."


def _fields(kinds: list[Any]) -> list[Any]:
    return [field for each in kinds for field in getattr(each, "fields", ())]


def _within(kind: Any) -> Iterator[Any]:
    """Itself, with the members of a union and the items of a list."""
    yield kind
    for inner in (*getattr(kind, "types", ()), *([kind.item_type] if hasattr(kind, "item_type") else [])):
        yield from _within(inner)
