"""Where an estimate of the poses and of the vehicle's motion puts a frame's pixels, and how that varies with it."""

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy import sparse

from calibration.errors import InputError
from calibration.fitting.sheets import Shot
from calibration.fitting.ties import Indices, Ties
from calibration.tunnel import Points, Tunnel
from calibration.view import BoreView, Optics

POSE = ("angle_deg", "tilt_deg", "roll_deg", "right_m", "up_m", "ahead_m")

ONWARDS = np.eye(6)[-1]  # a stop one metre on

_NUDGES = np.array([1e-5] * 3 + [1e-6] * 3 + [1e-3] * 2)


class Estimate(msgspec.Struct, frozen=True):
    """`poses` has a row for each camera: POSE, and then its lens's `field_deg` and k1.

    `stops` has a row for each trigger: the vehicle's pitch, roll and yaw in degrees, its sway to the right and
    upwards, and how far it had come.
    """

    poses: Points
    stops: Points
    wheel_scale: float = 1.0
    first_joint_m: float = 0.0

    def vector(self) -> Points:
        return np.concatenate([self.poses.ravel(), self.stops.ravel(), [self.wheel_scale, self.first_joint_m]])

    def moved(self, change: Points) -> Estimate:
        vector = self.vector() + change
        poses, stops, rest = np.split(vector, [self.poses.size, -2])
        return Estimate(poses.reshape(self.poses.shape), stops.reshape(self.stops.shape), *rest.tolist())


class Placing:
    """Everything is as the vehicle sees it, facing the way that it travels."""

    def __init__(
        self, cameras: Sequence[Optics], tunnel: Tunnel, sign: int, shots: Sequence[Shot], wheel_m: Points
    ) -> None:
        self.cameras, self.tunnel, self._sign = cameras, tunnel, sign
        self.camera_of = np.array([shot.camera for shot in shots])
        self._stop_of = np.array([shot.stop for shot in shots])
        self._shifts_m = np.array([shot.shift_m for shot in shots])
        self._middles_px = np.array([camera.middle_px for camera in cameras])
        poses = np.array(
            [[*(getattr(each, key) for key in POSE), each.field_deg, each.distortion[0]] for each in cameras],
            np.float64,
        )
        self.start = Estimate(poses, np.outer(wheel_m, ONWARDS))

    def view(self, camera: int, pose: Points) -> BoreView:
        *values, field_deg, k1 = pose.tolist()
        lens = {"field_deg": field_deg, "distortion": (k1, *self.cameras[camera].distortion[1:])}
        optics = msgspec.structs.replace(self.cameras[camera], **dict(zip(POSE, values, strict=True)), **lens)
        if not self.tunnel.outline(self._sign).holds(np.array([optics.right_m, optics.up_m])):
            raise InputError("No mounting inside the tunnel fits these frames. Check [tunnel] and the cameras' lenses.")
        return BoreView(optics, self.tunnel, self._sign)

    def from_vehicle(self, poses: Points, shots: Indices, pixels: Points) -> Points:
        points = np.empty_like(pixels)
        for camera, pose in enumerate(poses):
            own = self.camera_of[shots] == camera
            points[own] = self.view(camera, pose).to_lining(pixels[own])
        return points

    def on_lining(self, estimate: Estimate, shots: Indices, pixels: Points) -> tuple[Points, sparse.csr_array]:
        """The points, and the slope of each one's along and then round against `estimate.vector()`."""
        here = self.from_vehicle(estimate.poses, shots, pixels)
        nudged = [self.from_vehicle(estimate.poses + nudge, shots, pixels) - here for nudge in np.diag(_NUDGES)]
        by_pose, cameras, stops = np.stack(nudged, axis=-1) / _NUDGES, self.camera_of[shots], self._stop_of[shots]
        # Sway is small enough to be linear, which spares a view for every frame.
        by_stop = by_pose[..., : len(POSE)] @ np.array([_carried(pose) for pose in estimate.poses])[cameras]
        by_stop[..., -1] = (1, 0)
        points = here + self._shifts_m[shots] + (by_stop @ estimate.stops[stops, :, None])[..., 0]
        of_poses = np.arange(estimate.poses.size).reshape(estimate.poses.shape)
        of_stops = np.arange(estimate.stops.size).reshape(estimate.stops.shape) + estimate.poses.size
        columns = np.hstack([of_poses[cameras], of_stops[stops]]).repeat(2, axis=0)
        entries = (np.dstack([by_pose, by_stop]).ravel(), (np.indices(columns.shape)[0].ravel(), columns.ravel()))
        return points, sparse.csr_array(entries, (here.size, len(estimate.vector())))

    def gaps_m(self, estimate: Estimate, ties: Ties) -> tuple[Points, sparse.csr_array]:
        """From each tie's second sighting to its first, with the slopes."""
        first, second = (self.on_lining(estimate, ties.shots[:, side], ties.pixels[:, side]) for side in (0, 1))
        gaps_m, turn_m = first[0] - second[0], self.tunnel.circumference_m
        gaps_m[:, 1] = (gaps_m[:, 1] + turn_m / 2) % turn_m - turn_m / 2
        return gaps_m, first[1] - second[1]

    def places_m(self, estimate: Estimate) -> Points:
        """What to add to each shot's view of the lining."""
        middles = np.arange(len(self.camera_of)), self._middles_px[self.camera_of]
        return self.on_lining(estimate, *middles)[0] - self.from_vehicle(estimate.poses, *middles)

    def middles(self) -> tuple[Indices, Points]:
        """A shot and its middle pixel for each camera."""
        return np.unique(self.camera_of, return_index=True)[1], self._middles_px

    def moves_m(self, estimate: Estimate) -> Points:
        """How far the middle of each camera's frame has moved on the lining."""
        now, before = (self.from_vehicle(each.poses, *self.middles()) for each in (estimate, self.start))
        return now - before


def _carried(pose: Points) -> Points:
    """How a pose changes with each value of a stop. The axes are right, ahead and up."""
    (sin, sin_tilt), (cos, cos_tilt) = np.sin(np.radians(pose[:2])), np.cos(np.radians(pose[:2]))
    hinges = np.column_stack([(0, 1, 0), (-cos, 0, sin), (sin * cos_tilt, sin_tilt, cos * cos_tilt)])
    carried = np.eye(len(POSE))
    carried[:3, :3] = np.linalg.inv(hinges)
    carried[3:, :3] = np.radians(np.cross(np.eye(3), pose[[3, 5, 4]])).T[[0, 2, 1]]
    return carried
