"""A run's triggers, markers and landmarks, made up without rendering a frame."""

import msgspec
import numpy as np
from msgspec.structs import replace

from calibration.chainage import Chainage
from calibration.line import Rings
from calibration.odometry import Wheel
from pipeline.track.fitting import Fit
from pipeline.track.landmarks import Landmarks, Signature
from pipeline.track.records import Corrections
from pipeline.track.survey import Survey
from rig.config import resolve_config
from rig.events import Frame, Marker
from rig.run.ledger import Triggers
from rig.run.manifest import Manifest
from sim.journey import Course, Journey

START_M, FIRST_JOINT_M, FIRST_RING = 5000.0, 0.5, 700
BINS, BIN_M = 200, 0.0045
RIG = {"all_cameras": {"width": 512, "height": 272}, "camera": [{}, {}, {}]}


class MadeUp:
    """Distances are ahead of the start. `smooth` is a stretch with no texture. `zoom` scales the images."""

    def __init__(self, length_m, wheel_mm=200, direction="increasing", rig=None, seed=0, **journey):
        self.rng = np.random.default_rng(seed)
        config = resolve_config(RIG | (rig or {}), None)
        rings = Rings(FIRST_RING, numbers=direction)
        self.manifest = Manifest(config, "vehicle", Chainage(START_M), direction, rings=rings)
        self.course = Course(msgspec.convert(journey, Journey), config, Wheel(wheel_mm), length_m)
        self.triggers, self.ahead_m = self.course.triggers, np.array(self.course.ahead_m)
        self.true_m = START_M + self.manifest.sign * self.ahead_m
        self.markers = [
            Marker(f"{START_M + self.manifest.sign * halt.ahead_m}", round(halt.count), round(halt.time_s * 1e9))
            for halt in self.course.halts
        ]
        self.joints_m = FIRST_JOINT_M + 1.2 * np.arange(-3, length_m / 1.2 + 30)
        self.smooth, self.zoom = (0, 0), lambda _: 1.0
        self._texture = self.rng.normal(0, 28, (3, 8, int((length_m + 20) / BIN_M / 2)))

    def landmarks(self):
        seen = []
        for camera in range(3):
            view = self.manifest.config.view(camera)
            middle_m = view.to_lining(np.array([255.5, 135.5]))[1]
            bins_m = (np.arange(BINS) - (BINS - 1) / 2) * BIN_M
            ends = tuple(map(tuple, view.to_pixels(np.array([(bins_m[0], middle_m), (bins_m[-1], middle_m)])).tolist()))
            for trigger, at_m in zip(self.triggers, self.ahead_m, strict=True):
                ahead_m = (self.joints_m - at_m) * self.zoom(at_m) + self.rng.normal(0, 0.001)
                joints = [view.to_pixels(np.array([each, middle_m])) for each in ahead_m[np.abs(ahead_m) < 0.42]]
                whole, part = np.divmod((at_m + 10 + bins_m / self.zoom(at_m)) / BIN_M / 2, 1)
                grain = self._texture[camera]
                texture = grain[:, whole.astype(int)] * (1 - part) + grain[:, whole.astype(int) + 1] * part
                is_smooth = self.smooth[0] <= at_m < self.smooth[1]
                texture = texture * (not is_smooth) + self.rng.normal(0, 25 if is_smooth else 10, texture.shape)
                signature = Signature(ends, texture.astype(np.int8).tobytes(), 0.002 if is_smooth else 0.01, 120)
                seen.append(
                    (Frame(camera, trigger, 512, 272), Landmarks([tuple(map(float, j)) for j in joints], signature))
                )
        return seen

    def fit(self, listed=(), seen=None, **changes):
        """The survey and the report."""
        manifest = replace(self.manifest, **changes)
        by_frame = {
            (each[0].trigger.number, each[0].camera): each for each in (self.landmarks() if seen is None else seen)
        }
        fit = Fit(Corrections(manifest, list(listed)), Triggers(self.triggers), self.markers, by_frame)
        survey = Survey(manifest, fit.track())
        return survey, fit.report(survey)

    def worst_m(self, survey):
        return np.abs(survey.places_m - self.true_m).max()

    def wrong_rings(self, survey):
        """How many triggers get the wrong number for the middle of the ring that they are in."""
        index = np.searchsorted(self.joints_m, self.ahead_m) - 1
        beyond_m = (self.joints_m[index] + self.joints_m[index + 1]) / 2 - self.ahead_m
        numbers = FIRST_RING + index - (np.searchsorted(self.joints_m, 0.1) - 1)
        return int(
            np.sum(np.array([survey.ring(at_m) for at_m in survey.places_m + self.manifest.sign * beyond_m]) != numbers)
        )
