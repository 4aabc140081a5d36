"""Cameras on a trigger wire, for any process that loads the bench's GenTL producer."""

import shutil
import tempfile
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from rig.devices import Pixels
from sim.gentl.compiler import SOURCES, compiled_producer
from sim.gentl.images import STAMP_BYTES, ImageFile, Slot, stamped
from sim.gentl.library import SharedState
from sim.gentl.model import MAX_CAMERAS, BenchCamera, Outcome

# An index that `load` gave, or fresh pixels.
Image = int | Pixels


class CameraBench:
    """Runs from its making until `close`, in a folder of its own inside `directory`.

    `directory` must exist, on a file system that allows programs. One thread at a time may pulse.
    Faults name a camera by its index in `cameras`, and those on one camera take its next pulses in turn.
    """

    def __init__(self, directory: Path, cameras: Sequence[BenchCamera]) -> None:
        if len(cameras) > MAX_CAMERAS or len({camera.serial for camera in cameras}) < len(cameras):
            raise ValueError(f"a bench has at most {MAX_CAMERAS} cameras, each with its own serial")
        self.cameras = tuple(cameras)
        self._bank: list[Slot] = []
        self._fresh: list[deque[Slot]] = [deque() for _ in cameras]
        self._fates: list[deque[Outcome]] = [deque() for _ in cameras]
        library = compiled_producer()
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cameras-", dir=directory)))
            # A copy, not a link: the producer finds the rest beside its own path.
            self.producer = Path(shutil.copy(library, folder / "bench.cti")).absolute()
            shutil.copy(SOURCES / "camera.xml", folder)
            self._images = ImageFile(folder / "images")
            stack.callback(self._images.close)
            self._state = SharedState(library, folder / "state")
            stack.callback(self._state.close)
            for camera in cameras:
                self._state.add(camera)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def load(self, image: Pixels) -> int:
        """Puts an image in the bank, for any camera of its size, and returns its index."""
        self._bank.append(self._images.write(image))
        return len(self._bank) - 1

    def served(self, image: Image, stamp: int | None = None) -> Pixels:
        """The exact pixels that a camera gives for this image and stamp, at its full size."""
        pixels = image if isinstance(image, np.ndarray) else self._images.read(self._bank[image])
        return stamped(pixels, stamp)

    def pulse(self, time_ns: int, frames: Sequence[Image], stamp: int | None = None) -> tuple[Outcome, ...]:
        """One pulse at `time_ns`, which may have passed, with an image for each camera."""
        if len(frames) != len(self.cameras):
            raise ValueError(f"a pulse needs {len(self.cameras)} images, not {len(frames)}")
        for camera, image in enumerate(frames):
            self._check(camera, image, stamp)
        return tuple(
            self._expose(camera, time_ns, fates.popleft() if fates else Outcome.DELIVERED, image, stamp)
            for camera, (image, fates) in enumerate(zip(frames, self._fates, strict=True))
        )

    def armed(self, camera: int) -> bool:
        """Whether a living host has set this camera to expose on the wire."""
        return self._state.armed(self._index(camera))

    def waiting(self, camera: int) -> int:
        """How many frames the camera has sent that its host hasn't taken yet."""
        return self._state.waiting(self._index(camera))

    def miss_pulse(self, camera: int) -> None:
        """The counter counts the next pulse, but there is no frame and no gap in the frame IDs."""
        self._fates[camera].append(Outcome.MISSED)

    def hide_pulse(self, camera: int) -> None:
        """The next pulse never reaches the camera, so not even its counter counts it."""
        self._fates[camera].append(Outcome.UNSEEN)

    def lose_frame(self, camera: int) -> None:
        """The next pulse's frame is exposed and numbered, but never arrives."""
        self._fates[camera].append(Outcome.LOST)

    def truncate_frame(self, camera: int) -> None:
        """The next pulse's frame arrives incomplete: half of its rows, and no chunk."""
        self._fates[camera].append(Outcome.INCOMPLETE)

    def spurious_pulse(self, camera: int, time_ns: int, image: Image, stamp: int | None = None) -> Outcome:
        """Noise that this camera alone takes for a pulse."""
        self._check(camera, image, stamp)
        return self._expose(self._index(camera), time_ns, Outcome.DELIVERED, image, stamp)

    def unplug(self, camera: int) -> None:
        """Frames that the camera has already sent can still be taken."""
        self._state.plug(self._index(camera), False)

    def replug(self, camera: int) -> None:
        """Its counter, clock, frame IDs and settings start again, and old connections stay dead."""
        self._state.plug(self._index(camera), True)

    def reorder(self, order: Sequence[int]) -> None:
        """From now on the producer lists the cameras in this order."""
        if sorted(order) != list(range(len(self.cameras))):
            raise ValueError(f"{list(order)} doesn't name each camera once")
        for position, camera in enumerate(order):
            self._state.list_at(position, camera)

    def _index(self, camera: int) -> int:
        return range(len(self.cameras))[camera]

    def _check(self, camera: int, image: Image, stamp: int | None) -> None:
        spec = self.cameras[camera]
        shape = image.shape if isinstance(image, np.ndarray) else self._bank[image].shape
        if shape != (spec.height, spec.width):
            raise ValueError(f"camera {spec.serial} takes images of {(spec.height, spec.width)}, not {shape}")
        if stamp is not None and not (spec.width >= STAMP_BYTES and 0 <= stamp < 256**STAMP_BYTES):
            raise ValueError(f"the stamp {stamp} doesn't fit the first row of camera {spec.serial}")

    def _expose(self, camera: int, time_ns: int, fate: Outcome, image: Image, stamp: int | None) -> Outcome:
        if not isinstance(image, np.ndarray):
            return self._state.pulse(camera, time_ns, fate, self._bank[image].offset, stamp)
        # Slots are kept in the order sent, so all but the last few that are waiting can be used again.
        slots = self._fresh[camera]
        slot = self._images.write(image, slots.popleft() if len(slots) > self.waiting(camera) else None)
        outcome = self._state.pulse(camera, time_ns, fate, slot.offset, stamp)
        slots.insert(len(slots) if outcome.reaches_host else 0, slot)
        return outcome
