"""A result while it is being made: begun, perhaps taken up again after an interruption, and finished."""

import sqlite3
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from calibration.errors import InputError
from pipeline.errors import describe
from pipeline.register.result import FILE, Result
from pipeline.register.schema import SCHEMA
from pipeline.register.summary import Summary
from pipeline.track.records import Corrections
from pipeline.track.settling import merge_by_wheel, settle
from rig.events import Frame
from rig.run.manifest import Manifest

_BY_FRAME = ("observations", "glimpses", "landmarks")
_CONCLUDED = "facts WHERE name IN ('summary', 'track', 'provisional_track', 'merged_with')"


class Analysis(Result):
    """Its facts `method` and `backends` say what made the observations that it holds."""

    @classmethod
    def for_run(cls, folder: Path, run: Path, manifest: Manifest) -> Analysis:
        """Makes the result, or opens an earlier analysis of the same run."""
        if folder.resolve().is_relative_to(run.resolve()):
            raise InputError(f"{folder} is inside the run, which analysis never writes to. Choose another --out.")
        if not (folder / FILE).exists() and (folder / "register.csv").exists():
            raise InputError(f"{folder} holds a register.csv with no {FILE}. Choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            result = cls(folder)
            result.database.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{folder / FILE}: {error}. Choose another --out.") from error
        if result.fact("run_id") not in (None, manifest.id):
            raise InputError(f"{folder} holds the result of another run. Choose another --out.")
        result._remember(run, manifest)
        return result

    def begin(self, method: str, corrections: Corrections | None = None) -> None:
        """Drops an earlier analysis. Reviews stay, and so do the corrections unless there are new ones."""
        with self.database as database:
            for rows in (*_BY_FRAME, "defects", "merged", _CONCLUDED):
                database.execute(f"DELETE FROM {rows}")
            self._write(method=method, backends=[], corrections=corrections)

    def resume(self, stale: Iterable[Frame], corrections: Corrections | None = None) -> None:
        """Keeps the observations of all but the `stale` frames, and nothing that was concluded from them."""
        keys = [(frame.trigger.number, frame.camera) for frame in stale]
        with self.database as database:
            database.execute(f"DELETE FROM {_CONCLUDED}")
            for table in _BY_FRAME:
                database.executemany(f"DELETE FROM {table} WHERE trigger = ? AND camera = ?", keys)
            self._write(corrections=corrections)

    def is_by(self, method: str) -> bool:
        return self._read("method", str) == method

    def is_finished(self, frames_expected: int) -> bool:
        """A run that was continued has grown since its result was."""
        told = self.summary()
        return bool(told and told.frames_expected == frames_expected and told.frames_analysed == told.frames_recorded)

    def backends(self) -> set[str]:
        return set(self._read("backends", list[str]) or ())

    def add_backend(self, backend: str) -> None:
        backends = sorted(self.backends() | {backend})
        with self.database:
            self._write(backends=backends)

    def finish(self, summary: Summary, is_merged: bool, rate: Callable[[float], float]) -> Summary:
        """`is_merged` says that the register is up to date. `rate` gives frames/s, from the seconds that this took."""
        began_s = time.monotonic()
        if is_merged:
            self.keep_merged(self.for_merging(self.corrections().manifest))
        try:
            summary = settle(self, summary)
        except Exception as error:  # The night's register matters more than its correction.
            summary.problems.append(f"The track couldn't be fitted, so rows are placed by the wheel: {describe(error)}")
            if not is_merged:
                merge_by_wheel(self)
        self.summarise(summary := replace(summary, frames_per_s=round(rate(time.monotonic() - began_s), 1)))
        return summary
