import cv2
import numpy as np
import torch

from models.training.rounding import rounded


def test_on_smooth_inputs_the_output_errs_far_less_than_with_plain_rounding():
    random = np.random.default_rng(0)
    noise = random.normal(size=(2, 4, 64, 64)).astype(np.float32)
    shown, unseen = (np.array([[cv2.blur(channel, (9, 9)) + 1 for channel in image]]) for image in noise)
    levels = random.uniform(-127, 127, (16, 4, 3, 3)).astype(np.float32)

    def error(kernel):
        return torch.conv2d(torch.from_numpy(unseen), torch.from_numpy(kernel - levels)).square().mean().sqrt()

    chosen = rounded(levels, [shown], 127)
    assert chosen.min() >= -127
    assert error(chosen) < 0.4 * error(np.rint(levels))


def test_a_layer_that_is_never_excited_is_rounded_plainly():
    levels = np.linspace(-127, 127, 36, dtype=np.float32).reshape(2, 2, 3, 3)
    assert (rounded(levels, [np.zeros((1, 2, 2, 2), np.float32)], 127) == np.rint(levels)).all()
