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
from pipeline.review.decisions import reviewed


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", newline="") as file:
        yield file
    partial.replace(path)


def write_rows(path: Path, defects: Iterable[Defect]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(Row.__struct_fields__)
        writer.writerows(
            astuple(replace(each.row, review_note=as_text(each.row.review_note or ""))) for each in defects
        )


def write_lines(path: Path, defects: Iterable[Defect]) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode({defect.row.id: defect.lines for defect in defects}).decode() + "\n")


def write_register(result: Result) -> None:
    write_rows(result.folder / "register.csv", reviewed(result))


def write_all(result: Result) -> None:
    write_register(result)
    write_lines(result.folder / "centrelines.json", result.defects())
    path = result.folder / "summary.json"
    if summary := result.fact("summary"):
        with replacing(path) as file:
            file.write(msgspec.json.format(summary) + "\n")
    else:
        path.unlink(missing_ok=True)
