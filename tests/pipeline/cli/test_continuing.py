"""`run --continue` on the bench, whose cameras serve a simulated tunnel. Each leg has new devices, on new ports."""

import json
import shutil
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest

from calibration.chainage import Chainage
from rig.config import load_config
from rig.run.locks import held
from rig.run.manifest import Manifest, create_run
from rig.run.reader import Run
from rig.run.segments import SegmentScan
from sim.bench.command import Command
from sim.bench.scenario import Scenario
from sim.bench.wiring import Bench, Setup
from tests.command import COMMAND, refusal, rows, summary, tunnelrig, wait_for
from tests.faults import outcome

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="the bench's cameras need a C compiler")

RIG = "all_cameras = { width = 1024, height = 544 }\ncamera = [{}, {}]\nrecording.warn_km = 0\nanalysis.workers = 1\n"
PITCH_M = 0.75


@contextmanager
def leg(night, name, from_m, *arguments):
    """The vehicle stands that far along the tunnel, and sets off at its first trigger."""
    (folder := night / name).mkdir()
    with ExitStack() as stack:
        setup = Setup((), night / "rig.toml", frames=night / "tunnel")
        bench = Bench(Scenario(name, speed=((0, 12),)), setup, folder, stack)
        at = bench.pictures.at
        bench.pictures.at = lambda position_m, flash: at(from_m + position_m, flash)
        bench.set_off_at_next_pulse = True
        common = ("run", "--config", bench.config_path, "--direction", "increasing", "--out", night / "out")
        command = Command([COMMAND, *common, *arguments], folder / "output", hide_gpu=True)
        stack.callback(command.kill)
        yield bench, command, common


def order(link, **fields):
    request = urllib.request.Request(
        f"{link}api/order", json.dumps(fields).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=60) as answer:
        return answer.read().decode()


def cracks(result):
    found = rows(result / "register.csv")
    return [[float(row[key]) for key in ("chainage_start_m", "chainage_end_m", "round_start_m")] for row in found]


def test_a_run_is_continued_after_a_power_cut_and_again_from_the_console(tmp_path):
    (tmp_path / "rig.toml").write_text(RIG)
    tunnelrig(
        "simulate", "--config", tmp_path / "rig.toml", "--length", 22.5, "--seed", 3, "--out", tmp_path / "tunnel"
    )
    run, result = tmp_path / "out" / "run", tmp_path / "out" / "result"

    with leg(tmp_path, "first", 0, "--start", "K12+300") as (bench, command, common):
        wait_for(lambda: len(bench.served) >= 8)
        command.kill()
        assert "add --continue" in refusal(*common, "--start", "K12+306")
        assert "where the run last started" in refusal(*common, "--continue", "--start", "K12+300")
    # As if the disk had got no further: one camera's last frames are gone, and the next is torn.
    first = len(Run(run).triggers())
    torn = Run(run).find(1, 3)
    with torn.path.open("r+b") as file:
        file.truncate(torn.envelope.payload_at + 100)
    before = {path: path.read_bytes() for path in run.rglob("*.*")}
    for path in run.rglob("*.mcap"):  # the kill may have torn another's last record too
        before[path] = before[path][: max((each.end for each in SegmentScan(path).envelopes()), default=0)]
    assert len(before[torn.path]) == Run(run).find(1, 2).envelope.end

    # The crew backs up over what was lost.
    with leg(tmp_path, "second", 1.5, "--continue", "--start", "K12+301.5", "--length", "10.4") as (bench, command, _):
        wait_for(lambda: command.status is not None)
        assert command.status == 0, command.output
        assert "m ahead of you" in command.output
        assert "Run again" not in command.output
    reached_m = 1.5 + PITCH_M * (len(Run(run).triggers()) - first - 1)

    # It has rolled on, and the start is put right on the console.
    from_m = reached_m + 4 * PITCH_M
    with leg(tmp_path, "third", from_m, "--continue", "--wait", "--start", "K12+301.5", "--length", "2.9") as it:
        command = it[1]
        link = wait_for(lambda: "Waiting for" in command.output and command.output.split("Console: ")[1].split()[0])
        order(link, action="start", text="no time")
        wait_for(lambda: "didn't start. K12+301.500 is where the run last started" in order(link, action="look"))
        assert "3.0 m behind you. To image that" in order(link, action="place", text=f"K12+{300 + from_m}")
        order(link, action="start", text="no time")
        wait_for(lambda: "Rows in" in command.output or command.status is not None)
        order(link, action="close")
        wait_for(lambda: command.status is not None)
        assert command.status == 0, command.output
        assert "Run again" in command.output

    assert all(path.read_bytes().startswith(data) for path, data in before.items())
    said, counts = tunnelrig("verify", run).stdout, summary(result)
    assert f"= {counts['frames_recorded']} frames whole + {counts['frames_lost']} lost while recording\n" in said
    assert counts["frames_analysed"] == counts["frames_recorded"]
    assert f"cam2: {first - 3} frames from K12+302.250" in said
    assert {gap["cause"] for gap in counts["gaps"]} == {"the run broke off"}
    assert said.count("Break: ") == 2
    assert f"continued at K12+{300 + from_m:.3f}, 3.0 m further on" in said

    tunnelrig("replay", run, "--out", tmp_path / "again")
    assert outcome(tmp_path / "again") == outcome(result)
    tunnelrig("replay", tmp_path / "tunnel", "--out", tmp_path / "unbroken")
    for low_m, high_m in ((0, reached_m - 0.6), (from_m + 0.6, from_m + 3)):
        found, true = (
            [row for row in cracks(each) if low_m < row[0] - 12300 and row[1] - 12300 < high_m]
            for each in (result, tmp_path / "unbroken")
        )
        assert found == [pytest.approx(row, abs=0.02) for row in true] != []


def test_a_run_goes_on_only_with_the_same_rig_direction_and_line(tmp_path):
    (config := tmp_path / "rig.toml").write_text(RIG)
    given = ("run", "--continue", "--config", config, "--out", tmp_path, "--start", "K1+010", "--direction")
    assert "no run in" in refusal(*given, "increasing")
    create_run(tmp_path / "run", Manifest(load_config(config), "vehicle", Chainage(1000)))
    assert "direction is increasing" in refusal(*given, "decreasing")
    assert "--ring and --grades differ" in refusal(*given, "increasing", "--ring", 7)
    with held(tmp_path / "run"):
        assert "Another tunnelrig is writing" in refusal(*given, "increasing")
    config.write_text(RIG + "wheel.diameter_mm = 210")
    assert "wheel.diameter_mm has changed" in refusal(*given, "increasing")
    # With no devices it can't start, and then the run must stay.
    config.write_text(RIG + f'controller.port = "{tmp_path}/absent"')
    tunnelrig(*given, "increasing", status=1)
    assert (tmp_path / "run" / "manifest.json").exists()
    (tmp_path / "result").mkdir()
    (tmp_path / "result" / "result.sqlite").write_text("what a bad disk left of it")
    assert "add --record-only" in refusal(*given, "increasing")
