"""The files that are rewritten from a result's database. Each appears whole or not at all."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import msgspec
from msgspec.structs import astuple, replace

from pipeline.handover.csv_files import as_text
from pipeline.register.records import Defect, Row
from pipeline.register.result import Result
from pipeline.review.decisions import reviewed_rows


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", newline="") as file:
        yield file
    partial.replace(path)


class _Named(msgspec.Struct):
    id: str


class _Drawn(msgspec.Struct):
    """A stored defect, with its lines left as JSON."""

    row: _Named
    lines: msgspec.Raw


def write_rows(path: Path, defects: Iterable[Defect]) -> None:
    _write_rows(path, (each.row for each in defects))


def write_lines(path: Path, defects: Iterable[Defect]) -> None:
    _write_lines(path, ({each.row.id: each.lines} for each in defects))


def write_register(result: Result) -> None:
    _write_rows(result.folder / "register.csv", reviewed_rows(result))


def write_all(result: Result) -> None:
    write_register(result)
    _write_lines(result.folder / "centrelines.json", ({each.row.id: each.lines} for each in result.read_as(_Drawn)))
    path = result.folder / "summary.json"
    if summary := result.fact("summary"):
        with replacing(path) as file:
            file.write(msgspec.json.format(summary) + "\n")
    else:
        path.unlink(missing_ok=True)


def _write_rows(path: Path, rows: Iterable[Row]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(Row.__struct_fields__)
        writer.writerows(astuple(replace(row, review_note=as_text(row.review_note or ""))) for row in rows)


def _write_lines(path: Path, members: Iterable[object]) -> None:
    """One JSON object, made of those."""
    with replacing(path) as file:
        file.write("{")
        for index, member in enumerate(members):
            file.write("," * bool(index) + msgspec.json.encode(member)[1:-1].decode())
        file.write("}\n")
