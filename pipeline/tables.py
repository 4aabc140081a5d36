"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from calibration.errors import InputError

T = TypeVar("T")


class TableRow(msgspec.Struct, frozen=True):
    """`decimal_comma` says that the file is of the kind that spreadsheets write where decimals have one."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_comma: bool

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.error(f"{column} is empty. Fill it in, or delete the line.")
        return self.cells[column]

    def value(self, column: str, read: Callable[[str, bool], T]) -> T:
        text = self.text(column)
        try:
            return read(text, self.decimal_comma)
        except InputError as error:
            raise self.error(f"{column}: {error}") from error


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[TableRow]:
    """The rows below the first line that names the `required` columns, whatever the separator."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. It needs the columns {', '.join(required)}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as CSV UTF-8.") from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from error
        for index, (number, cells) in enumerate(lines):
            names = [_name(cell) for cell in cells]
            if set(required) <= set(names):
                if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: two columns are named {twice[0]}. Keep one.")
                body = [line for line in lines[index + 1 :] if any(line[1]) and line[1] != cells]
                return [_row(path, number, names, cells, delimiter == ";") for number, cells in body]
    raise InputError(f"{path}: no line names the columns {', '.join(required)}. Add that header.")


def _name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", cell).casefold()).strip("_")


def _row(path: Path, line: int, names: list[str], cells: list[str], decimal_comma: bool) -> TableRow:
    row = TableRow(path, line, dict(zip(names, cells, strict=False)), decimal_comma)
    named = max(index for index, name in enumerate(names) if name) + 1
    if any(cells[named:]):
        raise row.error("it has more values than the header. Put quotes round a value that holds a comma.")
    return row
