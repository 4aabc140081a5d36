"""Builds engines ahead of time, and checks them if there is a GPU."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from models.errors import BackendError
from models.images import read_grey
from models.manifest import Model
from models.presets import Preset
from models.runtimes.card import CARD_SIZE, card, network_input
from models.runtimes.gpu import cache, library
from models.runtimes.gpu.blueprints import Blueprint, plain_blueprint
from models.runtimes.gpu.device import Gpu
from models.runtimes.gpu.precision import dequantised, parse, quantised
from models.runtimes.gpu.preparing import Size
from models.runtimes.gpu.proving import checked_engine
from models.runtimes.gpu.runtime import TensorRtRuntime
from models.runtimes.gpu.wrapping import members, wrapped_blueprint

_CARDS = 8
_MOST_IMAGES = 64


class Compiled(msgspec.Struct, frozen=True):
    name: str
    precision: str
    size_bytes: int
    was_kept: bool


class Compiler:
    """`unchecked` says why engines aren't being checked, if they aren't."""

    def __init__(self) -> None:
        self._gpu: Gpu | None = None
        self.unchecked = ""
        try:
            self._gpu = Gpu()
        except BackendError as error:
            if not library.is_portable():
                raise
            self.unchecked = str(error)
        self.target = f"{library.version()}, on {self._gpu.name}" if self._gpu else library.version()

    def model(self, model: Model) -> Compiled:
        compiled = self._build(plain_blueprint(model), [model])
        if self._gpu:
            TensorRtRuntime(model).close()
        return compiled

    def preset(self, preset: Preset, size: Size) -> Compiled:
        compiled = self._build(wrapped_blueprint(preset, size), members(preset))
        if self._gpu:
            checked_engine(self._gpu, preset, size).close()
        return compiled

    def close(self) -> None:
        if self._gpu:
            self._gpu.close()

    def _build(self, blueprint: Blueprint, models: Sequence[Model]) -> Compiled:
        path = cache.engine_path(blueprint, self._gpu.name if self._gpu else "")
        was_kept, precisions = path.exists(), " + ".join(dict.fromkeys(map(precision_on_gpu, models)))
        return Compiled(blueprint.name, precisions, len(cache.kept(path, blueprint.build)), was_kept)


def precision_on_gpu(model: Model) -> str:
    return "INT8" if model.manifest.precision == "int8" else "FP16"


def twin(model: Model, images: Sequence[Path]) -> Model | None:
    """The model in its other precision, unscored. INT8 takes its ranges from `images`, or else from test cards.

    None means that it has nothing to convert.
    """
    manifest, graph = model.manifest, parse(model)
    if manifest.precision == "int8":
        converted, manifest = dequantised(graph), replace(manifest, name=f"{manifest.name}-fp16", precision="fp32")
    else:
        chosen = images[:: -(-len(images) // _MOST_IMAGES) or 1]
        pictures = map(read_grey, chosen) if chosen else (card(*CARD_SIZE, seed) for seed in range(_CARDS))
        converted = quantised(graph, (network_input(model.manifest, picture) for picture in pictures))
        manifest = replace(manifest, name=f"{manifest.name}-int8", precision="int8")
    if converted.graph.node == graph.graph.node:
        return None
    return Model(replace(manifest, scores={}, split_from=None), converted.SerializeToString())


def keep(model: Model) -> Path:
    """Saves it beside the engines, and gives its folder."""
    folder = cache.folder() / "models" / "-".join([*re.findall(r"\w+", model.manifest.name), model.digest[:8]])
    model.save(folder)
    return folder
