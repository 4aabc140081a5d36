import numpy as np
import pytest
from msgspec.structs import replace

from calibration.errors import InputError
from calibration.fitting.flat import cells, fit_flat
from calibration.view import Optics

OPTICS = Optics(256, 144)
PIXELS = np.indices((256, 144)).T.astype(float)
# The cos⁴ law, about a point off the middle: not a member of the fitted family.
LIGHT = 1 / (1 + ((PIXELS - (150, 60)) ** 2).sum(axis=-1) / 280**2) ** 2


def frames(light=LIGHT, count=12):
    """Each has its own flash strength and a joint somewhere, and a cable runs through them all."""
    rng = np.random.default_rng(0)
    lining = rng.normal(1, 0.1, (count, 144, 256)) * rng.normal(160, 10, (count, 1, 1))
    lining[:, :, 170:195] *= 0.2
    for each in lining:
        each[rng.integers(140) :][:4] *= 0.1
    return [cells(each) for each in (lining * light).clip(0, 255).astype(np.uint8)]


def test_the_gain_evens_out_the_light_and_ignores_a_cable():
    weights = fit_flat("cam1", OPTICS, frames()).weights
    evened = LIGHT * replace(OPTICS, flat=(0, *weights[1:])).gain(PIXELS)
    assert LIGHT.min() < 0.55
    assert evened == pytest.approx(np.full_like(LIGHT, LIGHT[72, 128]), rel=0.03)


def test_an_uncalibrated_camera_has_a_gain_of_one():
    assert (OPTICS.gain(PIXELS) == 1).all()


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        (frames(count=7), "8 sound frames, and has 7"),
        (frames(LIGHT * 0.05), "nearly black"),
        (frames(LIGHT * 2), "burnt out"),
        (frames(LIGHT * (0.75 + 0.25 * np.sin(PIXELS[..., 0] / 9))), "patchy"),
        (frames(count=6) + frames(LIGHT * (0.4 + PIXELS[..., 0] / 400), 6), "between the halves"),
    ],
)
def test_a_refusal_says_what_to_record_again(seen, message):
    with pytest.raises(InputError, match=f"cam1.*{message}"):
        fit_flat("cam1", OPTICS, seen)
