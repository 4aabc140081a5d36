"""A benchmark, not a test: the reference rig's eight cameras at 30 Hz, each in its own process."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import msgspec
import numpy as np

from rig.cameras.settings import CameraSettings
from rig.events import Exposure
from sim.gentl.bench import CameraBench
from sim.gentl.model import BenchCamera
from tests.rig.cameras.harness import Driven, armed, settings_for

CAMERAS, RATE_HZ, SECONDS = 8, 30, 8


class Received(msgspec.Struct, frozen=True):
    by_stamp: dict[int, Exposure]
    cpu_s: float


def receive(settings: CameraSettings) -> Received:
    with closing(Driven(settings)) as driven:
        driven.camera.open()
        event, start_s = driven.fetch(60), time.process_time()
        by_stamp = {}
        while event is not None:
            if isinstance(event, Exposure):
                by_stamp[driven.stamp] = event
            event = driven.fetch(0.5)
        return Received(by_stamp, time.process_time() - start_s)


def measure_full_rig(folder: Path) -> None:
    cameras = [BenchCamera(f"S{index}", clock_drift_ppm=25 * index - 100) for index in range(CAMERAS)]
    with CameraBench(folder, cameras) as bench, ProcessPoolExecutor(CAMERAS, get_context("spawn")) as pool:
        rng = np.random.default_rng(0)
        images = [bench.load(rng.integers(0, 256, (2168, 4096), np.uint8)) for _ in cameras]
        hosts = [pool.submit(receive, settings_for(bench, index)) for index in range(CAMERAS)]
        while not all(bench.armed(index) or host.done() for index, host in enumerate(hosts)):
            time.sleep(0.05)
        start_ns = time.monotonic_ns() + 10**8
        pulses_ns = [start_ns + number * 10**9 // RATE_HZ for number in range(RATE_HZ * SECONDS)]
        for number, pulse_ns in enumerate(pulses_ns):
            time.sleep(max(0, pulse_ns - time.monotonic_ns()) / 1e9)
            bench.pulse(pulse_ns, images, stamp=number)
        results = [host.result() for host in hosts]
    frames = [frame for result in results for frame in result.by_stamp.items()]
    held = sum(abs(exposure.time_ns - pulses_ns[stamp]) <= exposure.slack_ns for stamp, exposure in frames)
    slacks_ms = [exposure.slack_ns / 1e6 for _, exposure in frames]
    print(f"{len(frames)} of {CAMERAS * len(pulses_ns)} frames; {held} intervals held their pulse")
    print(f"slack: {np.median(slacks_ms):.2f} ms median, {max(slacks_ms):.2f} ms at most")
    print(f"{sum(result.cpu_s for result in results) / SECONDS:.2f} cores")


def measure_waiting(folder: Path) -> None:
    with armed(folder) as rig:
        start_s = time.process_time()
        rig.fetch(2)
        print(f"waiting: {(time.process_time() - start_s) / 2:.1%} of a core")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_full_rig(Path(scratch))
        measure_waiting(Path(scratch))
