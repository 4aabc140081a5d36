"""Past each limit of docs/limits.md comes a clear refusal, with too little memory to have tried."""

import json
import resource
import shutil
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

from rig.run.codecs import decode
from tests.command import tunnelrig

SAMPLES = Path(__file__).with_name("samples") / "v1"
CAP_MIB = 700
HEADER = "file,camera,chainage\n"
IMPORT, DETECT = "import . --mm-per-px 1 --out out", "detect a.png --model model --out out"


def capped(folder, command, status=2):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_MIB << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return tunnelrig(*command.split(), status=status, cwd=folder, preexec_fn=cap).stderr


def png_declaring(width, height):
    small = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", width, height) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def jpeg_declaring(width, height):
    small = cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes()
    return small.replace(b"\x08\0\x08\0\x08", struct.pack(">BHH", 8, height, width))


def manifest(**keys):
    return json.dumps({"version": 1, "name": "m", "input": "scaled", "output": "logits"} | keys)


def nested_aliases(key):
    lines = ["a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join([*lines, f"{key}: {{data: *a11}}"])


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "a.png").write_bytes(png_declaring(8, 8))
    (tmp_path / "frames.csv").write_text(f"{HEADER}a.png,c,1\n")
    (tmp_path / "rig.toml").write_text('[[camera]]\nlens = "lens.yml"')
    return tmp_path


RIG = "simulate --config rig.toml --out out"
# What a file holds, or how many zero bytes.
CASES = {
    "PNG": ("a.png", png_declaring(30_000, 30_000), DETECT, "over the limit of 268 million pixels"),
    "JPEG": ("a.png", jpeg_declaring(30_000, 30_000), IMPORT, "over the limit of 268 million pixels"),
    "long image": ("a.png", b"P5 1 1000000 255 ", IMPORT, "131,072 a side"),
    "frame": ("a.png", b"P5 1 16385 255 " + bytes(16385), IMPORT, "at most 16384"),
    "image file": ("a.png", 3 << 30, IMPORT, "over 2048 MiB"),
    "table file": ("frames.csv", 3 << 30, IMPORT, "over 128 MiB"),
    "lines": ("frames.csv", HEADER + "a.png,c,1\n" * 2**20, IMPORT, "over 1,048,576 lines"),
    "columns": ("frames.csv", HEADER + "," * 2**14, IMPORT, "line 2: it has over 16,384 columns"),
    "listed cameras": ("frames.csv", HEADER + "".join(f"a.png,{n},1\n" for n in range(65)), IMPORT, "65 cameras"),
    "length": ("frames.csv", f"{HEADER}a.png,c,1\na.png,c,9e7", IMPORT, "line 3: it is over 1000 km from line 2"),
    "cameras": ("rig.toml", "[[camera]]\n" * 65, RIG, "from 1 to 64 cameras"),
    "sensor": ("rig.toml", "[all_cameras]\nwidth = 100000", RIG, "<= 16384"),
    "bore in mm": ("rig.toml", "[tunnel]\ndiameter_m = 5400", RIG, "diameter_m: Expected `float` <= 200"),
    "settings file": ("rig.toml", 3 << 30, RIG, "over 1 MiB"),
    "nesting": ("rig.toml", "a = " + "[" * 100_000, RIG, "not valid TOML"),
    "aliases": ("lens.yml", nested_aliases("camera_matrix"), RIG, "not OpenCV YAML"),
    "run manifest": ("run/manifest.json", 3 << 30, "verify run", "over 16 MiB"),
    "model manifest": ("model/manifest.json", 3 << 30, DETECT, "over 1 MiB"),
    "network": ("model/model.onnx", 3 << 30, DETECT, "over 2047 MiB"),
    "huge tile": ("model/manifest.json", manifest(tiling={"max_px": 2**20, "fixed": True}), DETECT, "<= 8192"),
    "countless tiles": (
        "model/manifest.json",
        manifest(tiling={"multiple": 1, "max_px": 4096, "margin_px": 2047}),
        DETECT,
        "must leave a quarter",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_comes_a_refusal_that_names_it(folder, case):
    name, content, command, message = CASES[case]
    with (folder / name).open("wb") as file:
        if isinstance(content, int):
            file.truncate(content)
        else:
            file.write(content if isinstance(content, bytes) else content.encode())
    (error,) = (line for line in capped(folder, command).splitlines() if line.startswith("Error: "))
    assert message in error


def test_the_cap_leaves_room_for_ordinary_work(folder):
    capped(folder, DETECT, status=0)
    assert (folder / "out/a.png").exists()


def test_what_is_within_the_limits_but_not_the_memory_says_so(folder):
    (folder / "a.png").write_bytes(b"P6 16000 16000 65535 ")
    (folder / "frames.csv").write_text(f"{HEADER}a.png,c,1\n")
    with (folder / "a.png").open("ab") as file:
        file.truncate(16000**2 * 6 + 100)
    assert "Error: Out of memory" in capped(folder, IMPORT, status=1)


def test_a_stored_frame_that_declares_a_huge_picture_is_damage():
    assert not decode(jpeg_declaring(60_000, 60_000), "jpeg", np.empty((8, 8), np.uint8))
