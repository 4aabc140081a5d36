import pytest
import torch

from models.networks.tutor import Tutor


@pytest.mark.parametrize(("layers", "published"), [(18, 2_782_784), (50, 8_543_296)])
def test_the_resnet_has_the_published_size_and_a_say_in_the_logits(layers, published):
    """Those are the parameters before the last stage, with a stem for three colours."""
    tutor = Tutor([16, 32, 64, 96], [0, 1, 1, 2], [1, 1, 0], layers).eval()
    assert sum(each.numel() for each in tutor.resnet.parameters()) + 2 * 64 * 7 * 7 == published
    contrast = torch.randn(1, 64, 96) * 20
    assert tutor(contrast).shape == (1, 16, 24, 16)
    assert not torch.equal(tutor(contrast), tutor.logits(contrast, []))
