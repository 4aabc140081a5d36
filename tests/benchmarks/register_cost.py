"""The CPU time a frame of gauging, locating and merging, on real photographs and on a frame that is dense with cracks.

python -m tests.benchmarks.register_cost FOLDER_OF_PHOTOGRAPHS
"""

import sys
import time
from collections import Counter
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np

from calibration.chainage import Chainage
from models.analyser import Analyser
from models.findings import Findings
from models.images import list_images, read_grey
from models.presets import load_preset
from models.tracing import Crack
from pipeline.gauging.sections import read_sections
from pipeline.machine import collect_seldom
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger
from pipeline.register.records import Observation
from pipeline.track.survey import Survey
from rig.config import load_config
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest
from tests.concrete import length_px

HEIGHT, WIDTH, TRIGGERS = 2168, 4096, 12
REVISE_EVERY = 16  # frames: half a second's worth


def dense(random):
    """50,000 px of line, in 200 cracks."""
    angles = random.uniform(0, 6.3, (200, 1)) + random.normal(0, 0.4, (200, 21))
    steps = 12.5 * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    paths = random.uniform(250, (WIDTH - 250, HEIGHT - 250), (200, 1, 2)) + steps.cumsum(axis=1)
    return Findings([Crack([list(map(tuple, path))], 0.9) for path in paths.astype(int).tolist()], [])


def report(label, seen, triggers):
    run, spent = Manifest(load_config(None), "simulated", Chainage(0)), Counter()
    locator, merger = Locator(Survey(run)), Merger(run)

    def timed(step, call, *arguments):
        began = time.process_time()
        value = call(*arguments)
        spent[step] += (time.process_time() - began) * 1000 / (8 * triggers)
        return value

    for index, ((number, camera), (image, findings)) in enumerate(zip(product(range(triggers), range(8)), cycle(seen))):
        frame = Frame(camera, Trigger(number, run.config.wheel.counts(0.75 * number), 0), WIDTH, HEIGHT)
        sections = timed("gauge", read_sections, image, [path for crack in findings.cracks for path in crack.paths])
        timed("merge", merger.add, timed("locate", locator.locate, Observation(frame, findings, sections=sections)))
        if (index + 1) % REVISE_EVERY == 0:
            timed("revise", merger.revise)
    line_px = np.mean([sum(length_px(crack) for crack in findings.cracks) for _, findings in seen])
    print(f"{label}, {line_px:.0f} px of line a frame:", ", ".join(f"{step} {ms:.1f} ms" for step, ms in spent.items()))


def main(folder):
    cv2.setNumThreads(1)
    collect_seldom()  # as the stages do
    analyser = Analyser(load_preset("live"), "cpu", 1, print)
    photos = map(read_grey, list_images(Path(folder)))
    frames = [np.pad(photo, [(0, HEIGHT), (0, WIDTH)], "symmetric")[:HEIGHT, :WIDTH].copy() for photo in photos]
    report("photographs", [(frame, next(analyser.analyse([frame]))) for frame in frames], TRIGGERS)
    report("dense", [(frames[0], dense(np.random.default_rng(seed))) for seed in range(5)], 2)


if __name__ == "__main__":
    main(*sys.argv[1:])
