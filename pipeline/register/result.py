"""The result folder's database: the observations, and the register that was made from them."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from calibration.errors import InputError
from pipeline.coverage.glimpses import Glimpse
from pipeline.register.by_frame import ByFrame
from pipeline.register.opening import connect
from pipeline.register.records import Defect, Observation, Revised, Revision
from pipeline.register.schema import DEFECTS
from pipeline.register.summary import Summary
from pipeline.track.landmarks import Landmarks
from pipeline.track.records import Corrections, Track
from pipeline.track.survey import Survey
from rig.events import Frame
from rig.run import manifest as manifests
from rig.run.manifest import Manifest, read_manifest

Table = Literal["defects", "merged", "draft"]

FILE = "result.sqlite"


class Result:
    """Any thread may use it, but only one at a time may write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = connect(folder / FILE)
        self.database.execute("PRAGMA synchronous = NORMAL")
        self.observed = ByFrame(
            self.database, "observation FROM observations", msgspec.json.Decoder(Observation).decode
        )

    @classmethod
    def open(cls, folder: Path, run: Path | None = None) -> Result:
        """An existing result, even one that is being written. `run` says where its run has moved to, and is kept."""
        if not (folder / FILE).exists():
            hint = f"Give {folder / 'result'}" if (folder / "result" / FILE).exists() else "Give the folder of a result"
            raise InputError(f"{folder} has no {FILE}. {hint}.")
        try:
            result = cls(folder)
            run_id, place = result.fact("run_id"), run or result.run()
            if not (run or (place / manifests.FILE).exists()):
                raise InputError(f"The run of {folder} is no longer at {place}. Give --run with its new place.")
            if (manifest := read_manifest(place)).id != run_id:
                raise InputError(f"{place} is not the run that {folder} was made from. Give --run with that one.")
            if place.resolve() != result.run():
                result._remember(place, manifest)
        except sqlite3.DatabaseError as error:
            fix = "Check that its folder can be written to, or replay the run into another"
            raise InputError(f"{folder / FILE}: {error}. {fix}.") from error
        return result

    def run(self) -> Path:
        return (self.folder.resolve() / str(self.fact("run_path"))).resolve()

    def corrections(self) -> Corrections:
        return self._read("corrections", Corrections) or Corrections(read_manifest(self.run()))

    def for_merging(self, corrected: Manifest) -> Manifest:
        """Rows are merged from the recorded start, so that a corrected one only has to slide them."""
        recorded = read_manifest(self.run())
        rings = corrected.rings if corrected.start == recorded.start else replace(corrected.rings, number=None)
        return replace(corrected, start=recorded.start, rings=rings)

    def survey(self) -> Survey:
        """That of the rows as they stand. Until the analysis has ended, they are placed by the wheel alone."""
        manifest = self.corrections().manifest
        if track := self._read("track", Track):
            return Survey(manifest, track)
        return Survey(self.for_merging(manifest), self._read("provisional_track", Track))

    def fact(self, name: str) -> str | None:
        found = self.database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return str(found[0]) if found else None

    def observe(self, observation: Observation) -> None:
        frame, landmarks = observation.frame, observation.landmarks
        key, seen = (frame.trigger.number, frame.camera), _json(replace(observation, glimpse=None, landmarks=None))
        with self.database as database:
            database.execute("INSERT OR REPLACE INTO observations VALUES (?, ?, ?)", (*key, seen))
            if observation.glimpse:
                glimpse = msgspec.msgpack.encode((frame, observation.glimpse))
                database.execute("INSERT OR REPLACE INTO glimpses VALUES (?, ?, ?)", (*key, glimpse))
            if landmarks:
                blobs = (msgspec.msgpack.encode((frame, each)) for each in (Landmarks(landmarks.joints_px), landmarks))
                database.execute("INSERT OR REPLACE INTO landmarks VALUES (?, ?, ?, ?)", (*key, *blobs))

    def glimpses(self) -> ByFrame[tuple[Frame, Glimpse]]:
        """Every frame that was analysed."""
        return ByFrame(self.database, "glimpse FROM glimpses", msgspec.msgpack.Decoder(tuple[Frame, Glimpse]).decode)

    def landmarks(self, only_joints: bool = False) -> ByFrame[tuple[Frame, Landmarks]]:
        source = f"{'joints' if only_joints else 'landmarks'} FROM landmarks"
        return ByFrame(self.database, source, msgspec.msgpack.Decoder(tuple[Frame, Landmarks]).decode)

    def observations(self, triggers: Iterable[int] | None = None) -> Iterator[Observation]:
        """Without their glimpses and landmarks."""
        if triggers is None:
            return self.observed.values()
        return (each for number in triggers for each in self.observed.values(number, number))

    def revise(self, revision: Revision, table: Table = "defects") -> None:
        with self.database:
            self._put(table, map(_stored, revision.defects), revision.retired, revision.whole)

    def publish(self, revised: Revised) -> None:
        rows = ((each.brief.row.id, each.brief.row.chainage_start_m, each.stored) for each in revised.entries)
        with self.database:
            self._put("defects", rows, revised.retired, revised.whole)

    def defects(self, table: Table = "defects") -> Iterator[Defect]:
        return self.read_as(Defect, table)

    def read_as[T](self, kind: type[T], table: Table = "defects") -> Iterator[T]:
        """Each defect by chainage, as a type that may have only some of its fields."""
        decode = msgspec.json.Decoder(kind).decode
        return (
            decode(text) for (text,) in self.database.execute(f"SELECT defect FROM {table} ORDER BY chainage_m, id")
        )

    def row_count(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM defects").fetchone()[0])

    def keep_merged(self, manifest: Manifest, revisions: Iterable[Revision] | None = None) -> None:
        """The rows that merging with that manifest gives: by default, the register as it stands."""
        with self.database as database:
            database.execute("DELETE FROM facts WHERE name = 'merged_with'")
            database.execute("DELETE FROM merged")
            if revisions is None:
                database.execute("INSERT INTO merged SELECT * FROM defects")
        for revision in revisions or ():  # a commit for each, so that a review never has long to wait
            self.revise(revision, "merged")
        with self.database:
            self._write(merged_with=_geometry(manifest))

    def has_merged(self, manifest: Manifest) -> bool:
        """Whether they were kept for the same rig, direction and grades."""
        return self.fact("merged_with") == _json(_geometry(manifest))

    def draft(self, revisions: Iterable[Revision]) -> Iterator[Defect]:
        """The rows that they leave, by way of a temporary table."""
        self.database.execute(f"CREATE TEMP TABLE IF NOT EXISTS draft {DEFECTS}")
        for revision in revisions:
            self.revise(revision, "draft")
        return self.defects("draft")

    def keep_provisional(self, track: Track) -> None:
        with self.database:
            self._write(provisional_track=track)

    def settle(
        self, track: Track, defects: Iterable[Defect], summary: Summary, corrections: Corrections | None
    ) -> None:
        """Of two defects with one ID, the later stands."""
        with self.database:
            self._put("defects", map(_stored, defects), [], whole=True)
            self._write(track=track, summary=summary, corrections=corrections)

    def summarise(self, summary: Summary) -> None:
        with self.database:
            self._write(summary=summary)

    def summary(self) -> Summary | None:
        """None until the analysis has ended."""
        return self._read("summary", Summary)

    def close(self) -> None:
        self.database.close()

    def _remember(self, run: Path, manifest: Manifest) -> None:
        with self.database as database:
            facts = {"run_id": manifest.id, "run_path": os.path.relpath(run.resolve(), self.folder.resolve())}
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())

    def _read[T](self, name: str, kind: type[T]) -> T | None:
        return msgspec.json.decode(text, type=kind) if (text := self.fact(name)) else None

    def _write(self, **facts: object) -> None:
        given = ((name, _json(fact)) for name, fact in facts.items() if fact is not None)
        self.database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", given)

    def _put(self, table: Table, rows: Iterable[tuple[str, float, str]], retired: list[str], whole: bool) -> None:
        if whole:
            self.database.execute(f"DELETE FROM {table}")
        self.database.executemany(f"DELETE FROM {table} WHERE id = ?", ((name,) for name in retired))
        self.database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", rows)


def _stored(defect: Defect) -> tuple[str, float, str]:
    return defect.row.id, defect.row.chainage_start_m, _json(defect)


def _geometry(manifest: Manifest) -> object:
    config = manifest.config
    return config.cameras, config.tunnel, config.wheel.m_per_count, manifest.direction, manifest.grades


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()
