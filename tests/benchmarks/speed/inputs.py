"""Full-size runs to measure on, each made when it is first wanted."""

import subprocess
import sys
import time
from functools import cached_property
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from models.images import list_images, read_grey
from rig.run.reader import Run
from tests.command import COMMAND

SHARED = Path(__file__).parents[4] / "shared"
HEIGHT, WIDTH, CAMERAS, TRIGGERS = 2168, 4096, 8, 20
FRAMES = CAMERAS * TRIGGERS
TILE_PX = 384
REFERENCE_YARDSTICK = 23.7


def speed_now():
    """This machine's, as a share of that for which the targets are set. A shared one's changes by the minute."""
    return float(subprocess.check_output([sys.executable, SHARED / "yardstick.py"])) / REFERENCE_YARDSTICK


def timed(*arguments):
    began = time.perf_counter()
    subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began


def first_frames(path, count):
    run = Run(path)
    stored = [run.find(number % CAMERAS, number // CAMERAS) for number in range(count)]
    return [run.read(each, np.empty(HEIGHT * WIDTH, np.uint8)) for each in stored]


class Inputs:
    """`seconds` has the time that each took to make."""

    def __init__(self, folder):
        self.folder = folder
        self.seconds = {}

    @cached_property
    def rendered(self):
        run = self.folder / "rendered"
        self.seconds["simulate"] = timed("simulate", "--out", run, "--length", TRIGGERS * 0.75, "--seed", 78)
        return run

    @cached_property
    def photographs(self):
        """Real in every pixel: whole photographs, mirrored out where they are too small."""
        photos = map(read_grey, list_images(SHARED / "data/frames/test/images"))
        frames = (np.pad(photo, [(0, HEIGHT), (0, WIDTH)], "symmetric") for photo in photos)
        return self._imported("photographs", frames, TRIGGERS)

    @cached_property
    def dense(self):
        """Mosaics of close-ups, most with a crack: far more line than any tunnel has."""
        sets = ("tunnel", "deepcrack", "walls", "lookalikes")
        photos = (read_grey(path) for name in sets for path in list_images(SHARED / "data" / name / "test/images")[:60])
        tiles = np.array([photo[:TILE_PX, :TILE_PX] for photo in photos if min(photo.shape) >= TILE_PX])
        drawn = np.random.default_rng(0).integers(len(tiles), size=(11, HEIGHT // TILE_PX + 1, WIDTH // TILE_PX + 1))
        return self._imported("dense", (np.block([list(tiles[row]) for row in each]) for each in drawn), TRIGGERS // 2)

    def _imported(self, name, frames, triggers):
        folder = self.folder / f"{name}-images"
        folder.mkdir()
        for number, frame in enumerate(frames):
            cv2.imwrite(str(folder / f"{number}.bmp"), frame[:HEIGHT, :WIDTH])
        names = cycle(path.name for path in list_images(folder))
        lines = [f"{next(names)},{c + 1},{n * 0.75}" for n in range(triggers) for c in range(CAMERAS)]
        (folder / "frames.csv").write_text("\n".join(["file,camera,chainage", *lines]))
        self.seconds[f"import {name}"] = timed("import", folder, "--out", self.folder / name)
        return self.folder / name
