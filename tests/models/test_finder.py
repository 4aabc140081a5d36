import numpy as np
from msgspec.structs import replace

from models.finder import CrackFinder
from models.manifest import Tiling, load_model
from models.runtimes.cpu import CpuRuntime
from tests.concrete import cracked


def test_tiles_give_what_the_whole_image_does():
    model = load_model("linenet")
    image, runtime = cracked(300, 1500)[0], CpuRuntime(model.onnx, 1)
    whole = CrackFinder(model.manifest, runtime).logits(image).pixels()
    tiled = CrackFinder(replace(model.manifest, tiling=Tiling(max_px=640)), runtime).logits(image).pixels()
    assert (whole > 0).sum() > 3000
    assert np.array_equal(tiled, whole)
