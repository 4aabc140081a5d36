"""Scores widths, lengths and rows for each crack, with the default model and gauge.

python -m tests.benchmarks.crack_sizes varied|plain SEED...
python -m tests.benchmarks.crack_sizes photographs DATA SPLIT [DARKEST PALEST]
"""

import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from calibration.chainage import Chainage
from models.analyser import Analyser
from models.presets import load_preset
from pipeline.accuracy import accuracy
from pipeline.gauging.sections import read_sections
from pipeline.machine import reuse_large_buffers
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger
from pipeline.register.records import Observation
from pipeline.track.survey import Survey
from pipeline.truth import Drawn, compare, imaged_truth
from rig.config import resolve_config
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest
from sim.lining import Lining, Renderer
from tests.drawn_cracks import backgrounds, measured_on

TRIGGERS, PHOTOGRAPHS = 12, 300
# Off the axis and distorted, so that the scale differs between cameras and across each frame.
OPTICS = {"right_m": 0.15, "up_m": -0.2, "tilt_deg": 3, "distortion": [-0.08, 0.02, 0, 0, 0]}


def simulated(analyser, seed, varied):
    run = Manifest(resolve_config({"all_cameras": OPTICS}, Path("rig.toml")), "simulated", Chainage(0))
    config, random = run.config, np.random.default_rng(seed)
    lining = Lining(config.tunnel, seed)
    triggers = [Trigger(number, config.wheel.counts(number * config.trigger.pitch_m), 0) for number in range(TRIGGERS)]
    locator, merger = Locator(Survey(run)), Merger(run)
    for camera, optics in enumerate(config.cameras):
        renderer, more_blur_px = Renderer(lining, config.view(camera)), random.uniform(0.1, 0.75)
        for trigger in triggers:
            image = renderer.frame(run.metres(trigger.count), trigger.number)
            image = cv2.GaussianBlur(image, (0, 0), more_blur_px) if varied else image
            (findings,) = analyser.analyse([image])
            sections = read_sections(image, [path for crack in findings.cracks for path in crack.paths])
            frame = Frame(camera, trigger, optics.width, optics.height)
            merger.add(locator.locate(Observation(frame, findings, sections=sections)))
    drawn = [
        Drawn(each.kind, each.paths, each.widths_mm) for each in lining.defects(-2, run.metres(triggers[-1].count) + 2)
    ]
    return compare(merger.revise().defects, imaged_truth(drawn, run, triggers))


def main(kind, *arguments):
    reuse_large_buffers()
    cv2.setNumThreads(1)
    analyser = Analyser(load_preset("live"), "cpu", 1, print)
    if kind == "photographs":
        data, split, *darkness = arguments
        random, ranges = np.random.default_rng(1), {"darkness": sorted(map(float, darkness))} if darkness else {}
        pictures = islice(backgrounds(Path(data), split, random), PHOTOGRAPHS)
        pairs = measured_on(pictures, random, lambda image, _: next(analyser.analyse([image])).cracks, **ranges)
    else:
        comparisons = [simulated(analyser, int(seed), kind == "varied") for seed in arguments]
        pairs = [pair for each in comparisons for pair in each.paired_cracks()]
        rows = [count for each in comparisons for count in each.rows_per_crack()]
        print(f"{np.mean(rows):.3f} rows for each of {len(rows)} cracks found; {len(pairs)} have one row to themselves")
    print(repr(accuracy(pairs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
