"""Changes a manifest as the options of `run`, `import`, `replay` and `relocate` say, where they are given."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from calibration.chainage import Chainage, Notation, names_a_track, read_chainage
from calibration.errors import InputError
from calibration.grades import load_grades
from calibration.line import Rings, load_line
from calibration.notations import read_written
from calibration.odometry import Wheel
from pipeline.track.markers import ring_number
from rig.calibration_file import calibrated
from rig.run.manifest import Manifest


def described(manifest: Manifest, given: Mapping[str, Any]) -> Manifest:
    """With the rings and grades that are given. Its start must already be on the line that is given."""
    line, rings = load_line(given.get("line")), manifest.rings
    rings = replace(
        rings,
        numbers=given.get("ring_numbers") or line.ring_numbers or rings.numbers,
        pitch_m=given.get("ring_pitch") or line.ring_pitch_m or rings.pitch_m,
    )
    if given.get("ring") is not None:
        rings = _with_ring(rings, given["ring"], manifest.start.notation)
    return replace(
        manifest, rings=rings, grades=load_grades(given["grades"]) if given.get("grades") else manifest.grades
    )


def corrected(manifest: Manifest, given: Mapping[str, Any]) -> Manifest:
    config, direction = manifest.config, given.get("direction") or manifest.direction
    if manifest.origin == "imported" and (given.get("wheel") or direction != manifest.direction):
        raise InputError("An imported run has no wheel or direction. Correct its frames.csv and import it again.")
    if path := given.get("calibration"):
        if manifest.mm_per_px:
            raise InputError(f"{path} is a rig's calibration, and these are flat images. Leave it out.")
        config = calibrated(config, path)
        config = replace(config, wheel=manifest.config.wheel) if manifest.origin == "imported" else config
    if diameter_mm := given.get("wheel"):
        config = replace(config, wheel=Wheel(diameter_mm, config.wheel.counts_per_turn))
    start = _start(manifest.start, given.get("start"), load_line(given.get("line")).notation)
    return described(replace(manifest, config=config, start=start, direction=direction), given)


def _start(was: Chainage, text: str | None, line: Notation | None) -> Chainage:
    old = was.notation
    if text is None and line:
        try:
            return read_chainage(
                old.write(was.metres) + " m" * (old.style == "metres" and not old.equations), line=line
            )
        except InputError as error:
            raise InputError(f"The run's start doesn't fit that line, so give --start too. {error}") from error
    if text is None:
        return was
    if line or old.equations:
        return read_chainage(text, line=line or old)
    # With no equations to keep, a start in another notation or on another track corrects that too.
    written = read_written(text, usual=old.style)
    says_more = written.style not in (old.style, "metres") or names_a_track(written.prefix)
    return Chainage(written.metres, Notation(written.style, written.prefix) if says_more else old)


def _with_ring(rings: Rings, text: str, line: Notation) -> Rings:
    name, at, chainage = unicodedata.normalize("NFKC", text).partition("@")
    if (number := ring_number(name)) is None:
        raise InputError(f"--ring: {text!r} isn't a ring. Write it like 1234, or 1234@K12+345.6.")
    return replace(rings, number=number, at=line.write(read_chainage(chainage, line=line).metres) if at else None)
