"""One network on the GPU, with its input prepared and its output sifted on the host."""

from contextlib import ExitStack, closing
from typing import Any

from numpy.typing import NDArray

from models.manifest import Model
from models.runtimes.card import CARD_SIZE, card, network_input
from models.runtimes.gpu import cache, checking
from models.runtimes.gpu.blueprints import plain_blueprint
from models.runtimes.gpu.device import Gpu
from models.runtimes.gpu.lane import Lane


class TensorRtRuntime:
    """Make it, use it and close it in one thread. It refuses to start unless it agrees with the CPU."""

    name = "tensorrt"

    def __init__(self, model: Model) -> None:
        with ExitStack() as stack:
            self._gpu = gpu = stack.enter_context(closing(Gpu()))
            levels = network_input(model.manifest, card(*CARD_SIZE))
            expected = checking.reference(
                lambda: checking.on_cpu(model, levels), model.digest, model.manifest.output, levels.tobytes()
            )
            with gpu.failing_aloud():
                engine = stack.enter_context(closing(cache.load_engine(plain_blueprint(model), gpu.name)))
                self._lane = stack.enter_context(closing(Lane(gpu, engine)))
            self._output = engine.outputs[0]
            checking.check(model.manifest.name, checking.run_once(model.manifest, self, levels), expected)
            self._stack = stack.pop_all()

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        with self._gpu.failing_aloud():
            self._lane.resize(shape)
            return self._lane.input.host

    def run(self) -> NDArray[Any]:
        with self._gpu.failing_aloud():
            self._lane.start([self._lane.input.host], [self._output])
            self._lane.wait()
            return self._lane.output(self._output)

    def close(self) -> None:
        self._stack.close()
