"""The DTA-Unet paper's comparison: both networks after each stage, beside three classical methods.

python tests/benchmarks/dta_comparison.py DATA SYNTHETIC OUT

It trains into OUT, or carries on there: the shipped recipe, and the same one with a plain U-Net.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from models.classical import METHODS
from models.datasets import examples
from models.finder import CrackFinder
from models.manifest import load_model, model_folder
from models.runtimes.cpu import CpuRuntime
from models.scores import evaluate

COMMAND = Path(sys.executable).with_name("tunnelrig")
THRESHOLDS = (20, 40, 60, 90, 130, 200, 300)
COLUMNS = ("iou", "precision", "recall", "accuracy", "pixel_f1", "line_f1")


def methods(data, synthetic, out):
    """Each method's threshold, or none, is chosen on `val`."""
    for name, method in METHODS.items():
        val = examples(data / "tunnel", "val")
        best = max(THRESHOLDS, key=lambda level: evaluate(partial(method, threshold=level), val)["pixel_f1"])
        yield f"{name}, threshold {best}", partial(method, threshold=best)
    recipe = (model_folder("dta-unet") / "recipe.toml").read_text()
    for name in ("unet", "dta-unet"):
        (out / f"{name}.toml").write_text(recipe.replace('"dta-unet"', f'"{name}"'))
        arguments = ("model", "train", out / f"{name}.toml", "--data", data, "--data", synthetic, "--out", out / name)
        subprocess.run([COMMAND, *arguments], check=True, stdout=sys.stderr)
        for stage, folder in (("one", out / name / "stage-one"), ("two", out / name)):
            model = load_model(str(folder))
            yield f"{name}, stage {stage}", CrackFinder(model.manifest, CpuRuntime(model.onnx, 0)).mask


def main(data, synthetic, out):
    out.mkdir(parents=True, exist_ok=True)
    print("| Method |", " | ".join(COLUMNS), "| lookalikes' false line |")
    for name, mask_of in methods(data, synthetic, out):
        tunnel, lookalikes = (evaluate(mask_of, examples(data / each, "test")) for each in ("tunnel", "lookalikes"))
        print(f"| {name} |", " | ".join(f"{tunnel[c]:.3f}" for c in COLUMNS), f"| {lookalikes['false_line']:.0f} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
