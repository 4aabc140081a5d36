"""What a frame shows of the vehicle's progress: its ring joints, and a signature of its texture."""

from functools import lru_cache

import msgspec
import numpy as np

from pipeline.track.strips import STRIPS, Profiles, Strips
from rig.devices import Pixels
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest

Pixel = tuple[float, float]

_CAMERAS = 3  # enough to outvote one that looks at a cable rack, and to lose one

_JOINT_M, _BESIDE_M = 0.006, 0.04  # the blurs that give a joint's brightness, and the lining's
_STEEPEST_SLANT = 0.04  # how far from square a mounting that hasn't been calibrated may show a joint
_FAINTEST = 0.06
_EVEN = 0.5  # a row of bolt pockets is far darker in some strips than in others
_HIDDEN_STRIPS = 2
_HALF_JOINT_M = 0.03
_APART_M = 0.1

_TEXTURE_BINS, _EVENING_BINS = 3.0, 6.0
_SMOOTHEST = 0.0005
_BOLDEST = 1.5  # times the usual contrast
GAIN = 32


class Signature(msgspec.Struct, frozen=True):
    """`texture` has a signed byte for each strip and bin. `ends_px` are the first and last bins."""

    ends_px: tuple[Pixel, Pixel]
    texture: bytes
    contrast: float
    brightness: float


class Landmarks(msgspec.Struct, frozen=True):
    joints_px: list[Pixel]
    signature: Signature | None = None


class LandmarkFinder:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        count = len(manifest.config.cameras)
        self._cameras = {(2 * each + 1) * count // (2 * _CAMERAS) for each in range(_CAMERAS)}
        self._strips = lru_cache(4 * _CAMERAS)(self._lay_strips)

    def find(self, frame: Frame, image: Pixels) -> Landmarks | None:
        if frame.camera not in self._cameras:
            return None
        if not (strips := self._strips(frame.camera, frame.width, frame.height)).bins:
            return None
        profiles = strips.profiles(image)
        # An imported frame is where its listing says, so there is no wheel to check.
        signature = None if self._manifest.origin == "imported" else _signature(strips, profiles)
        return Landmarks(strips.pixels(_joints(strips, profiles)), signature)

    def _lay_strips(self, camera: int, width: int, height: int) -> Strips:
        return Strips(self._manifest.view(Frame(camera, Trigger(0, 0, 0), width, height)), width, height)


def _joints(strips: Strips, profiles: Profiles) -> list[float]:
    """The bins of straight dark lines that cross nearly all of the strips."""
    bin_m = strips.bin_m
    darkness = strips.blurred(profiles, _BESIDE_M / bin_m) - strips.blurred(profiles, _JOINT_M / bin_m)
    aside = (np.arange(STRIPS) + 0.5) / STRIPS - 0.5
    slants = np.linspace(-1, 1, 7)[:, None] * _STEEPEST_SLANT * strips.breadth_m / bin_m
    bins = np.arange(strips.bins)
    places = (np.rint(slants * aside).astype(int)[..., None] + bins).clip(0, strips.bins - 1)
    lines = darkness[np.arange(STRIPS)[:, None], places]
    ordered = np.sort(lines, axis=1)
    faint, dark = ordered[:, _HIDDEN_STRIPS], ordered[:, -1 - _HIDDEN_STRIPS]
    scores = np.where(faint >= _EVEN * dark, faint, 0)
    best, joints = scores.max(axis=0), []
    while best[at := int(best.argmax())] > _FAINTEST:
        # A sealed joint is two dark edges, so its middle is its centre of darkness and not its darkest bin.
        weights, middle = np.median(lines[scores[:, at].argmax()], axis=0).clip(0), float(at)
        for _ in range(2):
            near = np.abs(bins - middle) * bin_m <= max(_HALF_JOINT_M, 1.5 * bin_m)
            middle = float(np.average(bins[near], weights=weights[near] + 1e-9))
        if _HALF_JOINT_M < middle * bin_m < strips.bins * bin_m - _HALF_JOINT_M:
            joints.append(middle)
        best[np.abs(bins - at) * bin_m < _APART_M] = 0
    return sorted(joints)


def _signature(strips: Strips, profiles: Profiles) -> Signature | None:
    texture = profiles - strips.blurred(profiles, _TEXTURE_BINS)
    texture -= np.median(texture, axis=0)
    contrast = np.sqrt(strips.blurred(texture * texture, _EVENING_BINS)) + _SMOOTHEST
    usual = float(np.median(contrast))
    # Joints and pockets repeat with every ring, so they would match a ring away. Only the concrete is unique.
    weights = np.minimum(_BOLDEST * usual / contrast, 1) ** 2 / contrast
    evened = np.rint(texture * weights * GAIN).clip(-127, 127).astype(np.int8)
    if len(ends := strips.pixels([0, strips.bins - 1])) < 2:
        return None
    return Signature((ends[0], ends[1]), evened.tobytes(), usual, float(np.exp(profiles.mean())))
