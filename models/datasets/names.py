"""The classes, and what people call them."""

import re
from pathlib import Path
from typing import Literal, get_args
from unicodedata import normalize

from models.errors import ModelInputError

Kind = Literal["crack", "lookalike", "joint", "cable", "seepage", "spalling"]
CLASSES: tuple[Kind, ...] = get_args(Kind)

_WORDS: dict[str, Kind] = {kind: kind for kind in CLASSES} | {
    "pipe": "cable",
    "leak": "seepage",
    "leakage": "seepage",
    "spall": "spalling",
}
_NEGATIONS = frozenset({"no", "non", "not", "without", "free", "fake", "false", "pseudo", "like"})
_NOTHING = frozenset({"background", "ignore"})


def kind_of(label: str, file: Path) -> Kind | None:
    """`Cracks`, `crack2` and `crack_vertical` are all cracks. None is for a tool's own `_background_`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"look\W?_?alike", "lookalike", normalize("NFKC", label).casefold()))
    if "".join(words) in _NOTHING:
        return None
    kinds = {_WORDS[singular] for word in words if (singular := word.removesuffix("s")) in _WORDS}
    if len(kinds) != 1 or _NEGATIONS.intersection(words):
        raise ModelInputError(
            f"{file}: the label {label!r} isn't one of {', '.join(CLASSES)}. Rename it, or remove those shapes."
        )
    return kinds.pop()
