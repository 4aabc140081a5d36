"""Times `replay` and the other commands, beside the bare work that they can't avoid. Run it on an idle machine.

python tests/benchmarks/throughput.py [FOLDER_OF_PHOTOGRAPHS]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from models.analyser import Analyser
from models.images import list_images, read_grey
from models.presets import load_preset
from pipeline.machine import cores, reuse_large_buffers
from rig.run.reader import Run

COMMAND = Path(sys.executable).with_name("tunnelrig")
PHOTOGRAPHS = Path(__file__).parents[3] / "shared/data/frames/test/images"
HEIGHT, WIDTH, CAMERAS, TRIGGERS = 2168, 4096, 8, 30


def timed(*arguments):
    began = time.perf_counter()
    subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began


def import_photographs(photographs, folder):
    """Full-size frames that are real in every pixel: each photograph, mirrored out where it is too small."""
    folder.mkdir()
    for path in list_images(photographs):
        photo = read_grey(path)
        frame = np.pad(photo, [(0, HEIGHT), (0, WIDTH)], "symmetric")[:HEIGHT, :WIDTH]
        cv2.imwrite(str(folder / f"{path.stem}.bmp"), frame)
    names = cycle(path.name for path in list_images(folder))
    lines = [f"{next(names)},{c + 1},{n * 0.75}" for n in range(TRIGGERS) for c in range(CAMERAS)]
    (folder / "frames.csv").write_text("\n".join(["file,camera,chainage", *lines]))
    return timed("import", folder, "--out", folder / "run")


def bare_ms(path):
    """One core's time to decode a frame, and to analyse it, with no graph around them."""
    run, buffer = Run(path), np.empty(HEIGHT * WIDTH, np.uint8)
    analyser, times = Analyser(load_preset("live"), "cpu", 1, print), []
    for stored in [run.find(camera, number) for number in range(3) for camera in range(CAMERAS)]:
        began = time.perf_counter()
        image = run.read(stored, buffer)
        decoded = time.perf_counter()
        list(analyser.analyse([image]))
        times.append((decoded - began, time.perf_counter() - decoded))
    return 1000 * np.mean(times[1:], axis=0)


def report_replay(label, run, result):
    rates, overheads = [], []
    for _ in range(3):
        whole_s = timed("replay", run, "--out", result, "--backend", "cpu")
        summary = json.loads((result / "summary.json").read_text())
        rates.append(summary["frames_per_s"])
        overheads.append(whole_s - summary["frames_analysed"] / rates[-1])
    decode_ms, analyse_ms = bare_ms(run)
    size = sum(path.stat().st_size for path in run.glob("camera*/*")) / summary["frames_analysed"]
    print(
        f"replay, {label}: {statistics.median(rates)} frames/s, and {statistics.median(overheads):.1f} s to start and "
        f"end. Bare decoding ({decode_ms:.0f} ms) and analysis ({analyse_ms:.0f} ms) would allow "
        f"{1000 * cores() / (decode_ms + analyse_ms):.1f}. Lossless ratio {HEIGHT * WIDTH / size:.2f}."
    )


def main():
    reuse_large_buffers()
    cv2.setNumThreads(1)
    photographs, frames = Path(sys.argv[1]) if sys.argv[1:] else PHOTOGRAPHS, CAMERAS * TRIGGERS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"--help: {min(timed('--help') for _ in range(5)):.2f} s")
        print(f"demo: {timed('demo', '--out', folder / 'demo', '--seed', 77):.1f} s")
        simulate_s = timed("simulate", "--out", folder / "rendered", "--length", TRIGGERS * 0.75, "--seed", 78)
        print(f"simulate: {frames / simulate_s:.1f} frames/s")
        print(f"verify: {frames / timed('verify', folder / 'rendered'):.0f} frames/s")
        report_replay("rendered frames", folder / "rendered", folder / "rendered-result")
        if photographs.is_dir():
            print(f"import: {frames / import_photographs(photographs, folder / 'real'):.0f} frames/s")
            report_replay("photographs", folder / "real" / "run", folder / "real-result")
            one = list_images(folder / "real")[0]
            print(f"detect, one frame: {min(timed('detect', one, '--out', folder / 'one') for _ in range(3)):.2f} s")


if __name__ == "__main__":
    main()
