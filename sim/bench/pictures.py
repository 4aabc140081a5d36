"""What the bench's cameras serve: a few frames each, in turn, as their lenses and flashes would give them."""

from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import msgspec
import numpy as np

from calibration.errors import InputError
from calibration.tunnel import Tunnel
from calibration.view import BoreView, Optics
from rig.config import RigConfig
from rig.devices import Pixels
from rig.run.reader import Run
from sim.gentl.bench import CameraBench
from sim.lining import Lining, Renderer

_AMBIENT = 0.08  # of the flash's light
_BANK_BYTES = 100 << 20  # of rendered frames. Recorded ones, which need no rendering, get ten times that.
_MOST_RENDERED = 4


class Lens(msgspec.Struct, frozen=True):
    """The state of one camera's optics."""

    lens_cap: float = 0.0
    flash: float = 1.0
    defocus: float = 0.0
    dirt: float = 0.0
    glare: float = 0.0

    def see(self, scene: Pixels) -> Pixels:
        if self == Lens():
            return scene
        image = scene * np.float32((_AMBIENT + (1 - _AMBIENT) * self.flash) * (1 - self.lens_cap))
        if self.defocus:
            cv2.GaussianBlur(image, (0, 0), self.defocus, dst=image)
        image[:, : image.shape[1] // 3] *= 1 - self.dirt
        image[:, : image.shape[1] // 2] += self.glare * self.flash * 255
        noisy = image + np.random.default_rng(0).standard_normal(image.shape, np.float32) * 1.5
        return np.asarray(noisy.clip(0, 255), np.uint8)


class Pictures:
    def __init__(self, bench: CameraBench, config: RigConfig, cameras: list[int], run: Path | None) -> None:
        """`cameras` gives the index in the rig of each of the bench's."""
        self.lenses = [Lens() for _ in cameras]
        self._bench = bench
        self._pitch_m = config.trigger.pitch_m
        self._loaded: dict[tuple[int, int, Lens], int] = {}
        count = max(1, _BANK_BYTES // sum(camera.width * camera.height for camera in config.cameras))
        self._scenes = [
            _recorded(run, index, config.cameras[index], 10 * count)
            if run
            else _rendered(msgspec.convert(config.cameras[index], Optics, from_attributes=True), config.tunnel, count)
            for index in cameras
        ]
        for step in range(max(map(len, self._scenes), default=0)):
            self.at(step * self._pitch_m, flash=True)

    def at(self, position_m: float, flash: bool) -> list[int]:
        """Each camera's image in the bench's bank."""
        images = []
        for camera, (scenes, lens) in enumerate(zip(self._scenes, self.lenses, strict=True)):
            key = (
                camera,
                round(position_m / self._pitch_m) % len(scenes),
                lens if flash else msgspec.structs.replace(lens, flash=0),
            )
            if key not in self._loaded:
                self._loaded[key] = self._bench.load(key[2].see(scenes[key[1]]))
            images.append(self._loaded[key])
        return images


@cache
def _rendered(optics: Optics, tunnel: Tunnel, count: int) -> list[Pixels]:
    renderer = Renderer(Lining(tunnel, seed=0), BoreView(optics, tunnel))
    return [renderer.frame(0.75 * shot, shot) for shot in range(min(count, _MOST_RENDERED))]


def _recorded(path: Path, index: int, optics: Optics, count: int) -> list[Pixels]:
    run = Run(path)
    stored = islice(run.frames(index % len(run.cameras)).values(), count)
    images = [run.read(each) for each in stored]
    if not (whole := [image for image in images if image is not None]):
        raise InputError(f"{path} has no whole frame for camera {index + 1}. Give another run.")
    # Cropped or mirrored out to the camera's size, and never scaled.
    pads = [[(0, max(optics.height - i.shape[0], 0)), (0, max(optics.width - i.shape[1], 0))] for i in whole]
    return [np.pad(i, pad, "symmetric")[: optics.height, : optics.width] for i, pad in zip(whole, pads, strict=True)]
