"""A synthetic tunnel that repeats every 12 m, so a run of any length is quick to make and its register is known."""

from contextlib import closing

import cv2
import numpy as np

from pipeline.track.survey import Survey
from rig.events import Frame, Loss, Marker, Trigger
from rig.run.manifest import create_run
from rig.run.records import Closed
from rig.run.writer import FrameWriter, LogWriter
from tests.large_result import LOST, START_M, made_up_manifest

SIZE = (128, 68)
CAMERAS = 2
PITCH_M, PERIOD = 0.75, 16  # triggers, which is ten rings
CRACKS_A_PERIOD = 8

_CELL_M, _ROUND_M = 0.005, 4.0


def pictures(manifest):
    """By camera, and by trigger within the period."""
    chance, shape = np.random.default_rng(0), (round(_ROUND_M / _CELL_M), round(PERIOD * PITCH_M / _CELL_M))
    lining = 120 + cv2.GaussianBlur(chance.normal(0, 28, shape), (0, 0), 2)
    for at_m in np.arange(0.5, PERIOD * PITCH_M, manifest.config.tunnel.ring_m):
        lining[:, round(at_m / _CELL_M) - 2 : round(at_m / _CELL_M) + 2] *= 0.6
    for index in range(CRACKS_A_PERIOD):
        angles = 0.9 + chance.normal(0, 0.45, 40)
        line = (0.1 + 1.45 * index, 0.8 + index % 3 * 0.7) + 0.03 * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        ).cumsum(axis=0)
        cv2.polylines(lining, [(line / _CELL_M).astype(np.int32)], False, 40, 3)
    survey, pixels, seen = Survey(manifest), np.stack(np.meshgrid(*map(np.arange, SIZE)), axis=-1).astype(float), []
    lining = cv2.GaussianBlur(lining, (0, 0), 0.8).astype(np.float32)
    for camera in range(len(manifest.config.cameras)):
        points = survey.to_lining(Frame(camera, Trigger(0, 0, 0), *SIZE), pixels) + np.array([-START_M, _ROUND_M / 2])
        cells = [((points + np.array([step * PITCH_M, 0])) / _CELL_M).astype(np.float32) for step in range(PERIOD)]
        images = (cv2.remap(lining, each, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) for each in cells)
        seen.append([image.clip(0, 255).astype(np.uint8) for image in images])
    return seen


def endless_run(path, steps, cameras=CAMERAS):
    """`steps` is where each trigger is, in pitches from the start. There is a slip, a marker and a loss every 200 m."""
    manifest = made_up_manifest(SIZE, camera=[{}] * cameras)
    create_run(path, manifest)
    wheel, triggers = manifest.config.wheel, []
    with closing(LogWriter(path)) as log:
        for number, step in enumerate(steps):
            slipped_m = 0.06 * ((number + 100) // 267)
            triggers.append(trigger := Trigger(number, wheel.counts(step * PITCH_M - slipped_m), number * 135_000_000))
            log.write(trigger)
            if number % 267 == 266:
                log.write(Marker(f"{START_M + step * PITCH_M} m", trigger.count, trigger.time_ns))
            if _is_lost(0, number):
                log.write(Loss(0, trigger, LOST))
        log.write(Closed(len(triggers)))
    for camera, images in enumerate(pictures(manifest)):
        with closing(FrameWriter(path, camera, manifest.config.recording)) as writer:
            for trigger, step in zip(triggers, steps, strict=True):
                if not _is_lost(camera, trigger.number):
                    writer.write(Frame(camera, trigger, *SIZE), images[step % PERIOD])
    return path


def _is_lost(camera, number):
    return camera == 0 and number % 267 == 50
