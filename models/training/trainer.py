"""Steps a network's weights, on a GPU if there is one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.training.feeding import Maker, feed
from models.training.muon import Muon
from models.training.recipe import Recipe

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7
_NARROWEST_MATRIX = 8


class Trainer:
    """Muon for the kernels and AdamW for the rest. Layers with "head" in their name count as the rest."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.step = 0
        self._recipe = recipe
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.backends.cudnn.benchmark = True  # batches have few shapes
        # Without hardware for it, BF16 is several times slower than FP32.
        self._bf16 = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if self._device.type == "cuda"
            else any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        )
        self.network = self.place(network)
        kernels: list[Tensor] = []
        rest: list[Tensor] = []
        for name, weights in network.named_parameters():
            is_kernel = weights.ndim == 4 and min(len(weights), weights[0].numel()) >= _NARROWEST_MATRIX
            (kernels if is_kernel and "head" not in name else rest).append(weights)
        self._optimisers = [Muon(kernels, recipe.weight_decay), torch.optim.AdamW(rest, weight_decay=0, foreach=True)]

    def place(self, network: nn.Module) -> nn.Module:
        network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    def batches(self, make: Maker) -> Iterator[list[Tensor]]:
        """One for each step that is left."""
        return feed(make, range(self.step, self._recipe.steps), self._device)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def forward(self, inputs: Tensor, other: nn.Module | None = None) -> Tensor:
        """Through its network, or through another that it has placed."""
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            outputs: Tensor = (other or self.network)(inputs)
        return outputs

    def learn(self, loss: Tensor) -> None:
        self.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._learning_rate()
            optimiser.step()
        self.step += 1

    def save(self, path: Path) -> None:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        partial = path.with_suffix(".partial")
        torch.save({"step": self.step, "network": self.network.state_dict(), "optimisers": optimisers}, partial)
        partial.replace(path)

    def resume(self, path: Path) -> None:
        saved = torch.load(path, "cpu", weights_only=True)
        self.step = saved["step"]
        self.network.load_state_dict(saved["network"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)

    def _learning_rate(self) -> float:
        start = max((end for end in self._recipe.stage_ends if end <= self.step), default=0)
        end = min(end for end in self._recipe.stage_ends if end > self.step)
        rising = (self.step + 1 - start) / min(_WARM_UP_STEPS, (end - start) / 10)
        return self._recipe.learning_rate * min(rising, 1, (end - self.step) / (end - start) / _DECAY_SHARE)
