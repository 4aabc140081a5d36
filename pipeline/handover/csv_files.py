"""CSV that Excel opens properly. It takes its separator and decimal mark from the language of the computer, and
ignores the byte order mark of a file that names its own separator, so there is one file for each convention."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

Cell = str | float | None

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# A formula, or digits that Excel would turn into a number, a date or a time.
_NOT_PLAIN = re.compile(r"\s*([=+\-@].*|[\d\s.,/:%()-]*\d[\d\s.,/:%()-]*(e[+-]?\d+)?)", re.DOTALL | re.IGNORECASE)


def write_csv(path: Path, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Writes NAME.csv, with commas and decimal points, and NAME-semicolon.csv, with semicolons and decimal commas."""
    typed = [name.endswith("note") for name in header]
    for each, separator, mark in ((path, ",", "."), (path.with_stem(f"{path.stem}-semicolon"), ";", ",")):
        with each.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            writer.writerow(header)
            writer.writerows([_cell(*pair, mark) for pair in zip(row, typed, strict=True)] for row in rows)


def _cell(value: Cell, typed_by_hand: bool, mark: str) -> str:
    if value is None:
        return ""
    # Some lines write their chainage as a plain number, and some owners their grades.
    if not isinstance(value, str) or (not typed_by_hand and _NUMBER.fullmatch(value)):
        return str(value).replace(".", mark)
    return as_text(value)


def as_text(value: str) -> str:
    return f"'{value}" if _NOT_PLAIN.fullmatch(unicodedata.normalize("NFKC", value)) else value
