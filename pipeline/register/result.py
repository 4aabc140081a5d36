"""The result folder's database: the observations, and the register that was made from them."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from calibration.errors import InputError
from pipeline.coverage.glimpses import Glimpse
from pipeline.register.records import Defect, Observation, Revised
from pipeline.track.survey import Survey
from rig.events import Frame
from rig.run.account import Gap
from rig.run.manifest import Manifest, read_manifest

VERSION = 1
FILE = "result.sqlite"

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS observations (
    trigger INTEGER, camera INTEGER, observation TEXT NOT NULL, PRIMARY KEY (trigger, camera)
);
CREATE TABLE IF NOT EXISTS glimpses (
    trigger INTEGER, camera INTEGER, glimpse BLOB NOT NULL, PRIMARY KEY (trigger, camera)
);
CREATE TABLE IF NOT EXISTS defects (id TEXT PRIMARY KEY, chainage_m REAL NOT NULL, defect TEXT NOT NULL);
PRAGMA user_version = {VERSION};
"""


class Summary(msgspec.Struct, frozen=True):
    """summary.json. `problems` says why the result isn't complete; it is empty if all went well."""

    frames_expected: int
    frames_recorded: int
    frames_lost: int
    frames_uncertain: int
    frames_analysed: int
    frames_per_s: float
    backend: str
    model: str
    gaps: list[Gap]
    poorly_imaged: list[Gap]
    problems: list[str]


class Result:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = sqlite3.connect(folder / FILE, timeout=30)
        self.database.execute("PRAGMA synchronous = NORMAL")

    @classmethod
    def for_run(cls, folder: Path, run: Path, manifest: Manifest) -> "Result":
        """Makes the result, or opens an earlier analysis of the same run."""
        if folder.resolve().is_relative_to(run.resolve()):
            raise InputError(f"{folder} is inside the run, which analysis never writes to. Choose another --out.")
        if not (folder / FILE).exists() and (folder / "register.csv").exists():
            raise InputError(f"{folder} holds a register.csv with no {FILE}. Choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            result = cls(folder)
            if (version := result.database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise InputError(f"{folder}: result format {version} is newer than {VERSION}. Upgrade tunnelrig.")
            result.database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{folder / FILE}: {error}. Choose another --out.") from error
        if result.fact("run_id") not in (None, manifest.id):
            raise InputError(f"{folder} holds the result of another run. Choose another --out.")
        with result.database as database:
            facts = {"run_id": manifest.id, "run_path": os.path.relpath(run.resolve(), folder.resolve())}
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())
        return result

    @classmethod
    def open(cls, folder: Path, run: Path | None = None) -> "Result":
        """An existing result. `run` says where its run has moved to, and is remembered."""
        if not (folder / FILE).exists():
            raise InputError(f"{folder} has no {FILE}. Give the folder of a result.")
        return cls.for_run(folder, run, read_manifest(run)) if run else cls(folder)

    def run(self) -> Path:
        return self.folder.resolve() / str(self.fact("run_path"))

    def survey(self) -> Survey:
        return Survey(read_manifest(self.run()))

    def clear(self) -> None:
        """Before a new analysis."""
        with self.database as database:
            for rows in ("observations", "glimpses", "defects", "facts WHERE name = 'summary'"):
                database.execute(f"DELETE FROM {rows}")

    def fact(self, name: str) -> str | None:
        found = self.database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return str(found[0]) if found else None

    def observe(self, observation: Observation) -> None:
        frame = observation.frame
        key, seen = (frame.trigger.number, frame.camera), _json(msgspec.structs.replace(observation, glimpse=None))
        with self.database as database:
            database.execute("INSERT OR REPLACE INTO observations VALUES (?, ?, ?)", (*key, seen))
            if observation.glimpse:
                glimpse = msgspec.msgpack.encode((frame, observation.glimpse))
                database.execute("INSERT OR REPLACE INTO glimpses VALUES (?, ?, ?)", (*key, glimpse))

    def glimpses(self) -> list[tuple[Frame, Glimpse]]:
        """Every frame that was analysed."""
        decode = msgspec.msgpack.Decoder(tuple[Frame, Glimpse]).decode
        return [
            decode(blob) for (blob,) in self.database.execute("SELECT glimpse FROM glimpses ORDER BY trigger, camera")
        ]

    def observations(self) -> Iterator[Observation]:
        for (text,) in self.database.execute("SELECT observation FROM observations ORDER BY trigger, camera"):
            yield msgspec.json.decode(text, type=Observation)

    def revise(self, revision: Revised) -> None:
        with self.database as database:
            if revision.whole:
                database.execute("DELETE FROM defects")
            database.executemany("DELETE FROM defects WHERE id = ?", ((name,) for name in revision.retired))
            database.executemany(
                "INSERT OR REPLACE INTO defects VALUES (?, ?, ?)",
                ((defect.row.id, defect.row.chainage_start_m, _json(defect)) for defect in revision.defects),
            )

    def defects(self) -> Iterator[Defect]:
        for (text,) in self.database.execute("SELECT defect FROM defects ORDER BY chainage_m, id"):
            yield msgspec.json.decode(text, type=Defect)

    def summarise(self, summary: Summary) -> None:
        with self.database as database:
            database.execute("INSERT OR REPLACE INTO facts VALUES ('summary', ?)", (_json(summary),))

    def summary(self) -> Summary | None:
        """None until the analysis has ended."""
        return msgspec.json.decode(text, type=Summary) if (text := self.fact("summary")) else None

    def close(self) -> None:
        self.database.close()


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
