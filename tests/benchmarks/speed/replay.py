"""`replay`, beside its floor and its peers."""

import json
import multiprocessing
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np

from models.analyser import Analyser
from models.presets import load_preset
from pipeline.machine import cores
from rig.run.reader import Run
from tests.benchmarks.speed.inputs import CAMERAS, HEIGHT, WIDTH, first_frames, speed_now, timed
from tests.benchmarks.speed.watching import Watched

PEER_FRAMES = 4


def report(inputs):
    for name in ("rendered", "photographs", "dense"):
        run, result = getattr(inputs, name), inputs.folder / f"{name}-result"
        rates, overheads, speeds = [], [], [speed_now()]
        for _ in range(3):
            whole_s = timed("replay", run, "--out", result, "--backend", "cpu")
            summary = json.loads((result / "summary.json").read_text())
            rates.append(summary["frames_per_s"])
            overheads.append(whole_s - summary["frames_analysed"] / rates[-1])
            speeds.append(speed_now())
        rate, scale, command = statistics.median(rates), statistics.median(speeds), watch(run, result)
        size = sum(path.stat().st_size for path in run.glob("camera*/*")) / summary["frames_analysed"]
        decode_ms, scan_ms, analyse_ms = bare_ms(run)
        print(f"\nreplay, {name}: {rates} frames/s at {scale:.2f} of the reference speed, or {rate / scale:.1f} scaled")
        print(f"  {statistics.median(overheads):.1f} s to start and end")
        print(f"  {command.memory_mb:.0f} MB in all; compressed {HEIGHT * WIDTH / size:.1f} : 1; {command.shares()}")
        print(f"  On one core: decoding {decode_ms:.0f} ms, analysis {analyse_ms:.0f} ms, of it scanning {scan_ms:.0f}")
        print(f"  The floor, of decoding and scanning alone: {1000 * cores() / (decode_ms + scan_ms):.1f} frames/s")
        # The U-Nets take no notice of what a frame shows.
        for index in range({"rendered": 4, "photographs": 2, "dense": 1}[name]):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                peer, seconds, megabytes = pool.submit(measure_peer, index, run).result()
            print(
                f"  {peer}: {seconds:.2f} s a frame in {megabytes:.0f} MB. replay is {rate * seconds:.1f} times as fast"
            )


def measure_peer(index, run):
    from tests.benchmarks.speed.peers import PEERS

    name, peer = list(PEERS.items())[index]
    return name, peer(first_frames(run, PEER_FRAMES)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def watch(run, result):
    command = Watched(result.parent, "replay", run, "--out", result, "--backend", "cpu")
    while command.status is None:
        command.look()
        command.weigh()
        time.sleep(0.5)
    return command


def bare_ms(path):
    cv2.setNumThreads(1)
    run, buffer = Run(path), np.empty(HEIGHT * WIDTH, np.uint8)
    analyser, times = Analyser(load_preset("live"), "cpu", 1, print), []
    for stored in [run.find(camera, number) for number in range(2) for camera in range(CAMERAS)]:
        moments = [time.perf_counter()]
        image = run.read(stored, buffer)
        moments.append(time.perf_counter())
        for work in (analyser.scanner.scan, analyser.analyse):
            list(work([image]))
            moments.append(time.perf_counter())
        times.append(np.diff(moments))
    return 1000 * np.mean(times[1:], axis=0)
