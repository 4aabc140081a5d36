"""What only a real GPU can show. Run these with `pytest -m gpu`."""

import mmap
from contextlib import closing

import numpy as np
import pytest

from models.errors import BackendError
from models.manifest import load_model, shipped_names
from models.presets import load_preset, preset_names
from models.runtimes.card import card, network_input
from models.runtimes.choice import open_runtime, open_scanner
from models.runtimes.gpu import checking, compacting
from models.runtimes.gpu.compiling import twin
from models.runtimes.gpu.device import Gpu
from tests.concrete import cracked
from tests.models.runtimes.gpu.agreement import assert_alike, on_cpu

pytestmark = pytest.mark.gpu

SIZE = (2168, 4096)


@pytest.fixture(autouse=True)
def real_gpu():
    try:
        Gpu().close()
    except BackendError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("other_precision", [False, True])
@pytest.mark.parametrize("name", shipped_names())
def test_each_plain_engine_agrees_with_the_cpu(name, other_precision):
    model = twin(load_model(name), []) if other_precision else load_model(name)
    with closing(open_runtime(model, "tensorrt", 1, pytest.fail)) as runtime:
        for size in [(200, 300), (700, 900), (200, 300)]:
            levels = network_input(model.manifest, cracked(*size)[0])
            checking.check(name, checking.run_once(model.manifest, runtime, levels), checking.on_cpu(model, levels))


@pytest.mark.parametrize("name", preset_names())
def test_each_preset_agrees_with_the_cpu_on_full_frames_from_shared_memory(name):
    preset, count = load_preset(name), 9
    ring = np.frombuffer(mmap.mmap(-1, count * SIZE[0] * SIZE[1]), np.uint8).reshape(count, *SIZE)
    ring[:] = [card(*SIZE, seed) for seed in range(10, 10 + count)]
    ring[3] = np.tile(card(271, 256), (8, 16))
    expected = on_cpu(preset, ring)
    blocks = np.array([expected[3].marks.ys, expected[3].marks.xs]) // compacting.BLOCK_PX
    assert np.unique(blocks, axis=1).shape[1] > compacting.MOST_BLOCKS
    with closing(open_scanner(preset, "tensorrt", 1, pytest.fail)) as scanner:
        scanner.expect([SIZE])
        assert scanner.batch > 1
        assert_alike(preset, list(scanner.scan(list(ring))), expected)
        scanner.page_lock(ring)
        assert_alike(preset, list(scanner.scan(list(ring))), expected)
