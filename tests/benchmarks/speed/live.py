"""`run` through the real drivers, on the bench's emulated cameras and controller."""

import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np

from rig.run.reader import Run
from sim.bench.scenario import Scenario
from sim.bench.wiring import Bench, Setup
from tests.benchmarks.speed.inputs import CAMERAS, HEIGHT, WIDTH, speed_now
from tests.benchmarks.speed.watching import Watched

FRAMES_A_KMH = CAMERAS / 0.75 / 3.6
FULL_SIZE = {"all_cameras": {"width": 4096, "height": 2168}, "camera": [{}] * CAMERAS, "analysis": {"workers": 0}}


def report(inputs):
    for name in ("rendered", "photographs"):
        frames, scale = getattr(inputs, name), speed_now()
        print(f"\nrun, lossless, with analysis, on {name} frames at {20 * scale:.1f} frames/s")
        drive(frames, inputs.folder, 20 * scale, 25, {})
    for rate in sorted({240 * speed_now(), 240}):
        print(f"\nrun --record-only, raw, to RAM at {rate:.0f} frames/s")
        drive(inputs.rendered, "/dev/shm", rate, 5, {"codec": "raw"}, "--record-only")


def touch_memory(size):
    """A virtual machine's host maps each page when it is first used, which makes a write eight times slower."""
    with tempfile.TemporaryFile(dir="/dev/shm") as file:
        block = bytes(1 << 24)
        for _ in range(size // len(block)):
            file.write(block)


def drive(frames, place, frames_per_s, seconds, recording, *arguments):
    rig = FULL_SIZE | {"recording": recording | {"warn_km": 0}}
    scenario = Scenario("speed", speed=((0, frames_per_s / FRAMES_A_KMH),), rig=rig)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=place)))
        bench = Bench(scenario, Setup((), frames=frames), folder, stack)
        bench.set_off_at_next_pulse = True
        place = ("--config", bench.config_path, "--out", folder, "--start", "K1+000", "--direction", "increasing")
        touch_memory(round(1.3 * frames_per_s * seconds) * HEIGHT * WIDTH)
        command = Watched(folder, "run", *place, *arguments)
        stack.callback(command.kill)
        stored_ns, stopped = {}, False
        while command.status is None:
            time.sleep(0.04)
            for key in stored(folder / "result/result.sqlite"):
                stored_ns.setdefault(key, time.monotonic_ns())
            if not stopped and bench.set_off_ns and time.monotonic_ns() > bench.set_off_ns + seconds * 1e9:
                command.look()
                command.type("stop")
                stopped = True
        run = Run(folder / "run")
        triggers, recorded = run.triggers(), sum(len(run.frames(camera)) for camera in run.cameras)
        rate = (len(triggers) - 1) * CAMERAS / (triggers[-1].time_ns - triggers[0].time_ns) * 1e9
        print(f"  {recorded} of {len(triggers) * CAMERAS} frames recorded, at {rate:.1f} frames/s; {command.shares()}")
        if stored_ns:
            delays_s = np.array([(at - triggers[key[0]].time_ns) / 1e9 for key, at in sorted(stored_ns.items())])
            first, last = (part.mean() for part in np.array_split(delays_s, 4)[::3])
            print(f"  {len(delays_s)} analysed, 99% within {np.percentile(delays_s, 99):.2f} s of their trigger")
            print(f"  The mean delay is {first:.2f} s in the first quarter, and {last:.2f} s in the last")


def stored(path):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("SELECT trigger, camera FROM observations ORDER BY rowid DESC LIMIT 32").fetchall()
    return []
