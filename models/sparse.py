"""LineNet on the CPU, without the work of drawing fine lines where there are none.

The trunk reads every pixel, and its gate says which tiles hold a crack. The tail gives the logits of those tiles,
and then of each tile that a line runs on into, so a crack is found whole if any part of it opens the gate.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.contrast import local_contrast
from models.images import Grey
from models.manifest import Manifest, Parts
from models.marks import Marks, cells_above, logit
from models.runtimes.cpu import OWN_PLAN_PX, PLANS, compile_onnx
from models.skeleton import Indices

TILE_PX = 64

_IN_TILE = TILE_PX - 1
_BESIDE = np.array([[-1], [1]])
_GATE = logit(0.55)  # on the val splits a lower one finds no more crack, and a higher one less
_TILES_AT_ONCE = 8


class SparseFinder:
    def __init__(self, manifest: Manifest, parts: Parts, threads: int) -> None:
        self._manifest = manifest
        self._parts = parts
        self._threads = threads
        self._trunk = functools.lru_cache(PLANS)(
            lambda shape: compile_onnx(parts.trunk, threads, shape).create_infer_request()
        )

    @functools.cached_property
    def _tail(self) -> Any:
        return compile_onnx(self._parts.tail, self._threads, (_TILES_AT_ONCE,)).create_infer_request()

    def suits(self, image: Grey) -> bool:
        """A small image would take longer to plan for than to do whole."""
        return image.size >= OWN_PLAN_PX and max(image.shape) <= 2 * self._manifest.tiling.max_px

    def marks(self, image: Grey, threshold: float) -> Marks:
        multiple = self._manifest.tiling.multiple
        request = self._trunk((1, *(-(-side // multiple) * multiple for side in image.shape)))
        local_contrast(image, request.get_input_tensor().data[0])
        *features, gate = request.infer(share_outputs=True).to_tuple()
        wanted = self._opened(gate[0, 0], image.shape)
        done = np.pad(np.zeros_like(wanted[1:-1, 1:-1]), 1, constant_values=True)
        found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32))]
        while len(tiles := np.argwhere(wanted & ~done) - 1):
            done |= wanted
            found.append(self._marks(features, tiles, threshold))
            ys, xs, _ = found[-1]
            at_edge = np.flatnonzero(((ys + 1) & _IN_TILE < 2) | ((xs + 1) & _IN_TILE < 2))
            rows, columns = ((each[at_edge] + _BESIDE) // TILE_PX + 1 for each in (ys, xs))
            wanted[rows[:, None], columns] = True
        ys, xs, logits = map(np.concatenate, zip(*found, strict=True))
        return Marks(ys, xs, logits, image.shape)

    def _opened(self, gate: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """By tile, with a border of one, so that a line at the image's edge needs no special case."""
        wanted = np.zeros([-(-side // TILE_PX) + 2 for side in shape], bool)
        rows, columns = np.multiply(np.nonzero(gate > _GATE), self._manifest.tiling.multiple) // TILE_PX + 1
        wanted[rows, columns] = True
        return wanted

    def _marks(
        self, features: list[NDArray[Any]], tiles: Indices, threshold: float
    ) -> tuple[Indices, Indices, NDArray[np.float32]]:
        request, cell = self._tail, self._manifest.cell
        count = len(tiles)
        padded = np.resize(tiles, (-(-count // _TILES_AT_ONCE), _TILES_AT_ONCE, 2))
        patches = [tensor.data for tensor in request.input_tensors]
        places = [
            _places(padded, TILE_PX // cell >> level, patch.shape[1], whole.shape)
            for level, (patch, whole) in enumerate(zip(patches, features, strict=True))
        ]
        cells = np.empty((len(padded), _TILES_AT_ONCE * TILE_PX // cell, TILE_PX // cell, cell**2), np.int8)
        for index, out in enumerate(cells):
            for whole, place, patch in zip(features, places, patches, strict=True):
                whole.reshape(-1, whole.shape[3]).take(place[index], 0, patch, "clip")
            request.infer(share_outputs=True)
            out[:] = request.get_output_tensor().data.reshape(out.shape)
        column = cells.reshape(-1, *cells.shape[2:])[: count * TILE_PX // cell]
        ys, xs, logits = cells_above(column, self._manifest.logit_step, threshold)
        tops, lefts = (TILE_PX * tiles.T).take(ys // TILE_PX, axis=1)
        return tops + (ys & _IN_TILE), lefts + xs, logits


def _places(tiles: Indices, tile: int, side: int, shape: tuple[int, ...]) -> Indices:
    """The index of each cell of each patch. Beyond the image's edge, the last cell repeats."""
    steps = np.arange(side) - (side - tile) // 2
    rows, columns = ((tiles[..., axis, None] * tile + steps).clip(0, shape[axis + 1] - 1) for axis in (0, 1))
    return np.asarray(rows[..., None] * shape[2] + columns[..., None, :])
