import csv
import json
from contextlib import closing

import cv2
import numpy as np
import openpyxl
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from models.findings import Findings
from pipeline.comparing.changes import Comparison
from pipeline.coverage.glimpses import glimpse
from pipeline.handover.dossier import Dossier
from pipeline.register.analysis import Analysis
from pipeline.register.records import Observation, Revision
from pipeline.register.result import Result
from pipeline.review.decisions import Review
from pipeline.review.records import Judgement
from rig.events import Frame, Trigger
from rig.run.manifest import create_run
from rig.run.writer import FrameWriter
from tests.command import refusal, tunnelrig
from tests.large_result import START_M, made_up_defect, made_up_defects, made_up_manifest, made_up_result

OUT = made_up_manifest()


def wiggle(along_m, round_m, seed, points=60):
    angles = seed + np.random.default_rng(seed).normal(0, 0.25, 60).cumsum()
    return np.add((np.column_stack([np.cos(angles), np.sin(angles)]) * 0.006).cumsum(axis=0), (along_m, round_m))[
        :points
    ]


def crack(name, line, width_mm=0.5, **fields):
    return made_up_defect(OUT, name, line, "crack", width_mm, **fields)


def patch(name, along_m, round_m, side_m, kind="seepage"):
    return made_up_defect(
        OUT, name, np.add(np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * side_m, (along_m, round_m)), kind
    )


def result(folder, defects, manifest=OUT, length_m=30, faults=None):
    """Its frames are gone, so only the registers and the coverage can be compared."""
    made = made_up_result(folder, manifest, np.arange(0, length_m, 0.75), defects, faults)
    for path in folder.glob("run/cam*/*.mcap"):
        path.unlink()
    return made


def compared(old, new, shift_m=0):
    comparison = Comparison(Dossier(Result.open(old)), Dossier(Result.open(new)), shift_m)
    return comparison, {(each.old_id, each.new_id): each for each in map(comparison.change, comparison.pairings)}


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory):
    """The second is run backwards and reads 0.4 m high. Its cam2, at +4 m round, is lost from 10 to 16 m."""
    folder = tmp_path_factory.mktemp("nights")

    def both(at_m, round_m, seed):
        return wiggle(START_M + at_m, round_m, seed), wiggle(START_M + at_m + 0.4, round_m + 0.02, seed)

    old, new = [], []
    for at in range(8):
        before, after = both(2 + 3 * at, -3 + at / 4, at)
        old.append(crack(f"same{at}", before))
        new.append(crack(f"same{at}", after + np.random.default_rng(at).normal(0, 0.0005, after.shape), 0.55))
    lines = {
        name: both(3 + at, 1, 20 + at)
        for at, name in enumerate(["longer", "wider", "split", "gone", "born", "gauged", "tip", "false"])
    }
    old += [crack(name, lines[name][0][: 30 if name in ("longer", "tip") else 60]) for name in lines if name != "born"]
    old[-1] = replace(old[-1], row=replace(old[-1].row, review="rejected"))
    new += [crack(name, lines[name][1]) for name in ("longer", "born")]
    new += [crack("wider", lines["wider"][1], 0.9), crack("gauged", lines["gauged"][1], gauged_mm=0.8)]
    new += [crack("split1", lines["split"][1][:25]), crack("split2", lines["split"][1][32:])]
    new += [crack("tip1", lines["tip"][1][:30]), crack("tip2", lines["tip"][1][36:])]
    old += [crack("hidden", both(13, 3.9, 30)[0]), crack("half", [(START_M + 9, 3.9), (START_M + 10.5, 3.95)])]
    new += [crack("beyond", wiggle(START_M + 31, 0, 31))]
    old += [
        patch("wet", START_M + 20, 3, 0.3),
        patch("spread", START_M + 22, 3, 0.2),
        patch("dry", START_M + 24, 3, 0.2),
    ]
    new += [
        patch("wet", START_M + 20.42, 3, 0.32),
        patch("spread", START_M + 22.4, 3, 0.4),
        patch("chip", START_M + 24.4, 3, 0.2, "spalling"),
    ]
    back = made_up_manifest(start_m=START_M + 32.4, direction="decreasing")
    return result(folder / "old", old), result(folder / "new", new, back, 33, {(1, n): "lost" for n in range(22, 30)})


def test_each_defect_gets_its_class_whichever_way_the_surveys_ran(two_nights):
    assert {names: each.change for names, each in compared(*two_nights)[1].items()} == {
        **{(f"same{at}", f"same{at}"): "unchanged" for at in range(8)},
        **{(name, name): "grown" for name in ("longer", "wider", "gauged", "spread")},
        ("tip", "tip1 tip2"): "grown",
        ("split", "split2 split1"): "unchanged",
        ("wet", "wet"): "unchanged",
        **{(None, name): "new" for name in ("born", "chip")},
        **{(name, None): "not found" for name in ("gone", "dry")},
        **dict.fromkeys((("hidden", None), ("half", None), (None, "beyond")), "not imaged"),
    }


def test_a_crack_that_is_far_wider_has_grown_though_less_of_it_was_traced(tmp_path):
    line = wiggle(START_M + 3, 1, 5)
    old = result(tmp_path / "old", [crack("a", line, 0.2)], length_m=6)
    new = result(tmp_path / "new", [crack("b", line[:30], 2.0)], length_m=6)
    assert [each.change for each in compared(old, new)[1].values()] == ["grown"]


def test_a_reclassified_defect_pairs_with_what_the_model_calls_it_next_time(tmp_path):
    old, new = (result(tmp_path / name, [patch(name, START_M + 3, 1, 0.3)], length_m=6) for name in ("old", "new"))
    with closing(Result.open(old)) as opened:
        Review(opened).decide(0, Judgement("confirmed", "spalling"), [])
    assert {names: each.change for names, each in compared(old, new)[1].items()} == {("old", "new"): "unchanged"}


def test_the_command_writes_the_changes_and_finds_moved_runs(two_nights, tmp_path):
    moved = [(each.parent / "run").rename(tmp_path / each.parent.name) for each in two_nights]
    said = tunnelrig("compare", *two_nights, "--out", tmp_path / "out", "--run", moved[1], "--run", moved[0]).stdout
    outcome = json.loads((tmp_path / "out/comparison.json").read_text())
    assert outcome["counts"] == {"new": 2, "grown": 5, "not found": 2, "not imaged": 3, "unchanged": 10}
    assert outcome["shift_m"] == pytest.approx(0.4, abs=0.005)
    assert "3 not imaged" in said
    with (tmp_path / "out/changes.csv").open(encoding="utf-8-sig") as file:
        hidden = next(row for row in csv.DictReader(file) if row["old_id"] == "hidden")
    assert hidden["note"] == "The new survey imaged 0% of it well."
    assert float(hidden["chainage_start_m"]) == pytest.approx(wiggle(START_M + 13.4, 0, 30)[:, 0].min(), abs=0.005)
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out/changes.xlsx")["Changes"]["A"][1:4]] == [
        "new",
        "new",
        "grown",
    ]


def test_dark_frames_do_not_show_that_a_crack_has_gone(tmp_path):
    old = result(tmp_path / "old", [crack("C", wiggle(START_M + 2, 0.8, 1))], length_m=6)
    new = result(tmp_path / "new", [], length_m=6, faults={(4, n): "dark" for n in range(1, 5)})
    comparison, changes = compared(old, new)
    assert changes["C", None].change == "not imaged"
    assert "could not be aligned" in comparison.cautions()[-1]


@pytest.mark.parametrize(("count", "offset_m", "guess_m"), [(300, 12, 0), (12, -7, 0), (60, 200, 190)])
def test_alignment_follows_a_worn_wheel_and_a_slip(tmp_path, count, offset_m, guess_m):
    old, new = made_up_defects(OUT, 300, count), []
    for each in old:
        travelled_m = each.row.chainage_start_m - START_M
        moved = np.add(
            each.lines[0], (offset_m + 0.005 * travelled_m + 1.5 * (count > 100 and travelled_m > 150), -0.1)
        )
        new.append(made_up_defect(OUT, each.row.id, moved, each.row.kind, each.row.width_mm))
    one = {"camera": [{"field_deg": 140}]}
    results = (
        result(tmp_path / "old", old, made_up_manifest(**one), 300),
        result(tmp_path / "new", new, made_up_manifest(start_m=START_M + offset_m, **one), 305),
    )
    assert set(compared(*results, guess_m)[1]) == {(each.row.id, each.row.id) for each in old}


def test_another_tunnel_is_not_forced_into_register(tmp_path):
    old, new = (result(tmp_path / str(seed), made_up_defects(OUT, 30, 150, seed)) for seed in (1, 2))
    assert compared(old, new)[0].alignment.anchors == 0


def test_surveys_of_different_stretches_and_a_strange_run_are_refused(tmp_path):
    old, new, other = (result(tmp_path / str(at), [], made_up_manifest(start_m=at), 3) for at in (0, 500, 900))
    assert "share no stretch" in refusal("compare", old, new, "--out", tmp_path / "out")
    assert "neither result" in refusal("compare", old, old, "--out", tmp_path / "out", "--run", other.parent / "run")
    assert not (tmp_path / "out").exists()


def photographed(folder, drawn, listed, stain, shift_m):
    """One flat frame at 0.5 mm a pixel. It shows the `drawn` lines, and its register has the `listed` defects."""
    image = cv2.GaussianBlur(np.random.default_rng(0).normal(130, 25, (1600, 1600)), (0, 0), 1.5)
    for line in drawn:
        cv2.polylines(image, [((line - (START_M - 0.4, 0))[:, ::-1] * 2000).astype(np.int32)], False, 105, 2)
    image[1300:1500, 100:300] *= 0.6
    image[1300:1500, 500:700] *= 0.6 if stain else 1
    image = (image + np.random.default_rng(int(stain)).normal(0, 2, image.shape)).astype(np.uint8)
    manifest = replace(made_up_manifest((1600, 1600), camera=[{}]), mm_per_px=0.5, start=Chainage(START_M + shift_m))
    create_run(folder / "run", manifest)
    with closing(FrameWriter(folder / "run", 0, manifest.config.recording)) as writer:
        writer.write(frame := Frame(0, Trigger(0, 0, 0), 1600, 1600), image)
    with closing(Analysis.for_run(folder / "result", folder / "run", manifest)) as stored:
        stored.observe(Observation(frame, Findings([], []), glimpse=glimpse(image)))
        stored.revise(
            Revision([replace(each, lines=[np.add(each.lines[0], (shift_m, 0)).tolist()]) for each in listed], [])
        )
    return folder / "result"


def test_what_a_model_missed_is_neither_new_nor_longer_nor_gone_if_the_pictures_show_it(tmp_path):
    names = ("missed then", "missed now", "cut short", "born", "gone", "longer")
    along = np.linspace(0, 1, 80)
    line = {
        name: np.column_stack(
            [START_M - 0.35 + along * (0.25 + at % 3 / 8), 0.05 + 0.13 * at + np.sin(along * (9 + 4 * at)) / 100]
        )
        for at, name in enumerate(names)
    }
    stains = [patch(name, START_M + 0.25, round_m, 0.1) for name, round_m in (("old stain", 0.05), ("new stain", 0.25))]
    old = photographed(
        tmp_path / "old",
        [line[name][: 40 if name == "longer" else 80] for name in names if name != "born"],
        [
            crack(name, line[name][: 80 if name in ("missed now", "gone") else 40])
            for name in names
            if name not in ("born", "missed then")
        ],
        stain=False,
        shift_m=0,
    )
    new = photographed(
        tmp_path / "new",
        [line[name] for name in names if name != "gone"],
        [crack(name, line[name]) for name in names if name not in ("gone", "missed now")] + stains,
        stain=True,
        shift_m=0.006,
    )
    assert {old_id or new_id: each.change for (old_id, new_id), each in compared(old, new)[1].items()} == {
        **dict.fromkeys(("missed then", "missed now", "cut short", "old stain"), "unchanged"),
        **dict.fromkeys(("born", "new stain"), "new"),
        "gone": "not found",
        "longer": "grown",
    }
