import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import genicam
import pytest

from rig.events import Marker, SerialBytes
from rig.run.reader import Run
from sim.bench.scenario import usual_scenarios
from tests.command import refusal, rows, summary, tunnelrig

VIKY = Path(genicam.__file__).with_name("viky.cti")
QUICK = ("--model", "linenet")  # it starts in a fraction of the live preset's time
# These scenarios bear on the models, so they keep the live preset.
ANALYSED = ["clean-run", "analysis-crash", "poor-pictures", "no-gpu", "preflight-go", "preflight-host"]

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="the bench's cameras need a C compiler")


def scenario(tmp_path, text):
    (tmp_path / "mine.toml").write_text(f'title = "Mine"\n{text}')
    return tmp_path / "mine.toml"


def assert_pass(tmp_path, names, *options):
    tunnelrig("hil", *names, *options, "--junit", tmp_path / "hil.xml", "--out", tmp_path / "out")
    cases = ElementTree.parse(tmp_path / "hil.xml").findall(".//testcase")
    assert [(case.get("name"), case.find("failure")) for case in cases] == [(name, None) for name in names]


@needs_compiler
def test_the_built_in_scenarios_of_analysis_pass(tmp_path):
    assert_pass(tmp_path, ANALYSED)
    run = Run(tmp_path / "out" / "clean-run" / "run")
    markers = [event for event in run.events if isinstance(event, Marker)]
    assert [marker.text for marker in markers] == ["", "K1+004.2", "wet patch"]
    assert markers[0].count == markers[1].count < markers[2].count
    telemetry = [envelope.record for _, envelope in run.stream("telemetry").unread()]
    assert {record.sent for record in telemetry if isinstance(record, SerialBytes)} == {True, False}
    tunnelrig("replay", run.path, "--out", tmp_path / "again")
    assert rows(tmp_path / "again" / "register.csv") == rows(run.path.with_name("result") / "register.csv") != []


@needs_compiler
def test_every_other_built_in_scenario_passes(tmp_path):
    names = [each.name for each in usual_scenarios() if each.job != "ramp" and each.name not in ANALYSED]
    assert_pass(tmp_path, names, *QUICK)
    assert summary(tmp_path / "out" / "overspeed" / "result")["model"] == "linenet"
    logged = json.loads((tmp_path / "out" / "preflight-override" / "rig.preflight.jsonl").read_text())
    assert (logged["go"], logged["override"]) == (True, "condensation, which will clear")


@needs_compiler
def test_eight_full_size_cameras_are_recorded_bit_for_bit(tmp_path):
    text = "speed = [[0, 4], [2.5, 4]]\n[rig]\nall_cameras = { width = 4096, height = 2168 }\n"
    text += "camera = [{}, {}, {}, {}, {}, {}, {}, {}]\n"
    text += '[expect]\ntriggers = [4, 6]\nmay_alarm = ["recording_behind"]'
    assert " 0 lost" in tunnelrig("hil", scenario(tmp_path, text)).stdout


@needs_compiler
def test_a_scenario_fails_on_whatever_it_did_not_expect(tmp_path):
    text = 'speed = [[0, 20], [2, 20]]\nfault = [{ kind = "unplug", device = "cam1", at_s = 0.5 }]\n'
    text += '[expect]\nalarms = ["overspeed"]\nsays = ["all is well"]'
    output = tunnelrig("hil", scenario(tmp_path, text), *QUICK, "--junit", tmp_path / "hil.xml", status=1).stdout
    for failure in ("unexpected alarm camera_lost cam1", "overspeed was never raised", "cam1 has", "never said"):
        assert failure in output
    assert ElementTree.parse(tmp_path / "hil.xml").find("testsuite").get("failures") == "1"


@needs_compiler
def test_a_ramp_names_what_limits_it(tmp_path):
    text = 'job = "ramp"\nspeed = [[0, 10], [1, 10], [1.1, 40], [2, 40]]\ncamera.cam2.max_rate_hz = 8\n'
    text += "rig.all_cameras = { width = 64, height = 34 }\nrig.camera = [{}, {}]"
    output = tunnelrig("hil", scenario(tmp_path, text), *QUICK).stdout
    assert "loss-free at 10 km/h (7 frames/s); limited by the cameras' frame rate" in output


@needs_compiler
def test_a_camera_that_we_did_not_write_joins_emulated_ones(tmp_path):
    listing = tunnelrig("cameras", "--producer", VIKY, "--write", tmp_path / "rig.toml").stdout.splitlines()
    assert [len(line.split("\t")) for line in listing] == [3, 3, 3]
    assert "already exists" in refusal("cameras", "--producer", VIKY, "--write", tmp_path / "rig.toml")
    text = "speed = [[0, 5], [3, 5]]\n[expect]\nuncertain = 99\nlost.cam1 = [0, 3]\npoor.cam1 = [0, 9]\n"
    text += 'may_alarm = ["image_dark", "image_blurred", "image_glare", "camera_underrun", "disk_low"]'
    arguments = ("--config", tmp_path / "rig.toml", "--real", "cam1", "--out", tmp_path / "out")
    tunnelrig("hil", scenario(tmp_path, text), *QUICK, *arguments)
    run = Run(tmp_path / "out" / "mine" / "run")
    assert run.manifest.config.cameras[0].producer == str(VIKY)
    assert len(run.frames(0)) >= 3


def test_with_no_hardware_preflight_is_no_go_and_a_run_leaves_nothing(tmp_path):
    (tmp_path / "rig.toml").write_text(
        f'[controller]\nport = "{tmp_path}/absent"\n[[camera]]\nproducer = "{VIKY}"\nserial = "X1"\nheight = 400\n'
    )
    output = tunnelrig("preflight", cwd=tmp_path, status=1).stdout
    assert "frames leave gaps. Lower trigger.pitch_m" in output
    assert output.endswith("NO-GO: cam1, controller\n")
    arguments = ("--config", tmp_path / "rig.toml", "--start", "K1+000", "--direction", "decreasing")
    message = refusal("run", *arguments, "--out", tmp_path / "night", status=1)
    assert "absent" in message or "X1" in message
    assert not list(tmp_path.glob("night/*"))
