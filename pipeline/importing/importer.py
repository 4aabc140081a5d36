"""Writes the listed images as a run."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from calibration.errors import InputError
from calibration.view import MAX_SIDE_PX
from models.images import Grey, bits_used, read_stored, to_grey
from pipeline.importing.listing import FILE, CameraKey, Listed, by_trigger, camera_key
from rig.cameras.settings import CameraSettings
from rig.config import MAX_CAMERAS, RigConfig
from rig.events import Frame, Loss, Trigger
from rig.run.manifest import Manifest, require_free, write_manifest
from rig.run.records import Closed
from rig.run.writer import FrameWriter, LogWriter

NOT_LISTED = f"not in {FILE}"
_TRIGGER_NS = 250_000_000  # imported frames have no times, but MCAP viewers want some


class Importer:
    """`manifest` starts at the first listed image. With flat images the listing names the cameras, and not the rig.

    Unless `bits` says how many a 16-bit file uses, `judged_bits` gets what was made of each camera's.
    """

    def __init__(self, listing: list[Listed], manifest: Manifest, threads: int, bits: int | None = None) -> None:
        self.judged_bits: dict[str, int] = {}
        self._bits = bits
        self._manifest, config, mm_per_px = manifest, manifest.config, manifest.mm_per_px
        self._threads = threads
        index_of = _listed_cameras(listing) if mm_per_px else _configured_cameras(listing, config)
        self._triggers: list[Trigger] = []
        self._items: list[dict[int, Listed]] = [{} for _ in set(index_of.values())]
        for number, group in enumerate(by_trigger(listing)):
            count = config.wheel.counts(group[0].chainage.metres - listing[0].chainage.metres)
            self._triggers.append(Trigger(number, count, number * _TRIGGER_NS))
            for item in group:
                self._items[index_of[camera_key(item.camera)]][number] = item

    def write(self, run: Path, on_frame: Callable[[], None]) -> Manifest:
        """The run appears whole or not at all."""
        require_free(run)
        partial = run.resolve().parent / f".import-{uuid.uuid4().hex}"
        partial.mkdir(parents=True)
        try:
            cameras: list[CameraSettings] = []
            for _ in self._items:
                cameras.append(self._write_camera(partial, cameras, on_frame))
            manifest = replace(self._manifest, config=replace(self._manifest.config, cameras=tuple(cameras)))
            write_manifest(partial, manifest)
            self._write_log(partial)
            partial.rename(run.resolve())
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return manifest

    def _write_camera(self, run: Path, before: list[CameraSettings], on_frame: Callable[[], None]) -> CameraSettings:
        config, mm_per_px, camera = self._manifest.config, self._manifest.mm_per_px, len(before)
        width = height = 0
        with closing(FrameWriter(run, camera, config.recording)) as writer:
            for number, item, image in self._images(camera):
                frame = Frame(camera, self._triggers[number], image.shape[1], image.shape[0])
                self._check_size(item, frame)
                width, height = max(width, frame.width), max(height, frame.height)
                beside_mm = sum(other.width for other in before) * (mm_per_px or 0)
                writer.write(self._placed(frame, item, beside_mm if item.offset_mm is None else item.offset_mm), image)
                on_frame()
        return CameraSettings(name=item.camera, width=width, height=height) if mm_per_px else config.cameras[camera]

    def _images(self, camera: int) -> Iterator[tuple[int, Listed, Grey]]:
        """One camera's are all scaled alike, or a dark frame would be taken for a bright one of fewer bits."""
        items, bits = self._items[camera], self._bits
        for (number, item), stored in zip(items.items(), self._stored(camera), strict=True):
            if stored.dtype != np.uint8 and not bits:
                bits = self.judged_bits[item.camera] = max(map(bits_used, self._stored(camera)))
            yield number, item, to_grey(stored, item.image, bits)

    def _stored(self, camera: int) -> Iterator[NDArray[Any]]:
        """Decoded on every core, a few at a time."""
        paths, at_once = [item.image for item in self._items[camera].values()], 4 * self._threads
        with ThreadPoolExecutor(self._threads) as pool:
            for start in range(0, len(paths), at_once):
                yield from pool.map(read_stored, paths[start : start + at_once])

    def _check_size(self, item: Listed, frame: Frame) -> None:
        size = f"{item.image.name} is {frame.width} × {frame.height}"
        if max(frame.width, frame.height) > MAX_SIDE_PX:
            raise item.row.error(f"{size}, and a frame's side is at most {MAX_SIDE_PX}. Cut it up.")
        if not self._manifest.mm_per_px:
            camera = self._manifest.config.cameras[frame.camera]
            if (frame.width, frame.height) != (camera.width, camera.height):
                raise item.row.error(
                    f"{size}, but {camera.name} gives {camera.width} × {camera.height}. "
                    "Give that rig's --config, or --mm-per-px for flat images."
                )

    def _placed(self, frame: Frame, item: Listed, round_mm: float) -> Frame:
        """The listed chainage is that of the image's centre, wherever the camera looks."""
        centre = self._manifest.view(frame).to_lining(np.array([frame.width - 1, frame.height - 1]) / 2)
        along_m = item.chainage.metres - self._manifest.metres(frame.trigger.count) - float(centre[0])
        return replace(frame, shift_m=(round(along_m, 6), round(round_mm / 1000, 6)))

    def _write_log(self, run: Path) -> None:
        with closing(LogWriter(run)) as log:
            for trigger in self._triggers:
                log.write(trigger)
                for camera, items in enumerate(self._items):
                    if trigger.number not in items:
                        log.write(Loss(camera, trigger, NOT_LISTED))
            log.write(Closed(len(self._triggers)))


def _listed_cameras(listing: list[Listed]) -> dict[CameraKey, int]:
    keys = sorted({camera_key(item.camera) for item in listing})
    if len(keys) > MAX_CAMERAS:
        raise InputError(
            f"{listing[0].row.path} names {len(keys)} cameras, and a run holds {MAX_CAMERAS}. Check that column."
        )
    return {key: index for index, key in enumerate(keys)}


def _configured_cameras(listing: list[Listed], config: RigConfig) -> dict[CameraKey, int]:
    """A camera goes by its name or, if all do, by its number from 1."""
    if listing[0].offset_mm is not None:
        raise InputError(f"{listing[0].row.path}: offset_mm places flat images. Give --mm-per-px, or drop it.")
    names = [camera.name for camera in config.cameras]
    by_number = all(item.camera.isdecimal() for item in listing) and not any(map(str.isdecimal, names))
    index_of = {camera_key(str(index + 1) if by_number else name): index for index, name in enumerate(names)}
    for item in listing:
        if camera_key(item.camera) not in index_of:
            raise item.row.error(
                f"the rig has no camera {item.camera!r}. Use {', '.join(names)}, or their numbers from 1, "
                "or give --mm-per-px for flat images."
            )
    return index_of
