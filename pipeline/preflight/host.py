"""Checks of the computer and the configuration: the disk, the models' runtime, the clock and the overlaps."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from models.analyser import Analyser
from models.errors import BackendError, ModelInputError
from models.presets import load_preset
from models.runtimes.interface import FrameScanner
from pipeline.machine import cores
from pipeline.preflight.checks import Check
from rig import disk
from rig.config import RigConfig
from rig.devices import Pixels
from rig.events import RateLimit
from rig.run import codecs
from rig.speed import frame_length_m

_TRIAL_BYTES = 512 << 20
_TRIAL_BLOCK = 16 << 20
_TRIAL_S = 3.0
_CPU_SHARE = 0.6  # the rest fetches frames, and takes them to the disk


def check_recording(
    config: RigConfig, frames: Sequence[Pixels], out: Path, length_km: float
) -> tuple[Check, list[RateLimit]]:
    """Uses the cameras' own pictures where there are any, and otherwise assumes that nothing compresses."""
    recording, rates = config.recording, []
    trigger_bytes: float = sum(camera.width * camera.height for camera in config.cameras)
    if frames:
        scale = trigger_bytes / sum(frame.size for frame in frames)
        codecs.encode(frames[0], recording.codec, recording.jpeg_quality)
        began = time.thread_time()
        trigger_bytes = scale * sum(len(codecs.encode(f, recording.codec, recording.jpeg_quality)) for f in frames)
        trigger_s = max(scale * (time.thread_time() - began), 1e-6)
        rates.append(RateLimit(min(_CPU_SHARE * cores(), len(config.cameras)) / trigger_s, "compressing the frames"))
    folder = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    try:
        room = disk.room_bytes(folder, config, disk.recorded_bytes(out / "run"))
        bytes_per_s = _write_speed(folder, min(_TRIAL_BYTES, room / 2, trigger_bytes * 100))
    except OSError as error:
        return Check("disk", "NO-GO", f"{folder} can't be written: {error.strerror}. Give another --out."), rates
    km = disk.kilometres(room, trigger_bytes, config)
    text = f"{folder} has room for {km:.2f} km, and writes {bytes_per_s / 1e6:.0f} MB/s"
    if km < length_km:
        return Check(
            "disk", "NO-GO", f"{text}. The run needs {length_km:g} km: free some space, or change the disk."
        ), rates
    # Only now: the trial of a full disk is too short to tell its speed, and the crew will change that disk.
    return Check("disk", "OK", text), [*rates, RateLimit(bytes_per_s / trigger_bytes, "the disk's speed")]


def check_analysis(config: RigConfig, frame: Pixels | None) -> Check:
    settings, camera = config.analysis, config.cameras[0]
    image = np.full((camera.height, camera.width), 128, np.uint8) if frame is None else frame
    warnings: set[str] = set()
    try:
        with closing(Analyser(load_preset(settings.model), settings.backend, 0, warnings.add)) as analyser:
            if isinstance(analyser.scanner, FrameScanner):
                # This builds and checks the engines that the run will use.
                analyser.scanner.expect((each.height, each.width) for each in config.cameras)
            images = [image] * analyser.scanner.batch
            list(analyser.analyse(images))
            began = time.monotonic()
            list(analyser.analyse(images))
            kmh = config.trigger.pitch_m * 3.6 * len(images) / (time.monotonic() - began) / len(config.cameras)
    except (BackendError, ModelInputError) as error:
        return Check("analysis", "NO-GO", f"{error} Or change [analysis] in rig.toml.")
    text = f"{settings.model} runs on {analyser.scanner.backend}, and falls behind above about {kmh:.0f} km/h"
    return Check("analysis", "NOTE" if warnings else "OK", " ".join([*warnings, text]))


def check_clock() -> Iterator[Check]:
    now = datetime.now(UTC)
    if now.timestamp() < Path(__file__).stat().st_mtime - 86400:
        yield Check("clock", "NOTE", f"The date, {now:%Y-%m-%d}, is wrong. Only the run's creation date depends on it.")


def check_overlaps(config: RigConfig) -> Iterator[Check]:
    spans = []
    for index, camera in enumerate(config.cameras):
        bottom, right, length_m = camera.height - 1, camera.width - 1, frame_length_m(config, index)
        if config.trigger.mode == "distance" and length_m < config.trigger.pitch_m:
            text = f"It sees {length_m:.2f} m along the track, so frames leave gaps. Lower trigger.pitch_m."
            yield Check(camera.name, "NO-GO", text)
        sides = config.view(index).to_lining(np.array([[0, bottom / 2], [right, bottom / 2]]))[:, 1]
        spans.append((sides.min(), sides.max(), camera.name))
    for (_, end_m, name), (start_m, _, following) in pairwise(sorted(spans)):
        if start_m > end_m:
            yield Check(name, "NOTE", f"No camera sees the {start_m - end_m:.2f} m between it and {following}.")


def _write_speed(folder: Path, size_bytes: float) -> float:
    block = os.urandom(int(min(max(size_bytes, 4096), _TRIAL_BLOCK)))
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        began = time.monotonic()
        while not file.tell() or (file.tell() < size_bytes and time.monotonic() - began < _TRIAL_S):
            file.write(block)
            os.fdatasync(file.fileno())
        return file.tell() / (time.monotonic() - began)
