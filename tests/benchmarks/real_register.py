"""Puts real photographs through `import` and `replay`, counts the false rows, and draws the centrelines.

python tests/benchmarks/real_register.py DATA OUT [SPLIT] [MODEL]
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from models.datasets import examples

COMMAND = Path(sys.executable).with_name("tunnelrig")
MM_PER_PX = 0.44
FRAME, STEP = np.array([1084, 2048]), np.array([867, 1843])  # overlapping as the reference rig's frames do
APART_M = 10
NEAR_PX = 10
TRUE, FALSE, LABEL, AREA = (0, 220, 0), (0, 0, 255), (255, 170, 0), (0, 200, 255)


def cut_up(photos, folder):
    lines = ["file,camera,chainage,offset_mm"]
    for index, (photo, _) in enumerate(photos):
        tops, lefts = (range(0, max(side - f + s, 1), s) for side, f, s in zip(photo.shape, FRAME, STEP, strict=True))
        for top, left in ((top, left) for top in tops for left in lefts):
            frame, name = photo[top : top + FRAME[0], left : left + FRAME[1]], f"{index}-{top}-{left}.bmp"
            cv2.imwrite(str(folder / name), frame)
            chainage = index * APART_M + (top + len(frame) / 2) * MM_PER_PX / 1000
            lines.append(f"{name},{left},{chainage:.5f},{left * MM_PER_PX:.2f}")
    (folder / "frames.csv").write_text("\n".join(lines))


def judge(photos, result, out):
    """A crack's row is false if most of it lies away from every label. The sets label no seepage or spalling."""
    drawn = json.loads((result / "centrelines.json").read_text())
    with (result / "register.csv").open() as file:
        rows = list(csv.DictReader(file))
    counts = dict.fromkeys(("true", "false", "false mm", "seepage or spalling"), 0)
    for index, (photo, mask) in enumerate(photos):
        near = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3) <= NEAR_PX
        picture = cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR)
        picture[mask] = LABEL
        for row in (row for row in rows if round(float(row["chainage_start_m"]) / APART_M) == index):
            lines = [np.subtract(line, (index * APART_M, 0))[:, ::-1] * 1000 / MM_PER_PX for line in drawn[row["id"]]]
            lines = [line.astype(np.int32) for line in lines]
            line = cv2.polylines(np.zeros_like(photo), lines, False, 1) > 0
            verdict = (
                "seepage or spalling" if row["kind"] != "crack" else "true" if near[line].mean() >= 0.5 else "false"
            )
            counts[verdict] += 1
            counts["false mm"] += int(row["length_mm"]) if verdict == "false" else 0
            cv2.polylines(
                picture, lines, False, {"true": TRUE, "false": FALSE}.get(verdict, AREA), 1 + len(photo) // 700
            )
        cv2.imwrite(str(out / f"{index}.jpg"), picture)
    return counts


def main(data, out, split="test", model="live"):
    for name in ("frames", "lookalikes"):
        folder = Path(out) / name
        (folder / "cut").mkdir(parents=True)
        photos = [example.read() for example in examples(Path(data) / name, split)]
        cut_up(photos, folder / "cut")
        for arguments in (
            ("import", folder / "cut", "--mm-per-px", str(MM_PER_PX), "--out", folder / "run"),
            ("replay", folder / "run", "--out", folder / "result", "--model", model),
        ):
            subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
        megapixels = sum(photo.size for photo, _ in photos) / 1e6
        print(
            f"{name}/{split}, {len(photos)} photographs, {megapixels:.0f} MP:", judge(photos, folder / "result", folder)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
