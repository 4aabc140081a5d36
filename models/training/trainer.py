"""One network, its optimisers and its training step."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from models.networks.linenet import CELL, LineNet
from models.training.crops import CENTRELINE, Batch
from models.training.recipe import Recipe

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7


def build_network(recipe: Recipe) -> LineNet:
    return LineNet(recipe.network.widths, recipe.network.down, recipe.network.up)


def crack_loss(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and each crop's area of confident crack in cells that hold no label."""
    logits = logits.float()
    body, line = (labels > 0).float(), (labels == CENTRELINE).float()
    probability = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, body)
    dice = 1 - (2 * (probability * body).sum() + 1) / (probability.sum() + body.sum() + 1)
    # Area favours wide cracks. This term gives every metre of crack the same worth.
    missed = (line * (1 - probability)).sum() / (line.sum() + 1)
    cells = functional.max_pool2d(body.amax(3)[:, None], 5, 1, 2)[:, 0, :, :, None]
    false_area = ((probability.detach() > 0.5) * (1 - cells)).sum((1, 2, 3))
    return 5 * entropy + dice + 0.25 * missed, false_area


class Trainer:
    def __init__(self, recipe: Recipe) -> None:
        torch.manual_seed(recipe.seed)
        self.step = 0
        self._recipe = recipe
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        # Without hardware for it, BF16 is several times slower than FP32.
        self._bf16 = self._device.type == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
        self.network = build_network(recipe).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._kernels = [
            p for p in self.network.parameters() if p.ndim == 4 and p is not self.network.head.weight
        ]
        # Muon takes matrices, so it steps flat views of the kernels.
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        rest = [p for p in self.network.parameters() if all(p is not kernel for kernel in self._kernels)]
        self._optimisers = [
            torch.optim.Muon(
                self._matrices, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(rest, weight_decay=0, fused=True),
        ]

    def learn(self, batch: Batch) -> tuple[float, list[float]]:
        """Takes one step. Returns the loss and each crop's false area."""
        self.step += 1
        contrast = torch.from_numpy(batch.contrast).to(self._device).float()
        labels = torch.from_numpy(batch.labels).to(self._device)
        labels = labels.unflatten(2, (-1, CELL)).unflatten(1, (-1, CELL)).transpose(2, 3).flatten(3)
        self.network.zero_grad()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            logits = self.network(contrast)
        loss, false_area = crack_loss(logits, labels)
        loss.backward()  # type: ignore[no-untyped-call]
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            matrix.grad = _as_matrix(kernel.grad)
        left = (1 - (self.step - 1) / self._recipe.steps) / _DECAY_SHARE
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._recipe.learning_rate * min(
                self.step / _WARM_UP_STEPS, 1, left
            )
            optimiser.step()
        return loss.item(), false_area.tolist()

    def save(self, path: Path) -> None:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        partial = path.with_suffix(".partial")
        torch.save(
            {"step": self.step, "network": self.network.state_dict(), "optimisers": optimisers}, partial
        )
        partial.replace(path)

    def resume(self, path: Path) -> None:
        saved = torch.load(path, self._device, weights_only=True)
        self.step = saved["step"]
        self.network.load_state_dict(saved["network"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
