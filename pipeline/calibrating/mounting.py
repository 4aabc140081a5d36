"""`calibrate mounting`: from a stretch of a run to each camera's pose."""

from collections.abc import Iterator

import numpy as np

from calibration.errors import InputError
from calibration.fitting.lens import rms
from calibration.fitting.mounting import MountingFit, fit_mounting
from calibration.fitting.poses import POSE
from calibration.fitting.sheets import Shot, shrunk
from calibration.tunnel import Points
from calibration.view import Optics
from pipeline.calibrating import pictures
from pipeline.calibrating.source import Source
from rig.calibration_file import FITTED_WITH, Table, calibrated, read_calibration
from rig.events import Trigger

FEWEST_TRIGGERS = 4

_LINE = "{:<12}{:>7}{:>8}{:>8}{:>9}{:>9}{:>9}{:>9}{:>8}{:>8}{:>8}"
_LENS = ("field_deg", "aspect", "centre_shift_px", "distortion")
_WIDTH_PX = 1800
_NOTABLE_WHEEL_ERROR = 0.001
_NOTABLE_MOVE_M = 0.1


def calibrate_mounting(
    source: Source, most: int, by_rings: bool, shift_mm: tuple[float, float] | None
) -> Iterator[str]:
    """Writes the poses and their picture, and yields the lines of the report."""
    manifest, config = source.run.manifest, source.config
    if manifest.mm_per_px:
        raise InputError(f"{source.run.path} holds flat images, which have no mounting. Import them with --config.")
    held = read_calibration(source.out).cameras.values() if source.out.exists() else ()
    if shift_mm and not any("tilt_deg" in camera for camera in held):
        raise InputError(
            f"{source.out} holds no mounting to shift. Calibrate without --shift-mm, then measure the shift."
        )
    triggers = _stretch(source, most)
    shots = [
        Shot(camera, stop, shrunk(image), tuple(np.multiply(stored.frame.shift_m, manifest.sign)))
        for stop, trigger in enumerate(triggers)
        for camera, frames in enumerate(source.frames)
        if (stored := frames.get(trigger.number)) and (image := source.run.read(stored)) is not None
    ]
    for index, camera in enumerate(config.cameras):
        if sum(shot.camera == index for shot in shots) < FEWEST_TRIGGERS:
            raise InputError(f"{camera.name} has too few sound frames in {source.run.path}. Mend it, and record again.")
    wheel_m = np.array([trigger.count - triggers[0].count for trigger in triggers]) * config.wheel.m_per_count
    datum_m = np.array(shift_mm) / 1000 * manifest.sign if shift_mm else None
    cameras = {camera.name: camera for camera in config.cameras}
    fit = fit_mounting(cameras, config.tunnel, manifest.sign, shots, wheel_m, by_rings, datum_m)
    yield f"{len(shots)} frames, from {manifest.chainage(triggers[0])} to {manifest.chainage(triggers[-1])}.\n"
    yield from _table(fit)
    yield from _notes(fit, source, shift_mm is not None)
    keys = {name: _keys(each, POSE) | {FITTED_WITH: _keys(each, _LENS)} for name, each in fit.optics.items()}
    yield from source.write("mounting", keys, _draw(fit))


def _keys(optics: Optics, keys: tuple[str, ...]) -> Table:
    return {key: np.round(getattr(optics, key), 6).tolist() for key in keys}


def _stretch(source: Source, most: int) -> list[Trigger]:
    """Successive triggers, moving forwards, with as many sound frames as can be had."""
    triggers = list(source.run.triggers())
    ends = np.flatnonzero(np.diff([trigger.count for trigger in triggers], append=-np.inf) <= 0) + 1
    starts = np.arange(len(triggers))
    stops = np.minimum(starts + most, ends[np.searchsorted(ends, starts, "right")])
    totals = np.cumsum([0, *(sum(each.number in frames for frames in source.frames) for each in triggers)])
    if not triggers or stops[best := (totals[stops] - totals[starts]).argmax()] - best < FEWEST_TRIGGERS:
        raise InputError(f"{source.run.path} is too short. Record 15 m of straight track, without stopping.")
    return triggers[best : stops[best]]


def _table(fit: MountingFit) -> Iterator[str]:
    yield f"{'':<19}{'RMS gap, mm':>16}{'Moved':>9}{'Degrees':>27}{'Millimetres':>24}"
    yield _LINE.format("Camera", "Ties", "before", "after", "mm", "angle", "tilt", "roll", "right", "up", "ahead")
    for camera, (name, optics) in enumerate(fit.optics.items()):
        own, pose = fit.of(camera), _keys(optics, POSE)
        gaps = (f"{rms(gaps_m[own]) * 1000:.2f}" for gaps_m in (fit.before_m, fit.after_m))
        values = (f"{value:.3f}" if key.endswith("_deg") else f"{value * 1000:.1f}" for key, value in pose.items())
        yield _LINE.format(name, own.sum(), *gaps, f"{np.hypot(*fit.moves_m[camera]) * 1000:.1f}", *values)


def _notes(fit: MountingFit, source: Source, shifted: bool) -> Iterator[str]:
    config = source.config
    if fit.joints:
        off_mm = np.median(np.abs(fit.off_joints_m)) * 1000
        yield f"\nScale: {fit.joints} ring joints {config.tunnel.ring_m:g} m apart, typically {off_mm:.1f} mm off."
    else:
        yield "\nScale: the wheel. Each 0.1% of error in it is 1 mm for every metre from the crown."
    yield f"Sway: {rms(fit.sways_m) * 1000:.1f} mm RMS on the lining. The fit allows for it, and a register can't."
    if shifted:
        yield "Datum: your shift, which is now in the file. Don't give it again."
    else:
        yield "Datum: the cameras' mean angle and place along the track stay as they were. --shift-mm corrects them."
    if abs(fit.wheel_scale - 1) > _NOTABLE_WHEEL_ERROR:
        wheel_mm = config.wheel.diameter_mm
        yield f"Note: by the rings the wheel is {wheel_mm * fit.wheel_scale:.2f} mm, not {wheel_mm:g}. Calibrate it."
    for camera, now in zip(config.cameras, fit.optics.values(), strict=True):
        if (moved_m := np.hypot(now.right_m - camera.right_m, now.up_m - camera.up_m)) > _NOTABLE_MOVE_M:
            yield f"Note: {camera.name} is {moved_m * 1000:.0f} mm from where it was. Check its lens, and [tunnel]."
    if len(groups := fit.groups()) > 1:
        apart = " | ".join(map(", ".join, groups))
        yield f"Note: no overlap joins {apart}, so the angles between those are not measured."
    if bare := [camera.name for camera in config.cameras if not camera.lens_is_calibrated]:
        yield f"Note: lenses not calibrated, so estimated from the overlaps: {', '.join(bare)}."
    recorded = source.run.manifest.config
    relocated = calibrated(recorded, source.out) if source.out.exists() else recorded
    pairs = zip(relocated.cameras, config.cameras, strict=True)
    if any(
        old.lens_is_calibrated and not np.allclose(old.lens().matrix, new.lens().matrix, 1e-4) for old, new in pairs
    ):
        yield f"Note: this run has other lenses. To relocate it, name the new ones in {source.out} too."


def _draw(fit: MountingFit) -> list[list[pictures.Picture]]:
    """The ring runs across the picture, and the track down it."""
    low, high = fit.places_m.min(axis=0) - (0.45, 0.2), fit.places_m.max(axis=0) + 0.25
    scale = min(_WIDTH_PX / (high - low)[1], _WIDTH_PX / 5 / (high - low)[0])
    places, forward = (fit.places_m - low)[:, ::-1] * scale, np.equal(*fit.cameras.T)

    def panel(when: str, gaps_m: Points, times: int) -> list[pictures.Picture]:
        picture = pictures.blank(*np.maximum((high - low)[::-1] * scale, (800, 0)))
        for kind, colour in ((forward, pictures.BLUE), (~forward, pictures.ORANGE)):
            pictures.pins(picture, places[kind], gaps_m[kind, ::-1] * scale * times, colour)
        for camera, name in enumerate(fit.optics):
            pictures.write(picture, name, np.median(places[forward & fit.of(camera), 0]) - 4 * len(name), 18)
        text = (
            f"{when}: RMS {rms(gaps_m) * 1000:.2f} mm, drawn x {times}. Blue ties are forward, orange between cameras"
        )
        return [pictures.captioned(picture, text)]

    return [panel("Before", fit.before_m, 1), panel("After", fit.after_m, 100)]
