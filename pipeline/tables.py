"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec

from calibration.errors import InputError
from calibration.settings import read_text

MAX_LINES = 1 << 20  # a spreadsheet's own
MAX_COLUMNS = 1 << 14  # likewise
MAX_MIB = 128
MAX_CELL = 1000  # characters, in a column that is read
_TITLE_LINES = 100

_UNSEEN = re.compile(r"[\0\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # they come with pasted text
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3} ?[Mm]?")


class TableRow(msgspec.Struct, frozen=True):
    """`marks` are those of "." and "," that the file's numbers show to be decimal."""

    path: Path
    line: int
    cells: dict[str, str]
    marks: str
    separator: str

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.error(f"{column} is empty. Fill it in, or delete the line.")
        return self.cells[column]

    def value[T](self, column: str, read: Callable[[str, bool], T]) -> T:
        """`read` is told whether a comma is known to be decimal. A unit that the column's name has may be repeated."""
        text, unit = self.text(column), column.partition("_")[2]
        text = re.sub(rf"(?i)(?<=\d)\s*{unit}$", "", text)
        decimal_comma = self.marks == "," or (self.separator == ";" and not self.marks)
        try:
            value = read(text, decimal_comma)
            if self.marks == "," and _GROUPED.fullmatch(text) and read(whole := text.replace(".", ""), True) != value:
                choices = f"{text.replace('.', ',')} or {whole}"
                raise InputError(f"among decimal commas, {text!r} could be {choices}. Write the one meant.")
        except InputError as error:
            raise self.error(f"{column}: {error}") from error
        return value


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[TableRow]:
    """The rows below the first line that names the `required` columns, whatever the separator."""
    text = _UNSEEN.sub("", read_text(path, MAX_MIB))
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} has over {MAX_LINES:,} lines, the limit for a table. Split it.")
    for separator in ",;\t|":
        lines = _lines(path, text, separator)
        for number, header in islice(lines, _TITLE_LINES + 1):
            names = list(map(_name, header))
            if set(required) <= set(names):
                if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: two columns are named {twice[0]}. Keep one.")
                return _rows(path, lines, names, (*required, *optional), separator)
    raise InputError(f"{path}: no line names the columns {', '.join(required)}. Add that header.")


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of the line on which it begins."""

    def narrow(line: str) -> str:
        if line.count(separator) >= MAX_COLUMNS:
            raise csv.Error(f"it has over {MAX_COLUMNS:,} columns")
        return line

    reader, number = csv.reader(map(narrow, io.StringIO(text)), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}. Check it, and its quotes.") from error


def _rows(
    path: Path, lines: Iterator[tuple[int, list[str]]], names: list[str], read: Sequence[str], separator: str
) -> list[TableRow]:
    named = max(index for index, name in enumerate(names) if name) + 1
    body = []
    for number, typed in lines:
        row = TableRow(path, number, dict(zip(names, map(str.strip, typed), strict=False)), "", separator)
        # An inch sign or a ditto mark opens a quote, which takes in the rows below.
        if any(separator in cell.partition("\n")[2] for cell in typed):
            raise row.error("a quote there runs on into the next lines. Close it, or keep the value on one line.")
        if any(map(str.strip, typed[named:])):
            raise row.error("it has more values than the header. Put quotes round a value that holds a comma.")
        if long := [name for name in read if len(row.cells.get(name, "")) > MAX_CELL]:
            raise row.error(f"{long[0]} has over {MAX_CELL} characters. Check it.")
        is_header = all(_name(row.cells.get(name, "")) == name for name in read if name in names)
        if any(map(str.strip, typed)) and not is_header:
            body.append(row)
    cells = "\n".join(row.cells.get(name, "") for row in body for name in read)
    marks = "".join(mark for mark in ".," if _is_decimal(mark, cells))
    return [msgspec.structs.replace(row, marks=marks) for row in body]


def _is_decimal(mark: str, cells: str) -> bool:
    """Whether a cell ends in a number in which it can't be setting thousands apart."""
    number = rf"\d[{mark}](\d\d?|\d{{4,}})|(\d{{4}}|\+ ?\d{{3}}|\b0)[{mark}]\d{{3}}"
    return bool(re.search(rf"(?im)({number}) ?[km]?m?$", cells))


def _name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", cell).casefold()).strip("_")
