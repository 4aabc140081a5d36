import math

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, map_coordinates

from calibration.tunnel import Points, Tunnel
from calibration.view import BoreView, Optics
from sim.lining import Defect, Lining, Renderer

TUNNEL = Tunnel()
SMALL = Optics(width=512, height=272)


def look(image: NDArray[np.generic], pixels: Points) -> NDArray[np.float64]:
    return np.asarray(map_coordinates(image.astype(float), [pixels[..., 1], pixels[..., 0]], order=1))


def aimed_at(point: Points, optics: Optics) -> tuple[BoreView, float]:
    """A view with the point near its middle, and where the vehicle has to be."""
    for _ in range(4):
        view = BoreView(optics, TUNNEL)
        middle = view.to_lining(np.array([optics.width, optics.height]) / 2)
        angle_deg = optics.angle_deg + math.degrees((point[1] - middle[1]) / TUNNEL.radius_m)
        optics = replace(optics, angle_deg=angle_deg)
    return view, float(point[0] - middle[0])


def cracks_between(lining: Lining, low_mm: float, high_mm: float) -> list[Defect]:
    return [defect for defect in lining.defects(1000, 1006) if low_mm < (defect.width_mm or 0) < high_mm]


def test_a_frame_depends_only_on_the_seed_the_place_and_the_shot() -> None:
    view = BoreView(SMALL, TUNNEL)
    travelled = Renderer(Lining(TUNNEL, 5), view)
    travelled.frame(3.0, 9)
    first = Renderer(Lining(TUNNEL, 5), view).frame(-0.75, 1)
    assert np.array_equal(travelled.frame(-0.75, 1), first)
    assert not np.array_equal(Renderer(Lining(TUNNEL, 6), view).frame(-0.75, 1), first)


def test_a_frame_can_be_drawn_into_a_buffer_of_the_right_shape_only() -> None:
    renderer = Renderer(Lining(TUNNEL, 0), BoreView(Optics(width=601, height=75), TUNNEL))
    buffer = np.zeros((75, 601), np.uint8)
    assert renderer.frame(0, 0, buffer) is buffer
    assert np.array_equal(buffer, renderer.frame(0, 0))
    with pytest.raises(ValueError, match="shape"):
        renderer.frame(0, 0, buffer.T)


def test_shots_differ_by_the_noise_of_a_good_camera() -> None:
    renderer = Renderer(Lining(TUNNEL, 0), BoreView(SMALL, TUNNEL))
    one, other = (renderer.frame(0.6, shot).astype(float) for shot in (0, 1))
    assert 1.5 < (one - other * one.mean() / other.mean()).std() / math.sqrt(2) < 2.5


@pytest.mark.parametrize(("first_deg", "second_deg"), [(0, 20), (170, -170)], ids=["crown", "invert"])
def test_overlapping_cameras_see_the_same_concrete(first_deg: float, second_deg: float) -> None:
    along, aside = np.meshgrid(np.linspace(-0.15, 0.15, 90), np.linspace(-0.2, 0.2, 120))
    points = np.stack([along + 0.6, aside + math.radians(first_deg + 10) * TUNNEL.radius_m], axis=-1)
    details = []
    for angle_deg, along_m, roll_deg in ((first_deg, 0.45, 0), (second_deg, 0.7, 8)):
        view = BoreView(Optics(width=512, height=272, angle_deg=angle_deg, roll_deg=roll_deg), TUNNEL)
        image = Renderer(Lining(TUNNEL, 2), view).frame(along_m, 0)
        seen = np.log(look(image, view.to_pixels(points - [along_m, 0])) + 10)
        details.append((gaussian_filter(seen, 1) - gaussian_filter(seen, 6)).ravel())
    assert np.corrcoef(*details)[0, 1] > 0.9


@pytest.mark.parametrize(
    "optics",
    [
        Optics(width=640, height=480, field_deg=6),
        Optics(
            width=640,
            height=480,
            field_deg=7,
            distortion=(-3.0, 0.0, 0.02, -0.01, 0.0),
            tilt_deg=12,
            roll_deg=33,
            right_m=0.3,
            up_m=-0.4,
            ahead_m=0.2,
        ),
    ],
    ids=["plain", "askew"],
)
def test_cracks_appear_where_the_truth_says_and_as_wide(optics: Optics) -> None:
    lining, uncracked = Lining(TUNNEL, 7), Lining(TUNNEL, 7, cracks_per_m=0)
    unbranched = [crack for crack in cracks_between(lining, 0.15, 3) if len(crack.paths) == 1]
    clear = [crack for crack in unbranched if not crack.hidden[0].any()][:6]
    assert len(clear) >= 4
    for crack in clear:
        path, middle = crack.paths[0], len(crack.paths[0]) // 2
        view, along_m = aimed_at(path[middle], optics)
        with_crack, without = (Renderer(each, view).frame(along_m, 0) for each in (lining, uncracked))
        rows, columns = np.nonzero(with_crack != without)
        dark = 1 - with_crack[rows, columns] / without[rows, columns]
        pixels = np.column_stack([columns, rows]).astype(float)
        one_px = view.to_lining(pixels[:, None] + np.array([[0, 0], [1, 0], [0, 1]]))
        area_m2 = np.abs(np.linalg.det(one_px[:, 1:] - one_px[:, :1]))

        # Both are weighed by the same smooth spot, which leaves out the ends of the visible stretch.
        def spot(points: Points, centre: Points = path[middle]) -> NDArray[np.float64]:
            return np.asarray(np.exp(-((points - centre) ** 2).sum(axis=-1) / 0.02**2))

        drawn = dark * area_m2 * spot(one_px[:, 0] + [along_m, 0])
        steps = (path[1:] + path[:-1]) / 2
        widths_m = (crack.widths_mm[0][1:] + crack.widths_mm[0][:-1]) / 2000
        true = widths_m * np.linalg.norm(np.diff(path, axis=0), axis=1) * spot(steps)
        assert drawn.sum() / true.sum() == pytest.approx(0.8, abs=0.1)
        miss = drawn @ pixels / drawn.sum() - true @ view.to_pixels(steps - [along_m, 0]) / true.sum()
        chord = np.subtract(*view.to_pixels(path[[middle + 10, middle - 10]] - [along_m, 0]))
        assert abs(miss @ [-chord[1], chord[0]]) / np.linalg.norm(chord) < 0.25


def test_hidden_parts_of_cracks_leave_no_trace_and_the_rest_do() -> None:
    lining, uncracked = Lining(TUNNEL, 7), Lining(TUNNEL, 7, cracks_per_m=0)
    crossing = [crack for crack in cracks_between(lining, 0.6, 3) if crack.hidden[0].sum() > 12]
    assert len(crossing) >= 3
    for crack in crossing[:5]:
        path, hidden = crack.paths[0], crack.hidden[0]
        depth = gaussian_filter(hidden.astype(float), 1, truncate=3)
        view, along_m = aimed_at(path[depth.argmax()], Optics(width=400, height=400, field_deg=4))
        with_crack, without = (Renderer(each, view).frame(along_m, 0) for each in (lining, uncracked))
        pixels = view.to_pixels(path - [along_m, 0])
        inside = ((pixels > 2) & (pixels < 397)).all(axis=1)
        darkening = look(without.astype(float) - with_crack, pixels)
        # Not the maximum, because the edge of a fitting is a little ragged and the truth is not.
        assert np.percentile(darkening[inside & (depth > 0.999)], 80) < 1
        assert np.median(darkening[inside & (depth == 0)]) > 15


@pytest.mark.parametrize("tunnel", [Tunnel(2.0, 0.3, 1), Tunnel(12.0, 2.0, 11)], ids=["tiny", "huge"])
@pytest.mark.parametrize("optics", [Optics(8, 4), Optics(128, 96, 120, tilt_deg=20)], ids=["8x4", "wide"])
def test_unusual_tunnels_and_cameras_give_a_lit_frame(tunnel: Tunnel, optics: Optics) -> None:
    assert 40 < Renderer(Lining(tunnel, -1), BoreView(optics, tunnel)).frame(-5, 0).mean() < 180
