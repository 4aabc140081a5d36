import cv2
import numpy as np
import pytest

from calibration.errors import InputError
from calibration.fitting.boards import Charuco, Corners
from calibration.fitting.lens import fit_lens
from calibration.view import Optics
from tests import boards

OPTICS = Optics(640, 480, 45, (-0.15, 0.05, 0.001, 0, 0), centre_shift_px=(9, -6))
SIZE = (640, 480)
BOARD_MM = np.indices((9, 6)).T.reshape(-1, 2) * 25.0


def corners(tilt=0.5, across=(-1, 0, 1), noise_px=0.1):
    rng, lens, photos = np.random.default_rng(0), OPTICS.lens(), {}
    for number in range(12):
        turn = tilt * np.array([np.cos(number * 2.4), np.sin(number * 2.4), 0])
        place = np.array([across[number % 3] * 190, (number // 3 % 3 - 1) * 140, 800.0])
        points = np.pad(BOARD_MM - (100, 62.5), ((0, 0), (0, 1)))
        pixels = cv2.projectPoints(points, turn, place, lens.matrix, lens.distortion)[0].reshape(-1, 2)
        photos[f"{number}.png"] = Corners(BOARD_MM, pixels + rng.normal(0, noise_px, pixels.shape))
    return photos


def test_a_shaken_photo_is_left_out():
    fit = fit_lens(corners() | {"3.png": corners(noise_px=3)["3.png"]}, SIZE)
    assert corners().keys() - fit.photos.keys() == {"3.png"}
    assert fit.lens.focal_px[0] == pytest.approx(OPTICS.focal_px, rel=0.005)


@pytest.mark.parametrize(
    ("photos", "message"),
    [
        (dict(list(corners().items())[:4]), "Only 4 of the photos"),
        (corners(across=(-1, -1, -0.3)), "at the top right or right or bottom right of the frame"),
        (corners(tilt=0.02), "faces the same way.*tilted 30°"),
        (corners(noise_px=1.5), "miss the fit by 2.*flat, still board"),
        (corners(tilt=0.17, noise_px=0.6), "fix the focal length only to"),
    ],
)
def test_a_refusal_says_what_to_photograph_again(photos, message):
    with pytest.raises(InputError, match=message):
        fit_lens(photos, SIZE)


@pytest.mark.parametrize(("legacy", "size"), [(False, (9, 6)), (True, (6, 9))])
def test_a_charuco_board_may_run_off_the_frame_and_be_in_either_layout(legacy, size):
    photos = boards.photographs(boards.charuco(9, 6, legacy), OPTICS, seed=1, count=9, height_share=0.55)
    found = [Charuco(*size, 40, 30, "dict_4x4_50").find(photo) for photo in photos]
    fit = fit_lens({str(number): each for number, each in enumerate(found) if each}, SIZE)
    assert min(len(photo.pixels) for photo in fit.photos.values()) < 40
    assert fit.lens.matrix == pytest.approx(OPTICS.lens().matrix, abs=4)
    assert fit.rms_px < 0.15
