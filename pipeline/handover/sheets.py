"""Worksheets that hold one table each. Text is only ever written as text, so nothing in it is run."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import xlsxwriter

from calibration.errors import InputError
from pipeline.handover.csv_files import Cell
from pipeline.handover.photographs import CLOSE_UP_PX

INK = "#1b2a41"
MAX_ROWS = 1 << 20  # Excel's limit, past which XlsxWriter drops rows silently

_PICTURE_SCALE = 0.7
_PADDING_PX = 3
_PICTURE_CELL_PX = [round(side * _PICTURE_SCALE) + 2 * _PADDING_PX for side in CLOSE_UP_PX]


class Column(msgspec.Struct, frozen=True):
    """`width` is in characters. A column without one holds pictures."""

    title: str
    width: float | None = None
    number_format: str = "General"
    align: str = "left"


def number(title: str, decimals: int, width: float = 11) -> Column:
    return Column(title, width, f"{0:.{decimals}f}", "center")


PLACE = {
    "chainage_start": Column("Chainage from", 17),
    "chainage_end": Column("Chainage to", 17),
    "ring": number("Ring", 0, 8),
    "clock": number("Clock (h)", 2, 8),
}


class Tinted(msgspec.Struct, frozen=True):
    text: str
    colour: str


Entry = Cell | Tinted | bytes


class Book:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._styles: dict[tuple[tuple[str, object], ...], Any] = {}

    def table(self, name: str, columns: Sequence[Column], rows: Iterable[Sequence[Entry]]) -> None:
        sheet = self._sheet(name, [column.width for column in columns])
        sheet.set_row(0, 32)
        for index, column in enumerate(columns):
            sheet.write_string(0, index, column.title, self._heading(column.align))
        last = self._rows(sheet, 1, columns, rows) - 1
        sheet.autofilter(0, 0, last, len(columns) - 1)
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)

    def summary(
        self,
        title: str,
        facts: list[tuple[str, str]],
        columns: Sequence[Column],
        rows: Iterable[Sequence[Entry]],
        remarks: list[str],
    ) -> None:
        sheet, last = self._sheet("Summary", [column.width for column in columns]), len(columns) - 1
        sheet.set_row(0, 30)
        sheet.write_string(0, 0, title, self._style(bold=True, font_size=16, font_color=INK))
        for line, (label, value) in enumerate(facts, 2):
            sheet.write_string(line, 0, label, self._style(bold=True))
            sheet.write_string(line, 1, value, self._style())
        for index, column in enumerate(columns):
            sheet.write_string(len(facts) + 3, index, column.title, self._heading(column.align))
        characters = sum(column.width or 0 for column in columns)
        for line, remark in enumerate(remarks, self._rows(sheet, len(facts) + 4, columns, rows) + 1):
            wrapped = self._style(text_wrap=True)
            sheet.merge_range(line, 0, line, last, "", wrapped)
            sheet.write_string(line, 0, remark, wrapped)
            sheet.set_row(line, 6 + 15 * (1 + len(remark) // characters))

    def _sheet(self, name: str, widths: list[float | None]) -> Any:
        sheet = self._workbook.add_worksheet(name)
        for index, width in enumerate(widths):
            sheet.set_column_pixels(index, index, round(width * 7 + 5) if width else _PICTURE_CELL_PX[0])
        sheet.hide_gridlines(2)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.set_paper(9)  # A4
        sheet.fit_to_pages(1, 0)
        sheet.set_footer("&L&A&RPage &P of &N")
        return sheet

    def _rows(self, sheet: Any, line: int, columns: Sequence[Column], rows: Iterable[Sequence[Entry]]) -> int:
        """Returns the next free line."""
        ruled = {"bottom": 1, "bottom_color": "#dee2e6", "text_wrap": True}
        styles = [self._style(num_format=each.number_format, align=each.align, **ruled) for each in columns]
        for row in rows:
            if line >= MAX_ROWS:
                raise InputError(
                    f"The sheet {sheet.name} has more than {MAX_ROWS:,} rows, which a spreadsheet can't hold. "
                    "Import or record the line in parts."
                )
            for index, (entry, style) in enumerate(zip(row, styles, strict=True)):
                if isinstance(entry, str):
                    sheet.write_string(line, index, entry, style)
                elif isinstance(entry, int | float):
                    sheet.write_number(line, index, entry, style)
                elif isinstance(entry, Tinted):
                    tint = self._style(
                        bg_color=entry.colour, font_color="white", bold=True, align=columns[index].align, **ruled
                    )
                    sheet.write_string(line, index, entry.text, tint)
                else:
                    sheet.write_blank(line, index, None, style)
                    if entry:
                        _insert_picture(sheet, line, index, entry, columns[index].title)
            line += 1
        return line

    def _heading(self, align: str) -> Any:
        return self._style(bold=True, font_color="white", bg_color=INK, text_wrap=True, align=align)

    def _style(self, **properties: object) -> Any:
        if (key := tuple(properties.items())) not in self._styles:
            self._styles[key] = self._workbook.add_format(
                {"valign": "vcenter", "indent": int(properties.get("align") == "left")} | properties
            )
        return self._styles[key]


@contextmanager
def book(path: Path, title: str) -> Iterator[Book]:
    # XlsxWriter would hide a full disk behind an error of its own.
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as workbook:
        workbook.set_properties({"title": title, "author": "tunnelrig"})
        yield Book(workbook)
    path.write_bytes(packed.getbuffer())


def _insert_picture(sheet: Any, line: int, column: int, jpeg: bytes, description: str) -> None:
    """Inside its cell and tied to it, so that it follows its row through sorting and filtering."""
    sheet.set_row_pixels(line, _PICTURE_CELL_PX[1])
    placing = {"x_scale": _PICTURE_SCALE, "y_scale": _PICTURE_SCALE, "x_offset": _PADDING_PX, "y_offset": _PADDING_PX}
    picture = {"image_data": io.BytesIO(jpeg), "object_position": 1, "description": description}
    sheet.insert_image(line, column, "picture.jpg", placing | picture)
