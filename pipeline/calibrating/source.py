"""The run that `calibrate mounting` or `calibrate flat` measures, and the file that it adds to."""

from collections.abc import Iterator
from pathlib import Path

from calibration.errors import InputError
from pipeline.calibrating.pictures import SUFFIX, Picture, save
from rig.calibration_file import Calibration, Table, calibrated, update_calibration
from rig.config import load_config
from rig.run.reader import Run


class Source:
    """`config` is the run's rig, or the one in `rig`, with whatever `out` already holds applied to it."""

    def __init__(self, run: Path, rig: Path | None, out: Path) -> None:
        self.run, self.out = Run(run), out
        recorded = self.run.manifest.config
        config = load_config(rig) if rig else recorded
        theirs, ours = ([(c.name, c.width, c.height) for c in each.cameras] for each in (config, recorded))
        if theirs != ours:
            raise InputError(f"{rig}'s cameras differ from {run}'s in name, order or size. Give the rig that made it.")
        self.config = calibrated(config, out) if out.exists() else config
        flawed = {(flaw.camera, flaw.trigger.number) for flaw in self.run.flaws()}
        self.frames = [
            {
                number: stored
                for number, stored in sorted(self.run.frames(index).items())
                if (index, number) not in flawed
                and not stored.frame.uncertain
                and (stored.frame.width, stored.frame.height) == (camera.width, camera.height)
            }
            for index, camera in enumerate(config.cameras)
        ]

    def write(self, subject: str, cameras: dict[str, Table], picture: list[list[Picture]]) -> Iterator[str]:
        """Yields the last lines of the report."""
        update_calibration(self.out, Calibration(cameras=cameras))
        save(path := self.out.with_suffix(f".{subject}{SUFFIX}"), picture)
        yield f"Wrote {self.out} and {path}."
        yield f'Name it at the top of rig.toml, as calibration = "{self.out.name}", or use relocate --calibration.'
