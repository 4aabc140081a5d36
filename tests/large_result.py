"""Quickly makes a run and its result, with made-up defects that the frames don't show.

python -m tests.large_result DIR    # 10,000 defects over 5 km, in DIR/run and DIR/result
"""

import sys
from contextlib import closing
from pathlib import Path

import cv2
import msgspec
import numpy as np
from msgspec.structs import replace

from calibration.chainage import Chainage
from models.findings import Findings
from pipeline.coverage.glimpses import glimpse
from pipeline.register.analysis import Analysis
from pipeline.register.files import write_all
from pipeline.register.records import Defect, Observation, Revision, Row
from pipeline.register.summary import Summary
from rig.config import resolve_config
from rig.events import Frame, Loss, Trigger
from rig.run.ledger import Setbacks
from rig.run.manifest import Manifest, create_run
from rig.run.records import Closed
from rig.run.writer import FrameWriter, LogWriter

START_M = 12300.0
LOST = "camera disconnected"
DIFFERENT_FRAMES = 5
_SMALL_PX = 2048  # of wider frames, only the first few are recorded whole: five kilometres would take 240 GB


def large_result(folder, length_m=5000, defects=10_000, size=(32, 17), seed=0, **table):
    """Returns the result's folder. cam3 loses 12 frames a third of the way in, and cam6 has 6 dark ones later."""
    manifest = made_up_manifest(size, **table)
    triggers = round(length_m / manifest.config.trigger.pitch_m)
    faults = {(2, triggers // 3 + each): "lost" for each in range(12)}
    faults |= {(5, triggers * 2 // 3 + each): "dark" for each in range(6)}
    places_m = np.arange(triggers) * manifest.config.trigger.pitch_m
    return made_up_result(folder, manifest, places_m, made_up_defects(manifest, length_m, defects, seed), faults)


def made_up_manifest(size=(32, 17), start_m=START_M, direction="increasing", **table):
    """`table` has more of rig.toml's keys."""
    small = {"all_cameras": {"width": size[0], "height": size[1]}, "recording": {"codec": "raw"}}
    return Manifest(resolve_config(small | table, Path("rig.toml")), "simulated", Chainage(start_m), direction)


def made_up_result(folder, manifest, places_m, defects=(), faults=None, finished=True):
    """`places_m` is the distance travelled at each trigger. `faults` maps (camera, trigger) to lost, dark or behind."""
    run, config, faults = folder / "run", manifest.config, faults or {}
    create_run(run, manifest)
    triggers = [Trigger(n, config.wheel.counts(place_m), n * 270_000_000) for n, place_m in enumerate(places_m)]
    losses, analysed = [], []
    for camera, settings in enumerate(config.cameras):
        images = [_concrete(settings.width, settings.height, camera * 5 + each) for each in range(DIFFERENT_FRAMES)]
        images.append(images[0] // 20)
        glimpses = [glimpse(image) for image in images]
        with closing(FrameWriter(run, camera, config.recording)) as writer:
            for trigger in triggers:
                if (fault := faults.get((camera, trigger.number))) == "lost":
                    losses.append(Loss(camera, trigger, LOST))
                    continue
                frame = Frame(camera, trigger, settings.width, settings.height)
                shown = -1 if fault == "dark" else trigger.number % DIFFERENT_FRAMES
                stub = settings.width > _SMALL_PX and trigger.number >= DIFFERENT_FRAMES
                writer.write(frame, images[shown][:1, :1] if stub else images[shown])
                if fault != "behind":
                    analysed.append((frame, glimpses[shown]))
    with closing(LogWriter(run)) as log:
        for record in (*triggers, *losses, Closed(len(triggers))):
            log.write(record)
    with closing(Analysis.for_run(folder / "result", run, manifest)) as result:
        _store(result, analysed)
        result.revise(Revision(list(defects), [], whole=True))
        expected = len(triggers) * len(config.cameras)
        counts = (expected, expected - len(losses), len(losses), 0, len(analysed))
        if finished:
            result.summarise(Summary(*counts, 0, "none", "made up", Setbacks(losses).gaps(manifest), [], []))
        write_all(result)
    return folder / "result"


def made_up_defects(manifest, length_m, count, seed=0):
    """Mostly fine cracks. About one in twenty is 1 mm or wider."""
    chance, defects = np.random.default_rng(seed), []
    for number, travelled_m in enumerate(np.sort(chance.uniform(0, length_m - 1, count))):
        kind = ("crack", "seepage", "spalling")[np.searchsorted([0.85, 0.95], chance.random())]
        origin = np.array([manifest.start.metres + manifest.sign * travelled_m, chance.uniform(-5.5, 5.5)])
        if kind == "crack":
            angles = chance.uniform(0, 2 * np.pi) + chance.normal(0, 0.15, 30).cumsum()
            steps = np.column_stack([np.cos(angles), np.sin(angles)]) * chance.uniform(0.004, 0.025)
            line, width_mm = origin + steps.cumsum(axis=0), round(float(chance.lognormal(-1.2, 0.73)), 2)
        else:
            line = origin + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * chance.uniform(0.08, 0.5, 2)
            width_mm = None
        defects.append(made_up_defect(manifest, f"{'C' if kind == 'crack' else 'A'}{number}-1-1", line, kind, width_mm))
    return defects


def made_up_defect(manifest, name, line, kind="crack", width_mm=None, **fields):
    line = np.asarray(line, float)
    (start_m, left_m), (end_m, right_m) = line.min(axis=0).round(3).tolist(), line.max(axis=0).round(3).tolist()
    length_m = np.hypot(*np.diff(line, axis=0).T).sum() if kind == "crack" else np.ptp(line, axis=0).max()
    angle_deg = np.degrees(np.arctan2(right_m - left_m, end_m - start_m))
    row = Row(
        id=name,
        kind=kind,
        chainage_start=manifest.start.notation.write(start_m),
        chainage_end=manifest.start.notation.write(end_m),
        chainage_start_m=start_m,
        chainage_end_m=end_m,
        ring=int(abs(start_m - START_M) / manifest.config.tunnel.ring_m) + 1,
        clock=manifest.config.tunnel.clock((left_m + right_m) / 2),
        length_mm=round(length_m * 1000),
        orientation="longitudinal" if angle_deg <= 30 else "oblique" if angle_deg <= 60 else "circumferential",
        confidence=0.9,
        round_start_m=left_m,
        round_end_m=right_m,
    )
    if width_mm is not None:
        low, high, widest = (round(width_mm * share, 2) for share in (0.8, 1.2, 1.5))
        row = replace(row, width_mm=width_mm, width_low_mm=low, width_high_mm=high, width_max_mm=widest)
        row = replace(row, grade=manifest.grades.of(width_mm))
    return Defect(replace(row, **fields), [[(along, round_m) for along, round_m in line.round(5).tolist()]])


def _concrete(width, height, seed):
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 30, (height, width)), (0, 0), 0.8)
    return (grain + 120 + seed % 5 * 3).clip(0, 255).astype(np.uint8)


def _store(result, analysed):
    """As Result.observe does, but in one transaction."""
    keys = [(frame.trigger.number, frame.camera) for frame, _ in analysed]
    seen = [msgspec.json.encode(Observation(frame, Findings([], []))).decode() for frame, _ in analysed]
    with result.database as database:
        for table, values in (("observations", seen), ("glimpses", map(msgspec.msgpack.encode, analysed))):
            rows = sorted((*key, value) for key, value in zip(keys, values, strict=True))
            database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)


if __name__ == "__main__":
    print(large_result(Path(sys.argv[1])))
