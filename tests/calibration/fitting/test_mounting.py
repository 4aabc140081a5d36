from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.errors import InputError
from calibration.fitting.mounting import fit_mounting
from calibration.fitting.sheets import Shot
from calibration.tunnel import Tunnel
from rig.cameras.settings import CameraSettings
from rig.config import RigConfig
from sim.lining import Lining, Renderer
from tests.true_rig import as_built, errors_mm, spread_mm, with_lenses

RIG = RigConfig(tuple(CameraSettings(512, 272, name=f"cam{n}", angle_deg=33 * n - 50) for n in (1, 2)))
TRUE = as_built(RIG, 2)
WHEEL_M = np.arange(8) * 0.75
STOPS_M = tuple(WHEEL_M * 1.005)


@cache
def shots(true=TRUE, stops_m=STOPS_M):
    lining = Lining(true.tunnel, 2, cracks_per_m=0.01)
    renderers = [Renderer(lining, true.view(index)) for index in range(len(true.cameras))]
    return [Shot(n, stop, each.frame(m, stop)) for stop, m in enumerate(stops_m) for n, each in enumerate(renderers)]


def fitted(config, frames, wheel_m=WHEEL_M, sign=1, **options):
    fit = fit_mounting({each.name: each for each in config.cameras}, config.tunnel, sign, frames, wheel_m, **options)
    return fit, replace(config, cameras=tuple(fit.optics.values()))


def test_the_rings_give_the_scale_though_the_wheel_is_wrong_and_slips():
    fit, config = fitted(with_lenses(RIG, TRUE), shots(), WHEEL_M - 0.05 * (WHEEL_M > 2))
    assert spread_mm(with_lenses(RIG, TRUE), TRUE) > 15
    assert spread_mm(config, TRUE) < 1.5
    assert fit.groups() == [["cam1", "cam2"]]
    assert fit.wheel_scale == pytest.approx(1.005, abs=0.0005)
    assert np.mean([(each.angle_deg, each.ahead_m) for each in config.cameras], 0) == pytest.approx((-0.5, 0), abs=0.01)


def test_an_asymmetric_section_is_mirrored_for_a_return_run():
    section = ((-2.6, -2), (-2.6, 1), (-1.5, 2.4), (0.3, 2.8), (2.2, 2.3), (3.4, 0.8), (3.4, -2))
    true = replace(TRUE, tunnel=Tunnel(section=section))
    frames = shots(replace(true, tunnel=Tunnel(section=tuple((-right, up) for right, up in section))))
    config = fitted(with_lenses(RIG, true), frames, sign=-1)[1]
    assert spread_mm(config, true, -1) < 2
    # Its corners show where the crown is, as a circle can't.
    assert np.abs(errors_mm(config, true, -1)[..., 1]).max() < 4


def blanked(shot):
    return replace(shot, image=np.random.default_rng(shot.stop).integers(0, 5, shot.image.shape, np.uint8))


@pytest.mark.parametrize(
    ("config", "change", "message"),
    [
        (RIG, lambda shot: blanked(shot) if shot.camera else shot, "cam2's frames don't match"),
        (RIG, lambda shot: replace(shot, camera=1 - shot.camera), "cam1 and cam2 show nothing in common.*swapped"),
        (replace(RIG, tunnel=Tunnel(ring_m=1.5)), lambda shot: shot, "ring joints 1.5 m apart"),
        (replace(RIG, tunnel=Tunnel(diameter_m=4)), lambda shot: shot, "barely overlap along the track"),
    ],
)
def test_a_refusal_says_what_to_check(config, change, message):
    with pytest.raises(InputError, match=message):
        fitted(config, [change(shot) for shot in shots()])


def test_cameras_that_do_not_overlap_are_named_as_apart():
    turned = replace(RIG, cameras=(RIG.cameras[0], replace(RIG.cameras[1], angle_deg=90)))
    assert fitted(turned, shots())[0].groups() == [["cam1"], ["cam2"]]
