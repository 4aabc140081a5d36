"""Rigs that were built less exactly than they were drawn, and how far a calibration is from one."""

import msgspec
import numpy as np
import tomli_w
from msgspec.structs import replace


def as_built(config, seed):
    """Each angle is out by 0.5° and each position by 10 mm, as standard deviations, and the wheel by 0.5%."""
    rng = np.random.default_rng([seed, 6])
    slack = {"angle_deg": 0.5, "tilt_deg": 0.5, "roll_deg": 0.5, "right_m": 0.01, "up_m": 0.01, "ahead_m": 0.01}
    cameras = []
    for camera in config.cameras:
        pose = {key: getattr(camera, key) + rng.normal(0, deviation) for key, deviation in slack.items()}
        lens = {
            "field_deg": camera.field_deg * rng.normal(1, 0.01),
            "centre_shift_px": tuple(rng.normal(0, 0.005 * camera.width, 2).tolist()),
            "distortion": (rng.uniform(-0.12, 0.02), rng.normal(0, 0.05), *rng.normal(0, 0.0005, 2).tolist(), 0.0),
        }
        cameras.append(replace(camera, **pose, **lens))
    wheel = replace(config.wheel, diameter_mm=config.wheel.diameter_mm * float(rng.choice([0.995, 1.005])))
    return replace(config, cameras=tuple(cameras), wheel=wheel)


def with_lenses(config, true):
    """The true rig, with the poses that were drawn."""
    keys = ("field_deg", "distortion", "centre_shift_px")
    pairs = zip(config.cameras, true.cameras, strict=True)
    return replace(true, cameras=tuple(replace(a, **{key: getattr(b, key) for key in keys}) for a, b in pairs))


def write_rig(path, config):
    """Its geometry, as a rig.toml."""
    table = msgspec.to_builtins(config)
    cameras = [{key: value for key, value in each.items() if value is not None} for each in table["camera"]]
    path.write_text(tomli_w.dumps({"tunnel": table["tunnel"], "wheel": table["wheel"], "camera": cameras}))
    return path


def errors_mm(config, true, sign=1):
    """Along and round, on a 5 by 5 grid from corner to corner of each camera's frame."""
    errors = []
    for index, camera in enumerate(true.cameras):
        pixels = np.indices((5, 5)).T / 4 * (camera.width - 1, camera.height - 1)
        errors.append(config.view(index, sign).to_lining(pixels) - true.view(index, sign).to_lining(pixels))
    return np.array(errors) * 1000 * sign


def spread_mm(config, true, sign=1):
    """The worst error, but for the shift that all cameras share."""
    errors = errors_mm(config, true, sign)
    return np.abs(errors - errors.mean(axis=(0, 1, 2))).max()
