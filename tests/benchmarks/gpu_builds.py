"""Builds TensorRT engines from the papers' full-size networks, with random weights. It needs no GPU.

python tests/benchmarks/gpu_builds.py
"""

import time

from models.manifest import SHIPPED
from models.presets import Preset
from models.runtimes.gpu import library
from models.runtimes.gpu.blueprints import plain_blueprint
from models.runtimes.gpu.compiling import precision_on_gpu, twin
from models.runtimes.gpu.wrapping import can_wrap, wrapped_blueprint
from models.training.courses import load_recipe, open_course

FRAME = (2168, 4096)


def build(blueprint, precision):
    began = time.process_time()
    size_mb = len(blueprint.build()) / 1e6
    print(f"{blueprint.name}, {precision}: {size_mb:.0f} MB, in {time.process_time() - began:.0f} s of CPU", flush=True)


def main():
    print(library.version())
    for name in ("dta-unet-full", "yolox-x"):
        model = open_course(load_recipe(SHIPPED.with_name("recipes") / f"{name}.toml"), [], 0).export(int8=False)
        for each in (model, twin(model, [])):
            build(plain_blueprint(each), precision_on_gpu(each))
        preset = Preset(name, [], model, model.manifest.decision)
        if model.manifest.output == "boxes" and can_wrap(preset, FRAME):
            build(wrapped_blueprint(preset, FRAME), precision_on_gpu(model))


if __name__ == "__main__":
    main()
