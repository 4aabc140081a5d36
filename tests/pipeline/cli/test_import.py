import json
import os

import cv2
import numpy as np
import pytest

from calibration.errors import InputError
from pipeline.importing.listing import read_listing
from rig.run.reader import Run
from tests.command import refusal, rows, summary, tunnelrig

CLEAN = "file,camera,chainage\na.png,left,K1+000.5\nb.png,left,K1+001.25\n"


def listed(folder, text, encoding="utf-8"):
    for name in ("a.png", "b.png"):
        cv2.imwrite(str(folder / name), np.full((20, 30), 100, np.uint8))
    (folder / "frames.csv").write_text(text, encoding, newline="")
    return folder


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Night survey, line 4\n\n File ; CAMERA ; Chainage \nB.PNG;left;1001,250\n;;\n.\\a.png;Left;1000,5\n",
        'chainage,file,camera,note\n"1,001.25",b.png,left,"wet, dirty"\n1k000.5m,a.png,left\n',
        "file\tcamera\tchainage\na.png\tleft\t1.0005 km\nb.png\tleft\tk1 + 001,25\n",
        "file\tcamera\tchainage\nD:\\night 2\\A.png\tleft\t1000,5\n/mnt/b.png\tleft\t1001,250\n",
    ],
)
def test_a_listing_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    listing = read_listing(listed(tmp_path, text))
    assert [(item.image.name, item.chainage.metres) for item in listing] == [("a.png", 1000.5), ("b.png", 1001.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,camera\na.png,left\n", "no line names the columns file, camera, chainage"),
        (CLEAN + "c.png,left,1002\n", "line 4: file: there is no "),
        (CLEAN + "a.png,left,soon\n", "line 4: chainage: 'soon' isn't a chainage"),
        (CLEAN + "a.png,left,1002,5\n", "line 4: it has more values than the header"),
        (CLEAN + 'a.png,left,"1,002"\n', "could be 1.002 or 1002"),
        (CLEAN + "a.png,,1002\n", "line 4: camera is empty"),
        (CLEAN + "frames.csv,left,1002\n", "frames.csv: not a readable image"),
        ("file,camera,chainage\na.png,1,ZDK1+000\nb.png,1,YDK1+001\n", "different tracks"),
    ],
)
def test_a_bad_listing_is_refused_by_line_and_leaves_no_run(tmp_path, text, message):
    assert message in refusal("import", listed(tmp_path, text), "--mm-per-px", 1, "--out", tmp_path / "out" / "run")
    assert not list(tmp_path.glob("out/*"))


def test_names_from_windows_find_their_files_or_say_why_not(tmp_path):
    (tmp_path / "Left").mkdir()
    for name in ("Left/a.png", "a.png"):
        (tmp_path / name).touch()
    (tmp_path / "FRAMES.CSV").write_text("file,camera,chainage\nLEFT\\A.PNG,l,1\nE:\\x\\left\\a.png,l,2")
    assert [item.image for item in read_listing(tmp_path)] == [tmp_path / "Left/a.png"] * 2
    (tmp_path / "FRAMES.CSV").write_text("file,camera,chainage\nE:\\top\\a.png,t,1\nE:\\right\\a.png,r,1")
    with pytest.raises(InputError, match=r"line 3: .*a.png could be E:.top.a.png or E:.right.a.png"):
        read_listing(tmp_path)


def test_one_cameras_dark_and_bright_frames_are_scaled_alike(tmp_path):
    listed(tmp_path, CLEAN + "a.png,covered,K1+000.5\n")
    for name, value in (("a.png", 160), ("b.png", 3200)):
        cv2.imwrite(str(tmp_path / name), np.full((20, 30), value, np.uint16))

    def levels(out, *options):
        said = tunnelrig("import", tmp_path, "--mm-per-px", 1, "--out", tmp_path / out, *options).stdout
        run = Run(tmp_path / out)
        frames = (run.find(*each) for each in ((0, 0), (1, 0), (1, 1)))
        return [run.read(each, np.empty(600, np.uint8)).max() for each in frames], said

    judged, said = levels("judged")
    assert judged[1:] == [10, 200]
    assert "of left were read as 12-bit" in said
    assert levels("told", "--bits", 12)[0] == [10, 10, 200]
    assert "10 bits can't hold" in refusal("import", tmp_path, "--mm-per-px", 1, "--out", tmp_path / "x", "--bits", 10)


def test_a_run_whose_path_is_not_utf8_is_refused_analysis_with_the_fix(tmp_path):
    run = tmp_path / os.fsdecode(b"\xcb\xed") / "run"
    tunnelrig("import", listed(tmp_path, CLEAN), "--mm-per-px", 1, "--out", run)
    assert "Rename that folder" in refusal("replay", run, "--out", tmp_path / "result")


def test_images_that_are_not_the_rigs_are_refused(tmp_path):
    folder = listed(tmp_path, CLEAN.replace("left", "cam1"))
    assert "a.png is 30 × 20, but cam1 gives 4096 × 2168" in refusal("import", folder, "--out", tmp_path / "run")


def test_flat_cameras_lie_side_by_side_in_natural_order_and_an_absent_frame_is_a_gap(tmp_path):
    folder = listed(tmp_path, "file,camera,chainage\na.png,c10,5.01\na.png,c2,5\nb.png,c2,6\n")
    tunnelrig("import", folder, "--mm-per-px", 2, "--out", tmp_path / "run")
    run = Run(tmp_path / "run")
    assert [camera.name for camera in run.manifest.config.cameras] == ["c2", "c10"]
    assert run.find(1, 0).frame.shift_m == (0.01, 0.06)
    assert "Gap: c10: 1 frame at 6.000: not in frames.csv" in tunnelrig("verify", tmp_path / "run").stdout


def test_a_rigs_own_frames_import_to_the_same_register(small_demo, small_rig, tmp_path):
    run, lines = Run(small_demo / "run"), ["file,camera,chainage"]
    for camera in run.cameras:
        for number, stored in run.frames(camera).items():
            cv2.imwrite(str(tmp_path / f"{camera}-{number}.bmp"), run.read(stored, np.empty(1 << 20, np.uint8)))
            lines.append(f"{camera}-{number}.bmp,{camera + 1},{run.manifest.metres(stored.frame.trigger.count)}")
    (tmp_path / "frames.csv").write_text("\n".join(lines))
    tunnelrig("import", tmp_path, "--config", small_rig, "--out", tmp_path / "run")
    tunnelrig("replay", tmp_path / "run", "--out", tmp_path / "result")

    def places(result):
        return [
            (row["id"], row["chainage_start_m"], row["clock"], row["length_mm"])
            for row in rows(result / "register.csv")
        ]

    assert places(tmp_path / "result") == places(small_demo / "result")


def test_a_photograph_cut_into_overlapping_frames_gives_the_cracks_of_the_whole(shared_data, tmp_path):
    path = max((shared_data / "frames/val/masks").iterdir(), key=lambda mask: cv2.imread(str(mask), 0).mean())
    photo = cv2.imread(str(next((shared_data / "frames/val/images").glob(f"{path.stem}.*"))), 0)
    lines = ["file,camera,chainage,offset_mm"]
    for top in range(0, photo.shape[0] - 200, 800):
        for left in range(0, photo.shape[1] - 200, 1200):
            frame = photo[top : top + 1000, left : left + 1400]
            cv2.imwrite(str(tmp_path / f"{top}-{left}.bmp"), frame)
            lines.append(f"{top}-{left}.bmp,{left},{50 + (top + len(frame) / 2) / 2000},{left / 2}")
    (tmp_path / "frames.csv").write_text("\n".join(lines))
    tunnelrig("import", tmp_path, "--mm-per-px", 0.5, "--out", tmp_path / "run", "--segment-frames", 2)
    tunnelrig("replay", tmp_path / "run", "--out", tmp_path / "result")
    assert summary(tmp_path / "result")["frames_analysed"] == len(lines) - 1
    cv2.imwrite(str(tmp_path / "whole.bmp"), photo)
    tunnelrig("detect", tmp_path / "whole.bmp", "--mm-per-px", 0.5, "--out", tmp_path / "whole")
    cracks = [row for row in rows(tmp_path / "result" / "register.csv") if row["kind"] == "crack"]
    whole = [
        each for each in json.loads((tmp_path / "whole" / "detections.json").read_text()) if each["kind"] == "crack"
    ]
    length_mm = sum(int(row["length_mm"]) for row in cracks)
    assert length_mm == pytest.approx(sum(each["length_mm"] for each in whole), rel=0.15)
    distance_px = cv2.distanceTransform(255 - cv2.imread(str(path), 0), cv2.DIST_L2, 3)
    drawn = json.loads((tmp_path / "result" / "centrelines.json").read_text())
    points = np.concatenate([line for row in cracks for line in drawn[row["id"]]])
    ys, xs = ((points - (50, 0)) * 2000).astype(int).T
    assert np.median(distance_px[ys, xs]) == 0
