"""Calibrates a simulated rig that differs from its drawing, surveys another tunnel, and measures where cracks land.

python -m tests.benchmarks.crack_position OUT SEED... [--full-size] [--no-boards]
"""

import json
import re
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
from scipy.spatial import KDTree

from pipeline.register.patch import resample
from rig.config import load_config
from tests import boards
from tests.command import SMALL_RIG, rows, tunnelrig
from tests.true_rig import as_built, errors_mm, write_rig

TAPE_MM = 2  # the error of surveying the one mark: one standard deviation
SHORTEST_MM = 200  # less than this can slide along its true crack
REACH_M, ON_CRACK_M = 0.1, 0.004


def calibrate(folder, drawing, seed, with_boards):
    """Leaves the calibrated rig in rig.toml. Returns the worst error of any pixel at each stage."""
    rig, out = folder / "rig.toml", folder / "calibration.toml"
    rig.write_text(drawing)
    true = as_built(load_config(rig), seed)
    write_rig(folder / "true.toml", true)
    stages = [errors_mm(load_config(rig), true)]
    for index, camera in enumerate(true.cameras if with_boards else ()):
        calibrate_lens(folder, camera, [seed, index], out)
    simulate(folder, "trial", seed, 9, "increasing")
    report = tunnelrig("calibrate", "mounting", folder / "trial", "--out", out).stdout
    wheel_mm = re.search(r"the wheel is ([\d.]+) mm", report)[1]
    rig.write_text(f'calibration = "{out.name}"\n{drawing}\n[wheel]\ndiameter_mm = {wheel_mm}\n')
    stages.append(errors_mm(load_config(rig), true))
    rng = np.random.default_rng(seed)
    mark_mm = rng.choice(stages[-1].reshape(-1, 2)) + rng.normal(0, TAPE_MM, 2)
    tunnelrig("calibrate", "mounting", folder / "trial", "--out", out, "--shift-mm", *-mark_mm)
    stages.append(errors_mm(load_config(rig), true))
    return [np.abs(each).max(axis=(0, 1, 2)) for each in stages]


def calibrate_lens(folder, camera, seed, out):
    """A board now and then runs off the frame. If that is refused, more photos are added, as a crew would."""
    lens = ("--out", folder / f"{camera.name}.yml", "--camera", camera.name, "--calibration", out)
    for attempt in range(3):
        photos = boards.photographs(boards.chessboard(), camera, [*seed, attempt], height_share=0.38, reach=0.3)
        boards.save(folder / camera.name / str(attempt), photos)
        with suppress(AssertionError):
            return tunnelrig("calibrate", "lens", folder / camera.name, "--board", "9x6", "--square-mm", 25, *lens)
    raise SystemExit(f"calibrate lens refuses {folder / camera.name}")


def simulate(folder, name, seed, length_m, direction):
    rigs = ("--config", folder / "rig.toml", "--true-config", folder / "true.toml")
    tunnelrig("simulate", *rigs, "--seed", seed, "--length", length_m, "--direction", direction, "--out", folder / name)


def cracks(table, centrelines, shortest_mm):
    lines = json.loads(centrelines.read_text())
    chosen = [row["id"] for row in rows(table) if row["kind"] == "crack" and float(row["length_mm"]) >= shortest_mm]
    return [np.concatenate([resample(np.array(line), 0.001) for line in lines[name]]) for name in chosen]


def crack_errors_mm(run, result):
    """For each crack in the register, the shift that lays it on a true one; NaN if none within reach does."""
    true = cracks(run / "truth.csv", run / "truth-centrelines.json", 0)
    found = cracks(result / "register.csv", result / "centrelines.json", SHORTEST_MM)
    tree, errors = KDTree(np.concatenate(true)), []
    for points in found:
        points, best = points[:: len(points) // 60], np.zeros(2)
        for reach_m, steps in ((REACH_M, 81), (0.004, 17)):
            shifts = best + (np.indices((steps, steps)).T.reshape(-1, 2) / (steps - 1) * 2 - 1) * reach_m
            apart_m = tree.query(points - shifts[:, None], distance_upper_bound=ON_CRACK_M)[0]
            best = shifts[index := np.minimum(apart_m, ON_CRACK_M).mean(axis=1).argmin()]
        errors.append(best if np.isfinite(apart_m[index]).mean() > 0.7 else (np.nan, np.nan))
    return np.array(errors) * 1000


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("seeds", type=int, nargs=-1, required=True)
@click.option("--full-size", is_flag=True, help="The reference rig, and not the small one.")
@click.option("--boards/--no-boards", "with_boards", default=True, help="Calibrate the lenses on chessboards first.")
@click.option("--length", "length_m", default=7.5, help="Metres of the tunnel that is surveyed.")
def main(out, seeds, full_size, with_boards, length_m):
    print("Worst errors in mm, along / round (synthetic). Odd seeds survey in the decreasing direction.")
    print(f"{'Seed':<6}{'As drawn':>14}{'Mounting':>14}{'With a mark':>14}{'Cracks':>14}  Placed  On no true crack")
    for seed in seeds:
        (folder := out / str(seed)).mkdir(parents=True)
        worst = calibrate(folder, "" if full_size else SMALL_RIG, seed, with_boards)
        simulate(folder, "run", seed + 1000, length_m, "decreasing" if seed % 2 else "increasing")
        tunnelrig("replay", folder / "run", "--out", folder / "result")
        errors = crack_errors_mm(folder / "run", folder / "result")
        pairs = "".join(f"{f'{along:.1f} / {aside:.1f}':>14}" for along, aside in [*worst, np.nanmax(abs(errors), 0)])
        placed = np.isfinite(errors[:, 0])
        print(f"{seed:<6}{pairs}{placed.sum():>8}{(~placed).sum():>18}", flush=True)


if __name__ == "__main__":
    main()
