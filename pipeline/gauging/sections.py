"""Cuts a frame's centrelines into short sections, and reads each one's profile from the pixels."""

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.images import Grey
from models.sampling import sample
from pipeline.gauging.polylines import Polylines, Spots, Values
from pipeline.gauging.profiles import OFFSETS_PX, read_profiles

SECTION_PX = 18.0

_MOST_SECTIONS = 160  # a frame with more line than these cover is sampled; every line still gets one
_STATIONS = 10  # in a section. The two at its ends only give the others their direction.
_SEARCH_PX = 8
_OFF_CENTRE_PX = 3

_SEARCH = np.arange(-_SEARCH_PX - 1, _SEARCH_PX + 2, dtype=np.float32)
_PLACES = np.linspace(-0.5, 0.5, _STATIONS)[:, None]


class Sections(msgspec.Struct, frozen=True):
    """What the pixels say of a frame's cracks, whatever the calibration. Line i is cut into `counts[i]` equal parts.

    Each has the light that the crack takes, as a share of the background's: `area_px` summed across it, and `depth` at
    its middle. Both are 0 where no crack can be read. `stretch` is the crack's length over the polyline's.
    """

    counts: list[int]
    area_px: list[float]
    depth: list[float]
    stretch: list[float]


def read_sections(image: Grey, lines: Sequence[Sequence[tuple[float, float]]]) -> Sections | None:
    if not lines:
        return None
    traced = Polylines(lines)
    spacing_px = max(SECTION_PX, traced.lengths.sum() / _MOST_SECTIONS)
    counts = np.maximum(1, np.rint(traced.lengths / spacing_px)).astype(np.intp)
    line, middle_px = traced.middles(counts)
    span_px = np.minimum(SECTION_PX, traced.lengths / counts)[line]
    stations = traced.at(line, middle_px + _PLACES * span_px)
    normals = _normals(stations)
    stations = stations + normals * _off_centre_px(_sample(image, stations, normals, _SEARCH))
    stretch = np.abs(stations[1:] - stations[:-1]).sum(axis=0) / np.maximum(span_px, 1e-9)
    profiles = _sample(image, stations[1:-1], _normals(stations)[1:-1], OFFSETS_PX)
    area_px, depth = read_profiles(profiles.mean(axis=1, dtype=np.float32))
    stretch = np.where(depth > 0, stretch, 1)
    return Sections(counts.tolist(), area_px.round(3).tolist(), depth.round(3).tolist(), stretch.round(2).tolist())


def _normals(stations: Spots) -> Spots:
    onward = np.concatenate([stations[1:], stations[-1:]]) - np.concatenate([stations[:1], stations[:-1]])
    return np.asarray(1j * onward / np.maximum(np.abs(onward), 1e-9))


def _sample(image: Grey, stations: Spots, normals: Spots, offsets_px: NDArray[np.float32]) -> Grey:
    """The grey level at each offset from each station, in that order of axes."""
    spots = stations.astype(np.complex64).ravel() + offsets_px[:, None] * normals.astype(np.complex64).ravel()
    grey = sample(image, spots.real.copy(), spots.imag.copy(), cv2.BORDER_REPLICATE)
    return grey.reshape(len(offsets_px), *stations.shape)


def _off_centre_px(samples: Grey) -> Values:
    """How far the crack's middle is from each station: midway between the places where it is half as dark."""
    grey = samples.reshape(len(samples), -1).astype(np.int16)
    grey = grey[:-2] + 2 * grey[1:-1] + grey[2:]
    near = grey[_SEARCH_PX - _OFF_CENTRE_PX : _SEARCH_PX + _OFF_CENTRE_PX + 1]
    darkest = (near.argmin(axis=0) + _SEARCH_PX - _OFF_CENTRE_PX).astype(np.int8)
    level = (near.min(axis=0) + np.minimum(grey[:_SEARCH_PX].max(axis=0), grey[-_SEARCH_PX:].max(axis=0))) // 2
    rows, light = np.arange(len(grey), dtype=np.int8)[:, None], grey > level
    left = ((light & (rows < darkest)) * rows).max(axis=0)
    right = len(grey) - 1 - ((light & (rows > darkest)) * rows[::-1]).max(axis=0)
    columns = np.arange(grey.shape[1])
    edges = []
    for outer, inner in ((left, left + 1), (right, right - 1)):
        outside, inside = grey[outer, columns], grey[inner, columns]
        edges.append(outer + (inner - outer) * (outside - level) / np.maximum(outside - inside, 1))
    found = light[left, columns] & light[right, columns]
    off_px = np.where(found, (edges[0] + edges[1]) / 2 - _SEARCH_PX, 0).reshape(samples.shape[1:])
    return np.asarray(off_px.clip(-_OFF_CENTRE_PX, _OFF_CENTRE_PX))
