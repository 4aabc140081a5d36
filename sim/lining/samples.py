"""Labelled training tiles, painted by the code that paints frames but with far more variety."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.errors import InputError
from calibration.tunnel import Points, Tunnel
from sim.lining import markings, weathering
from sim.lining.canvas import Canvas, Field, Window
from sim.lining.chance import Dice, Topic, log_uniform
from sim.lining.marks import Mark
from sim.lining.region import Region
from sim.lining.scene import Scene
from sim.lining.scenery import INK, STAINS, THREADS, Maker, Scenery
from sim.lining.services import lay_route
from sim.lining.sharing import paint_tunnels
from sim.lining.strokes import Ribbon, Stroke
from sim.lining.tile_camera import TILE_PX, Exposure, TileView, choose_m_per_px
from sim.lining.tile_cracks import label, paint_crack

# Making up a tunnel costs more than painting a tile of it. All of its tiles go to one split.
TILES_PER_TUNNEL = 8
VAL_EVERY = 12
CRACKED = 0.55
ON_PHOTOGRAPH = 1 / 3

AREAS: tuple[Maker[Mark], ...] = (*STAINS, weathering.seepage, weathering.spalling)
LINES: tuple[Maker[Stroke], ...] = (*INK, *THREADS, markings.pen_mark, markings.cobweb)


@dataclass(frozen=True)
class Tile:
    image: NDArray[np.uint8]
    mask: NDArray[np.uint8]


def write_samples(
    out: Path,
    count: int,
    seed: int,
    backgrounds: Sequence[Path] = (),
    progress: Callable[[], None] = lambda: None,
) -> None:
    """Writes `out/{train,val}/{images,masks}/<n>.png`. `backgrounds` are photographs with no cracks."""
    for split in ("train", "val"):
        for folder in ("images", "masks"):
            (out / split / folder).mkdir(parents=True, exist_ok=True)
    paint_tunnels(partial(_write_tunnel, out, seed, backgrounds), count, TILES_PER_TUNNEL, progress)


def _write_tunnel(out: Path, seed: int, backgrounds: Sequence[Path], tunnel: int, numbers: range) -> None:
    dice = Dice(seed, training=tunnel + 1)
    rng = dice.rng(Topic.TILE)
    scenery = Scenery(Tunnel(), dice, roughness=log_uniform(rng, 0.45, 2.3))
    spot = np.array([0.0, rng.uniform(-1, 1) * scenery.defect_limit_m])
    split = "val" if tunnel % VAL_EVERY == 1 else "train"
    for number in numbers:
        use_photograph = backgrounds and rng.random() < ON_PHOTOGRAPH
        photograph = _crop(rng, backgrounds[int(rng.integers(len(backgrounds)))]) if use_photograph else None
        tile = _paint_tile(rng, scenery, spot, photograph)
        for folder, image in (("images", tile.image), ("masks", tile.mask)):
            (out / split / folder / f"{number}.png").write_bytes(cv2.imencode(".png", image)[1].tobytes())


def _paint_tile(rng: Generator, scenery: Scenery, spot: Points, photograph: Field | None) -> Tile:
    m_per_px = choose_m_per_px(rng)
    centre = _subject(rng, scenery, spot) + rng.normal(0, 0.2 * TILE_PX * m_per_px, 2)
    window = Window(TileView(rng, centre, m_per_px), 0, 0, TILE_PX, TILE_PX)
    canvas = Canvas(window, 0, scenery.tunnel.circumference_m)
    scenery.paint_concrete(canvas)
    if photograph is None:
        scenes = [scenery.scene(canvas.region), _extra_areas(rng, canvas)]
    else:
        scenes, canvas.image = [], photograph
    scene = Scene.gather([*scenes, _extra_lines(rng, canvas)], canvas.region)
    exposure = Exposure.choose(rng)
    scene.paint_under(canvas)
    wanted = rng.choice([1, 1, 1, 2]) if rng.random() < CRACKED else 0
    cracks = [crack for _ in range(wanted) if (crack := paint_crack(rng, canvas, exposure))]
    scene.paint_over(canvas)
    return Tile(exposure.develop(rng, canvas), label(cracks, canvas, scene.fittings))


def _subject(rng: Generator, scenery: Scenery, spot: Points) -> Points:
    """A place within a metre of `spot`: on the ring joint there, on a fitting, or anywhere."""
    anywhere: Points = spot + rng.uniform(-0.6, 0.6, 2)
    choice = rng.random()
    if choice < 0.2:
        return np.array([spot[0], anywhere[1]])
    if choice < 0.5:
        region = Region(spot[0], spot[1], 0.8, 0.8, scenery.tunnel.circumference_m)
        near = [mark for mark in scenery.fittings(region) if region.touches(mark.along_m, mark.round_m, 0, 0)]
        if near:
            mark = near[rng.integers(len(near))]
            return np.array([mark.along_m, region.unwrap(mark.round_m)])
    return anywhere


def _somewhere(rng: Generator, canvas: Canvas) -> list[float]:
    return [float(value) for value in canvas.window.view.to_lining(rng.uniform(0.1, 0.9, 2) * TILE_PX)]


def _extra_areas(rng: Generator, canvas: Canvas) -> Scene:
    makers = [AREAS[index] for index in rng.integers(len(AREAS), size=rng.poisson(0.7))]
    return Scene(stains=[mark for make in makers for mark in make(rng, *_somewhere(rng, canvas))])


def _extra_lines(rng: Generator, canvas: Canvas) -> Scene:
    """More of what could be taken for a crack than any one tunnel has."""
    ink: list[Stroke] = []
    threads: list[Stroke] = []
    for index in rng.integers(len(LINES), size=rng.poisson(1.1)):
        make = LINES[index]
        (threads if make in THREADS else ink).extend(make(rng, *_somewhere(rng, canvas)))
    cables: list[Mark] = []
    if rng.random() < 0.16:
        diameters_mm = [log_uniform(rng, 3, 45) for _ in range(rng.integers(1, 4))]
        route = lay_route(rng, _somewhere(rng, canvas)[1], diameters_mm, rng.uniform(0, 0.03), rng.uniform(0.4, 1.2))
        cables = route.fittings(canvas.region)
    return Scene(ink=Ribbon.of(ink), fittings=cables, threads=Ribbon.of(threads))


def _crop(rng: Generator, path: Path) -> Field:
    """A square of a photograph as reflectance."""
    photograph = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
    if photograph is None:
        raise InputError(f"{path}: not an image that can be read. Leave it out of the backgrounds.")
    side = min(round(TILE_PX * log_uniform(rng, 0.7, 1.6)), *photograph.shape)
    top, left = (rng.integers(size - side + 1) for size in photograph.shape)
    square = np.rot90(photograph[top : top + side, left : left + side], int(rng.integers(4))).astype(np.float32)
    method = cv2.INTER_AREA if side > TILE_PX else cv2.INTER_CUBIC
    resized = cv2.resize(square, (TILE_PX, TILE_PX), interpolation=method)
    return np.asarray(resized / max(float(square.mean()), 20), np.float32)
