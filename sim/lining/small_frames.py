"""Whole frames as the box detector sees them, shrunk, with YOLO labels."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np
from numpy.random import Generator

from calibration.tunnel import Tunnel
from calibration.view import REFERENCE_FIELD_DEG, BoreView, Optics
from sim.lining.canvas import Canvas, Window
from sim.lining.chance import Topic, log_uniform
from sim.lining.lining import Lining
from sim.lining.renderer import Renderer
from sim.lining.sharing import paint_tunnels
from sim.lining.sightings import CLASSES, Sighting, sightings

WIDTH_PX, HEIGHT_PX = 512, 272
# Painted at twice the size and averaged, lines and small marks come out as in a shrunk full-size frame.
OVERSAMPLING = 2
NOISINESS = OVERSAMPLING * WIDTH_PX / Optics().width

# Making up a tunnel costs more than painting a frame of it. All of its frames go to one split.
FRAMES_PER_TUNNEL = 6
VAL_EVERY = 8
ON_DAMAGE = 0.3
WIDEST_ANGLE_DEG = 135


def write_scenes(out: Path, count: int, seed: int, progress: Callable[[], None] = lambda: None) -> None:
    """Writes `out/{train,val}/{images,labels}/tunnel<t>_<n>.*` and `out/classes.txt`."""
    for split in ("train", "val"):
        for folder in ("images", "labels"):
            (out / split / folder).mkdir(parents=True, exist_ok=True)
    (out / "classes.txt").write_text("\n".join(CLASSES) + "\n")
    paint_tunnels(partial(_write_tunnel, out, seed), count, FRAMES_PER_TUNNEL, progress)


def _write_tunnel(out: Path, seed: int, tunnel: int, numbers: range) -> None:
    lining = Lining(Tunnel(), seed, training=tunnel + 1)
    rng = lining.scenery.dice.rng(Topic.TILE)
    split = "val" if tunnel % VAL_EVERY == 1 else "train"
    for number in numbers:
        along_m, optics = _aim(rng, lining)
        large = msgspec.structs.replace(optics, width=OVERSAMPLING * WIDTH_PX, height=OVERSAMPLING * HEIGHT_PX)
        frame = Renderer(lining, BoreView(large, lining.tunnel), NOISINESS).frame(along_m, number)
        image = cv2.resize(frame, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA)
        window = Window(BoreView(optics, lining.tunnel), 0, 0, WIDTH_PX, HEIGHT_PX)
        seen = sightings(lining, Canvas(window, along_m, lining.tunnel.circumference_m))
        name = f"tunnel{tunnel}_{number}"
        (out / split / "images" / f"{name}.png").write_bytes(cv2.imencode(".png", image)[1].tobytes())
        (out / split / "labels" / f"{name}.txt").write_text("".join(map(_yolo_line, seen)))


def _aim(rng: Generator, lining: Lining) -> tuple[float, Optics]:
    """Where the vehicle and its camera are. Damage is rare, so some frames go looking for it."""
    along_m, angle_deg = rng.uniform(0, lining.tunnel.ring_m), rng.uniform(-WIDEST_ANGLE_DEG, WIDEST_ANGLE_DEG)
    damage = lining.scenery.damage(0, lining.tunnel.ring_m)
    if damage and rng.random() < ON_DAMAGE:
        centre = np.mean(damage[rng.integers(len(damage))].paths[0], axis=0) + rng.uniform(-1, 1, 2) * (0.5, 0.9)
        along_m, angle_deg = float(centre[0]), math.degrees(centre[1] / lining.tunnel.radius_m)
    field_deg = REFERENCE_FIELD_DEG * log_uniform(rng, 0.8, 1.15)
    return along_m, Optics(WIDTH_PX, HEIGHT_PX, field_deg, angle_deg=angle_deg, roll_deg=rng.normal(0, 0.4))


def _yolo_line(box: Sighting) -> str:
    x, y = (box.left + box.right) / 2 / WIDTH_PX, (box.top + box.bottom) / 2 / HEIGHT_PX
    width, height = (box.right - box.left) / WIDTH_PX, (box.bottom - box.top) / HEIGHT_PX
    return f"{CLASSES.index(box.kind)} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"
