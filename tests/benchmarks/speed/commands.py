"""The other commands, whole process, on small and large inputs."""

from models.images import list_images
from tests.benchmarks.speed.inputs import FRAMES, SHARED, timed


def report(inputs):
    folder, run, data = inputs.folder, inputs.rendered, SHARED / "data"
    frame = list_images(inputs.photographs.with_name("photographs-images"))[0]
    tiles, demo = data / "deepcrack/test/images", folder / "demo"
    print(f"\nsimulate, {FRAMES} frames: {inputs.seconds['simulate']:.1f} s")
    print(f"import, {FRAMES} BMP files: {inputs.seconds['import photographs']:.1f} s")
    for label, repeats, *arguments in (
        ("--help", 5, "--help"),
        ("chainage", 3, "chainage", "K12+345", "K13+000"),
        ("model list", 1, "model", "list"),
        ("detect, one frame", 3, "detect", frame, "--out", folder / "one", "--mm-per-px", 0.43),
        ("detect, one frame, thorough", 1, "detect", frame, "--out", folder / "one", "--model", "thorough"),
        ("detect, one small image", 3, "detect", list_images(tiles)[0], "--out", folder / "one"),
        (f"detect, {len(list_images(tiles))} small images", 1, "detect", tiles, "--out", folder / "many"),
        (f"verify, {FRAMES} frames", 1, "verify", run),
        ("demo, 80 frames", 1, "demo", "--out", demo, "--seed", 77),
        ("relocate, the demo", 1, "relocate", demo / "result", "--start", "K3+000"),
        ("report, the demo", 1, "report", demo / "result"),
        ("compare, the demo with itself", 1, "compare", demo / "result", demo / "result", "--out", folder / "change"),
    ):
        print(f"{label}: {min(timed(*arguments) for _ in range(repeats)):.2f} s")
