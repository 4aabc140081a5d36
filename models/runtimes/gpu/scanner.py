"""The GPU's scanner: wrapped engines for the cameras' frames, and the plain ones for any other image."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models import boxes
from models.errors import BackendError
from models.images import Grey
from models.presets import Preset
from models.runtimes.gpu.device import Gpu
from models.runtimes.gpu.frames import STREAMS, FrameEngine, Reading
from models.runtimes.gpu.preparing import Size
from models.runtimes.gpu.proving import checked_engine
from models.runtimes.gpu.wrapping import FRAMES, can_wrap, small_size
from models.scanning import Scan, Scanner


class GpuScanner:
    """It takes over `plain`, which is on the GPU too."""

    def __init__(self, preset: Preset, plain: Scanner, warn: Callable[[str], None]) -> None:
        self.backend = plain.backend
        self._preset = preset
        self._plain = plain
        self._warn = warn
        self._engines: dict[tuple[int, ...], tuple[FrameEngine, Size]] = {}
        with ExitStack() as stack:
            stack.enter_context(closing(plain))
            self._gpu = stack.enter_context(closing(Gpu()))
            self._stack = stack.pop_all()

    @property
    def batch(self) -> int:
        return STREAMS * FRAMES if self._engines else 1

    def expect(self, sizes: Iterable[Size]) -> None:
        preset = self._preset
        for size in sorted(set(sizes) - self._engines.keys()):
            if can_wrap(preset, size):
                try:
                    engine = self._stack.enter_context(closing(checked_engine(self._gpu, preset, size)))
                except BackendError as error:
                    self._warn(f"Frames are prepared on the CPU and sent to the GPU singly, which is slower. {error}")
                else:
                    self._engines[size] = engine, small_size(preset.context, size) if preset.context else size

    def page_lock(self, memory: NDArray[Any]) -> bool:
        return bool(self._engines) and self._gpu.page_lock(memory)

    def scan(self, images: Sequence[Grey]) -> Iterator[Scan]:
        for size, alike in groupby(images, np.shape):
            if size in self._engines:
                engine, small = self._engines[size]
                yield from (Scan(each.marks, self._boxes(each, size, small)) for each in engine.read(list(alike)))
            else:
                yield from self._plain.scan(list(alike))

    def close(self) -> None:
        self._stack.close()

    def _boxes(self, reading: Reading, size: tuple[int, ...], small: Size) -> list[boxes.Box]:
        if not self._preset.context or reading.cells is None or reading.level < boxes.UNLIT_LEVEL:
            return []
        return boxes.boxes_in(self._preset.context.manifest, reading.cells, size, small)
