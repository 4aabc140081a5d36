"""A folder of files that appear together, with checksums in the form that `sha256sum --check` reads."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from calibration.errors import InputError

FILE = "SHA256SUMS"


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yields where to write. A failure leaves the earlier files as they were, and other files are never touched."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        yield (draft := Path(name))
        files = sorted(draft.iterdir())
        (draft / FILE).write_text("".join(f"{_digest(path)}  {path.name}\n" for path in files), encoding="utf-8")
        for path in (*files, draft / FILE):
            path.replace(folder / path.name)


def check(folder: Path) -> dict[str, str | None]:
    """What is wrong with each listed file, or None."""
    try:
        lines = (folder / FILE).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError as error:
        raise InputError(f"{folder} has no {FILE}. Give the folder of a report, or copy it again.") from error
    listed = [line.strip().partition("  ") for line in lines if line.strip()]
    if not listed or not all(len(digest) == 64 and _is_in_folder(name) for digest, _, name in listed):
        raise InputError(f"{folder / FILE} is damaged. Copy the folder again.")
    return {
        name: "missing" if not (folder / name).is_file() else "changed" if _digest(folder / name) != digest else None
        for digest, _, name in listed
    }


def _is_in_folder(name: str) -> bool:
    return name.isprintable() and name != "" and Path(name).name == name


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
