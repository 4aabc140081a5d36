import hashlib
import shutil
import sqlite3
import tomllib
from contextlib import closing

import pytest

from calibration.errors import InputError
from pipeline.register.result import Result
from tests.command import here, refusal, rows, summary, tunnelrig

RIG = "[all_cameras]\nwidth = 1024\nheight = 544\n[[camera]]\n[[camera]]\n"
JOURNEY = """
markers_every_m = 9
marker_error_m = 0
[[slip]]
at_m = 3.2
length_m = 1
percent = 10
[[gap]]
camera = "cam1"
at_m = 7
length_m = 1
"""


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def register(demo):
    return (demo / "result" / "register.csv").read_bytes()


def starts_m(demo):
    return {row["id"]: float(row["chainage_start_m"]) for row in rows(demo / "result" / "register.csv")}


def slip(out):
    rig, true = written(out / "rig.toml", RIG), written(out / "true.toml", RIG + "[wheel]\ndiameter_mm = 201\n")
    options = ["--config", rig, "--true-config", true, "--journey", written(out / "journey.toml", JOURNEY)]
    assert "Slip from K12+303.0" in tunnelrig("demo", *options, "--length", 9.2, "--seed", 4, "--out", out).stderr


@pytest.fixture(scope="module")
def slipping(made_once):
    return made_once("slipping", slip)


@pytest.fixture
def demo(slipping, tmp_path):
    return shutil.copytree(slipping, tmp_path / "demo")


def test_chainage_prints_one_number(tmp_path):
    line = written(tmp_path / "line.toml", '[[equation]]\nback = "K1+195"\nahead = "K1+200"\n')
    assert here("chainage", "STA 123+45.67") == "3762.960\n"
    assert here("chainage", "-0.4", "K0+010") == "10.400\n"
    assert here("chainage", "K1+300", "K1+100", "--line", line) == "-195.000\n"
    assert "K1+195.000 or K1+200.000" in refusal("chainage", "K1+197", "--line", line)
    with pytest.raises(InputError, match="different tracks"):
        here("chainage", "ZDK1+000", "YDK2+000")


def test_a_run_ends_with_its_slip_its_gaps_and_its_rings_in_their_true_places(slipping):
    counts = summary(slipping / "result")
    assert counts["track"]["findings"][0]["moved_m"] == pytest.approx(0.1, abs=0.005)
    assert counts["gaps"][0]["chainage_start_m"] == pytest.approx(12307.637, abs=0.01)
    register = rows(slipping / "result" / "register.csv")
    assert len(register) > 3
    for row in register:
        rings = (float(row["chainage_start_m"]) + float(row["chainage_end_m"]) - 24600) / 2 / 1.2
        assert int(row["ring"]) - 1001 in ((rings - 0.01) // 1, (rings + 0.01) // 1)
        assert 0 < float(row["chainage_error_m"]) < 0.05


def test_corrections_add_up_outlast_a_replay_and_touch_neither_the_run_nor_other_tables(demo, tmp_path):
    def fingerprint():
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in (demo / "run").rglob("*.*")}

    recorded, first, result = fingerprint(), register(demo), demo / "result"
    with closing(sqlite3.connect(result / "result.sqlite")) as database:
        database.executescript("CREATE TABLE theirs (note); INSERT INTO theirs VALUES ('kept')")
    here("relocate", result)
    assert register(demo) == first
    here("relocate", result, "--wheel", 201, "--ring", "50@K12+303", "--ring-numbers", "decreasing")
    line = written(tmp_path / "line.toml", '[[equation]]\nback = "K12+310"\nahead = "K13+000"\n')
    assert "100 m on is K13+090.000. Ring 50 is at K12+303.000" in here("relocate", result, "--line", line)
    corrected = register(demo)
    assert {int(row["ring"]) for row in rows(result / "register.csv")} <= set(range(44, 54))
    tunnelrig("replay", demo / "run", "--out", result)
    assert register(demo) == corrected
    here("relocate", result, "--reset")
    assert (register(demo), fingerprint()) == (first, recorded)
    with closing(Result.open(result)) as stored:
        assert stored.database.execute("SELECT * FROM theirs").fetchall() == [("kept",)]


def test_a_new_start_and_direction_mirror_the_register(demo, tmp_path):
    unmarked = written(tmp_path / "markers.csv", "marker,chainage\nK12+309.000,ignore\n")
    here("relocate", demo / "result", "--markers", unmarked)
    before = {row["id"]: row for row in rows(demo / "result" / "register.csv")}
    here("relocate", demo / "result", "--start", "ZDK5+000", "--direction", "decreasing")
    after = rows(demo / "result" / "register.csv")
    assert {row["id"] for row in after} == set(before)
    for row in after:
        was = before[row["id"]]
        assert 5000 - float(row["chainage_end_m"]) == pytest.approx(float(was["chainage_start_m"]) - 12300, abs=0.003)
        assert float(row["round_end_m"]) == pytest.approx(-float(was["round_start_m"]), abs=0.003)
        assert row["chainage_start"].startswith("ZDK")


@pytest.mark.parametrize(
    "text",
    [
        "marker,chainage\nK12+309.000,K12+309.090\nM77,K15+000\n",
        "\ufeffPlates\r\nChainage;Seen;Marker\r\n12309,090;12309,0;plate 4\r\nignore;;k12+309.000\r\n",
        "chainage,wheel,marker\nK12+309.090,K12+308.856,\nignore,,K12+309.000\n",
    ],
)
def test_a_marker_list_stretches_the_run_and_giving_it_twice_changes_nothing(demo, tmp_path, text):
    before, markers = starts_m(demo), written(tmp_path / "markers.csv", text)
    here("relocate", demo / "result", "--markers", markers)
    once, after = register(demo), starts_m(demo)
    both = before.keys() & after.keys()
    assert len(both) > 3
    for name in both:
        assert after[name] - before[name] == pytest.approx((before[name] - 12300) / 100, abs=0.015)
    here("relocate", demo / "result", "--markers", markers)
    assert register(demo) == once


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chainage,seen\n", "lists no marker"),
        ("chainage\nK12+305\n", "line 2: nothing ties it to the run"),
        ("chainage,seen\nK12+305,K13+305\n", "line 2: seen: K13.305 isn't on the run, which is from K12.300"),
        ("chainage,marker\nK12+305,M1\n", "nobody typed 'M1' on this run"),
        ("chainage,ring\nK12+305,first\n", "'first' isn't a ring's number"),
        ("chainage,wheel\nsoon,K12+305\n", "chainage: 'soon' isn't a chainage"),
    ],
)
def test_a_bad_marker_list_is_refused_by_line_and_nothing_changes(demo, tmp_path, text, message):
    before = register(demo)
    with pytest.raises(InputError, match=message):
        here("relocate", demo / "result", "--start", "K1+000", "--markers", written(tmp_path / "markers.csv", text))
    here("relocate", demo / "result")
    assert register(demo) == before


def test_a_run_that_has_moved_is_asked_for_and_then_remembered(demo, tmp_path):
    moved = (demo / "run").rename(tmp_path / "archive")
    assert "is no longer at" in refusal("relocate", demo / "result")
    here("relocate", demo / "result", "--run", moved)
    here("relocate", demo / "result")
    (moved / "manifest.json").write_text((moved / "manifest.json").read_text().replace('"id": "', '"id": "x'))
    with pytest.raises(InputError, match="is not the run"):
        Result.open(demo / "result")


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 2", "Upgrade tunnelrig"), ("DELETE FROM facts WHERE name = 'summary'", "cut short")],
)
def test_a_newer_or_unfinished_result_is_refused(demo, change, message):
    with closing(sqlite3.connect(demo / "result" / "result.sqlite")) as database:
        database.executescript(change)
    with pytest.raises(InputError, match=message):
        here("relocate", demo / "result")


def test_the_wheel_is_calibrated_from_listed_distances_and_relocate_applies_it(demo, tmp_path):
    listed = written(tmp_path / "distances.csv", 'distance_m,counts,wheel_m\n100,"158,363",\n50.00,,49.752\n')
    out = written(tmp_path / "calibration.toml", "[cameras.cam1]\ntilt_deg = 0.0\n")
    assert "4.97 m short in a kilometre" in here("calibrate", "wheel", listed, "--out", out)
    calibration = tomllib.loads(out.read_text())
    assert calibration["wheel"]["diameter_mm"] == pytest.approx(201, abs=0.005)
    assert "cam1" in calibration["cameras"]
    assert (tmp_path / "calibration.wheel.residuals.png").exists()
    here("relocate", demo / "result", "--calibration", out)
    assert summary(demo / "result")["track"]["markers"][1]["by_wheel_m"] == pytest.approx(-0.1, abs=0.003)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("100,99.5\n100,99.51\n100,99.1\n", "line 4 doesn't agree with the others"),
        ("3,2.99\n", "Roll 50 m or more"),
        ("100,30.4\n", "Check the units"),
        ("100,\n", "line 2: give either counts, or wheel_m"),
    ],
)
def test_distances_that_cannot_give_the_wheel_are_refused(tmp_path, text, message):
    listed, out = written(tmp_path / "distances.csv", f"distance_m,wheel_m\n{text}"), tmp_path / "calibration.toml"
    with pytest.raises(InputError, match=message):
        here("calibrate", "wheel", listed, "--out", out)
    assert not out.exists()
