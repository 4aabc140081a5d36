import pytest
import torch

from models.training.cracks.recipe import CrackRecipe, LineNetShape
from models.training.recipe import Source
from models.training.trainer import Trainer

RECIPE = CrackRecipe("small", (Source("walls"),), steps=40, learning_rate=0.02, network=LineNetShape((16,), (1,), ()))


def begun():
    torch.manual_seed(0)
    return Trainer(RECIPE.build(), RECIPE)


def losses(trainer, until):
    """Learns which pixels are dark, from batches of two shapes."""
    found = []
    while trainer.step < until:
        random = torch.Generator().manual_seed(trainer.step)
        contrast = trainer.tensor(torch.randn(4, 32 << trainer.step % 2, 32, generator=random).numpy())
        dark = torch.nn.functional.pixel_unshuffle(contrast[:, None] < 0, 4).permute(0, 2, 3, 1)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(trainer.forward(contrast).float(), dark.float())
        trainer.learn(loss)
        found.append(loss.item())
    return found


def test_a_resumed_trainer_goes_on_as_an_unbroken_one_does(tmp_path):
    unbroken, broken, resumed = losses(begun(), 40), begun(), begun()
    losses(broken, 15)
    broken.save(tmp_path / "checkpoint.pt")
    resumed.resume(tmp_path / "checkpoint.pt")
    assert unbroken[-1] < 0.7 * unbroken[0]
    assert losses(resumed, 40) == pytest.approx(unbroken[15:], rel=0.005)
