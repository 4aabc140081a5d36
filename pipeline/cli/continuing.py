"""`run --continue`: whether this rig may go on with that run, and from where."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from calibration.chainage import Chainage, read_chainage
from calibration.errors import InputError
from calibration.line import load_line
from pipeline.cli import placing
from pipeline.track.correcting import described
from rig.config import RigConfig
from rig.run.checks import open_run
from rig.run.manifest import FILE, require_free
from rig.run.records import Continued

# These say how a device is reached or how the host copes, and nothing about the frames.
_MAY_CHANGE = {"port", "producer", "analysis", "max_gb", "warn_km", "buffer_frames"}


def require_new(run: Path) -> None:
    if (run / FILE).exists():
        raise InputError(
            f"{run} already exists, and a run is never overwritten. To go on with it, add --continue and give "
            "--start the chainage where the cameras are now. For a new run, choose another --out."
        )
    require_free(run)


class Continuation:
    """`manifest` is the run's, with the rig as it is now. A `place` holds the values of the placing options."""

    def __init__(self, rig: RigConfig, path: Path, place: dict[str, Any]) -> None:
        if not (path / FILE).exists():
            raise InputError(f"There is no run in {path} to continue. Give its --out, or leave out --continue.")
        run = open_run(path)
        was, triggers = run.manifest, run.triggers()
        if was.origin != "vehicle":
            raise InputError(f"{path} is {was.origin}, and only the vehicle's runs go on. Choose another --out.")
        if key := _difference(msgspec.to_builtins(was.config), msgspec.to_builtins(rig), ""):
            raise InputError(f"The rig's {key} has changed since {path} began. Put it back, or start a new run.")
        if described(was, place) != was or load_line(place["line"]).notation not in (None, was.start.notation):
            raise InputError(
                f"--line, --ring and --grades differ from those that {path} began with. Leave them out; "
                "a ring can be typed during the run."
            )
        self.manifest = replace(was, config=rig)
        counts = [0, *(event.count for event in run.log.notes if isinstance(event, Continued))]
        self._began_m, self._ended_m = was.metres(counts[-1]), was.metres(triggers[-1].count if triggers else 0)

    def understand(self, place: dict[str, Any]) -> str:
        """What was understood, so that the crew can catch a wrong chainage."""
        manifest, start = self.manifest, self._read(place)
        on_m = manifest.sign * (start.metres - self._ended_m)
        words = f"The run broke off at {manifest.start.notation.write(self._ended_m)} by the wheel, "
        words += f"{abs(on_m):.1f} m {'behind' if on_m >= 0 else 'ahead of'} you."
        if on_m > manifest.config.trigger.pitch_m:
            words += " To image that stretch, back up over it."
        from_here = replace(manifest, start=start, rings=replace(manifest.rings, number=None))
        return f"Continuing. {placing.echo(from_here)} {words}"

    def start(self, place: dict[str, Any]) -> Chainage:
        """The likeliest slip is to recall the last command, and leave its --start as it was."""
        start, write = self._read(place), self.manifest.start.notation.write
        has_moved = abs(self._ended_m - self._began_m) > self.manifest.config.trigger.pitch_m
        if has_moved and abs(start.metres - self._began_m) < self.manifest.config.wheel.m_per_count:
            raise InputError(
                f"{write(start.metres)} is where the run last started, and it got to {write(self._ended_m)}. "
                "Give the chainage where the cameras are now. To do it all again, start a new run."
            )
        return start

    def _read(self, place: dict[str, Any]) -> Chainage:
        if place["direction"] != (direction := self.manifest.direction):
            raise InputError(f"That run's direction is {direction}. Face that way, or start a new run.")
        return read_chainage(place["start"], line=self.manifest.start.notation)


def _difference(was: Any, now: Any, key: str) -> str:
    """The first setting that differs and matters, if there is one."""
    if isinstance(was, dict) and isinstance(now, dict):
        parts = [(was.get(name), now.get(name), f"{key}.{name}") for name in sorted((was | now).keys() - _MAY_CHANGE)]
    elif isinstance(was, list | tuple) and isinstance(now, list | tuple) and len(was) == len(now):
        parts = [(one, other, f"{key}[{at}]") for at, (one, other) in enumerate(zip(was, now, strict=True), 1)]
    else:
        return "" if was == now else key.lstrip(".")
    return next(filter(None, (_difference(*part) for part in parts)), "")
