"""A small run whose frames show a lining that the test paints, and a result of what the test says was found."""

from contextlib import closing

import cv2
import numpy as np

from models.boxes import Box
from models.findings import Findings
from models.tracing import Crack
from pipeline.coverage.glimpses import glimpse
from pipeline.register.analysis import Analysis
from pipeline.register.files import write_all
from pipeline.register.locating import Locator
from pipeline.register.measuring import spans
from pipeline.register.merging import Merger
from pipeline.register.patch import resample
from pipeline.register.records import Observation
from pipeline.register.summary import Summary
from pipeline.track.survey import Survey
from rig.events import Frame, Trigger
from rig.run.manifest import create_run
from rig.run.reader import Run
from rig.run.records import Closed
from rig.run.writer import FrameWriter, LogWriter
from tests.large_result import made_up_manifest

SIZE = (512, 272)


def grain(along, round_m):
    return 120 + 8 * np.sin(along * 150) * np.sin(round_m * 170)


def painted_result(folder, paint=grain, lines=(), direction="increasing", triggers=4, cameras=({}, {}), lost=()):
    """`paint` gives the grey at lining points, and `lines` are drawn on it in black. The run starts at 100 m."""
    manifest = made_up_manifest(SIZE, 100.0, direction, camera=list(cameras))
    create_run(folder / "run", manifest)
    survey, config = Survey(manifest), manifest.config
    pulses = [Trigger(n, config.wheel.counts(n * config.trigger.pitch_m), n * 10**8) for n in range(triggers)]
    pixels = np.stack(np.meshgrid(*map(np.arange, SIZE)), axis=-1).astype(float)
    for camera in range(len(cameras)):
        seen = survey.to_lining(Frame(camera, pulses[0], *SIZE), pixels)
        with closing(FrameWriter(folder / "run", camera, config.recording)) as writer:
            for frame in (Frame(camera, pulse, *SIZE) for pulse in pulses if (camera, pulse.number) not in lost):
                image = paint(seen[..., 0] + survey.metres(frame.trigger) - 100, seen[..., 1]).round().astype(np.uint8)
                paths = [np.array(path, np.int32) for line in lines for path in _paths(line, frame, survey)]
                writer.write(frame, cv2.polylines(image, paths, False, 20, 2))
    with closing(LogWriter(folder / "run")) as log:
        for record in (*pulses, Closed(triggers)):
            log.write(record)
    result = Analysis.for_run(folder / "result", folder / "run", manifest)
    analyse(result, lines)
    return result


def analyse(result, lines=(), wet=()):
    """A new analysis, by a model that finds these cracks, and seepage between each of these pairs of corners."""
    result.begin("painted")
    run = Run(result.run())
    survey, merger = Survey(run.manifest), Merger(run.manifest)
    for stored in (each for camera in run.cameras for each in run.frames(camera).values()):
        frame = stored.frame
        cracks = [Crack([path], 0.99) for line in lines for path in _paths(line, frame, survey)]
        corners = (np.sort(survey.to_pixels(frame, np.array(pair)), axis=0).clip(0, SIZE).astype(int) for pair in wet)
        boxes = [Box("seepage", 0.9, tuple(box.ravel().tolist())) for box in corners if np.ptp(box, axis=0).all()]
        image = run.read(stored, np.empty(frame.width * frame.height, np.uint8))
        result.observe(observation := Observation(frame, Findings(cracks, boxes), glimpse=glimpse(image)))
        merger.add(Locator(survey).locate(observation))
    result.revise(merger.revise())
    frames = len(result.glimpses())
    result.summarise(Summary(frames, frames, 0, 0, frames, 0, "none", "made up", [], [], []))
    write_all(result)


def _paths(line, frame, survey):
    pixels = survey.to_pixels(frame, resample(line, 0.02)).round()
    inside = ((pixels >= 0) & (pixels < SIZE)).all(axis=1)
    return [[(x, y) for x, y in pixels[span].astype(int).tolist()] for span in spans(inside)]
