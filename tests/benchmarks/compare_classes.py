"""Scores `compare` on two simulated surveys: in opposite directions, 0.4 m out of register, and with one camera gap.

    python -m tests.benchmarks.compare_classes DIR SEED... [--length M] [--cracks-per-m N]

Each seed's runs are recorded once into DIR, and go through `replay` and `compare`. On the second night the wheel is
also 0.25% off, and the rig leans by 0.3°. Seepage and spalling don't change. Every true defect counts, even one that
neither survey's model found, and it is right only if every row that lies on it has its class.
"""

import argparse
import csv
import json
import subprocess
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.spatial import KDTree

from calibration.chainage import Chainage
from pipeline.graph.plan import Devices, Plan
from pipeline.job import Job
from pipeline.register.patch import resample
from rig.config import load_config
from rig.run.manifest import Manifest
from sim.journey import CameraGap, Journey
from sim.simulated import ORIGIN_M, Simulation
from tests.benchmarks.aged_tunnel import AgedLining
from tests.command import COMMAND

ERROR_M, LEAN_DEG = 0.4, 0.3
RIG = load_config(None)
CLASS_OF = {"gone": "not found", "longer": "grown", "wider": "grown"}


def nights(seed, length_m):
    """The manifest, the simulation and the chainage's error, for each."""
    leaning = tuple(replace(camera, angle_deg=camera.angle_deg + LEAN_DEG) for camera in RIG.cameras)
    worn = replace(RIG, cameras=leaning, wheel=replace(RIG.wheel, diameter_mm=199.5))
    gap = Journey(gaps=(CameraGap(length_m * 0.3, length_m * 0.4, f"cam{2 + seed % 6}"),))
    back = Manifest(RIG, "simulated", Chainage(ORIGIN_M + length_m - 0.6 + ERROR_M), "decreasing")
    return {
        "old": (Manifest(RIG, "simulated", Chainage(ORIGIN_M)), Simulation(seed, length_m, RIG), 0),
        "new": (back, Simulation(seed, length_m, worn, gap), ERROR_M),
    }


def survey(folder, night, manifest, simulation, error_m, cracks_per_m):
    run, result = folder / f"{night}-run", folder / night
    if not run.exists():
        arguments = {
            "simulation": msgspec.to_builtins(simulation),
            "cracks_per_m": cracks_per_m,
            "night": night,
            "error_m": error_m,
        }
        with Job(
            Plan(run=str(run), devices=Devices("tests.benchmarks.aged_tunnel:vehicle", arguments), records=True),
            manifest,
        ) as job:
            job.run(None)
    if not result.exists():
        subprocess.run([COMMAND, "replay", run, "--out", result], check=True, capture_output=True)
    return json.loads((result / "centrelines.json").read_text())


def imaged_share(points, manifest, simulation, error_m):
    """By the simulator's own geometry, and not by the product's proof of coverage."""
    course, rig, inside = simulation.course(manifest), simulation.on_track(manifest), np.zeros(len(points), bool)
    for index, camera in enumerate(rig.cameras):
        gaps = [gap for gap in simulation.journey.gaps if gap.camera == camera.name]
        for ahead_m, along_m in zip(course.ahead_m, simulation.alongs_m(manifest, course), strict=True):
            if abs(along_m - error_m - points[0, 0]) < 3 and not any(gap.holds(ahead_m) for gap in gaps):
                pixels = rig.view(index).to_pixels(points - (along_m - error_m, 0))
                inside |= ((pixels >= 0) & (pixels <= (camera.width, camera.height))).all(axis=1)
    return inside


def truth(seed, length_m, cracks_per_m):
    """Each defect's kind, points and right class. One that runs off either end of the stretch has no one class."""
    lining, (old, new) = AgedLining(RIG.tunnel, seed, cracks_per_m, "new"), nights(seed, length_m).values()
    things = [("crack", fate, np.concatenate(after.paths)) for fate, _, after in lining.history(0, length_m)]
    things += [(each.kind, "unchanged", each.paths[0]) for each in lining.scenery.damage(-1, length_m + 1)]
    for kind, fate, points in things:
        whole_in_old, share = imaged_share(points, *old).all(), imaged_share(points, *new).mean()
        within = whole_in_old and points[:, 0].min() > -0.25 and points[:, 0].max() < length_m - 0.3
        if not within or (fate == "new" and share < 0.5):  # nobody can know of a new crack in the gap
            yield kind, points, None
        else:
            yield kind, points, "not imaged" if share < (0.9 if fate == "gone" else 0.5) else CLASS_OF.get(fate, fate)


def lies_on(kind, points, true_kind, true_points, tree):
    if kind != true_kind:
        return False
    if kind == "crack":
        return (tree.query(points)[0] < 0.035).mean() >= 0.5
    return ((points.min(axis=0) < true_points.max(axis=0)) & (points.max(axis=0) > true_points.min(axis=0))).all()


def score(folder, seed, length_m, cracks_per_m):
    surveys = nights(seed, length_m)
    lines = {night: survey(folder, night, *each, cracks_per_m) for night, each in surveys.items()}
    subprocess.run([COMMAND, "compare", folder / "old", folder / "new", "--out", folder / "changes"], check=True)
    with (folder / "changes/changes.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    places = []
    for row in rows:
        night = "old" if row["old_id"] else "new"
        points = np.concatenate(
            [resample(line, 0.01) for name in row[f"{night}_id"].split() for line in lines[night][name]]
        )
        places.append(points - (ORIGIN_M + surveys[night][2], 0))
    outcomes, explained = Counter(), set()
    for kind, points, right in truth(seed, length_m, cracks_per_m):
        tree = KDTree(points)
        on_it = [at for at, row in enumerate(rows) if lies_on(row["kind"], places[at], kind, points, tree)]
        explained.update(on_it)
        if right:
            said = " + ".join(sorted({rows[at]["change"] for at in on_it})) or "no row of its own"
            outcomes[right, said] += 1
            if said != right:
                print(f"  {kind} at {points[0].round(2)}, {right}:", [list(rows[at].values()) for at in on_it])
    return outcomes, Counter(row["change"] for at, row in enumerate(rows) if at not in explained)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--length", type=float, default=9)
    parser.add_argument("--cracks-per-m", type=float, default=14)
    given, outcomes, false_rows = parser.parse_args(), Counter(), Counter()
    for seed in given.seeds:
        true, false = score(given.folder / str(seed), seed, given.length, given.cracks_per_m)
        outcomes, false_rows = outcomes + true, false_rows + false
    for (right, said), count in sorted(outcomes.items()):
        print(f"{right:<12} classed as {said:<24}{count:>5}")
    right = sum(count for (true, said), count in outcomes.items() if true == said)
    print(f"{right} of {outcomes.total()} true defects have the right class: {right / outcomes.total():.1%}")
    print(f"Rows on no true defect, by class: {dict(false_rows)}")


if __name__ == "__main__":
    main()
