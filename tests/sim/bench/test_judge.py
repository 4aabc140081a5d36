"""The bench's verdict is only worth something if it can fail."""

import shutil
from contextlib import ExitStack, closing

import pytest

from calibration.chainage import Chainage
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest, create_run
from rig.run.writer import FrameWriter
from sim.bench.judge import Judge
from sim.bench.scenario import Profile, Scenario
from sim.bench.wiring import Bench, Setup
from sim.serial.controller import Pulse


def test_the_profile_integrates_its_speeds():
    profile = Profile(((0, 0), (2, 36), (3, 36), (5, -36)))
    assert [profile.position_m(t) for t in (-1, 1, 2, 3, 4, 5, 6)] == pytest.approx([0, 2.5, 10, 20, 25, 20, 10])


@pytest.mark.skipif(not shutil.which("cc"), reason="the bench's cameras need a C compiler")
@pytest.mark.parametrize(
    ("stamp", "count", "flip", "verdict"),
    [
        (1, 1194, 0, None),
        (0, 1194, 0, "is from pulse 0"),
        (1, 1210, 0, "is placed 10 mm"),
        (1, 1194, 1, "isn't the image"),
    ],
)
def test_a_frame_that_is_not_the_one_served_for_its_trigger_is_caught(tmp_path, stamp, count, flip, verdict):
    scenario = Scenario("One frame", rig={"camera": [{}]})
    with ExitStack() as stack:
        bench = Bench(scenario, Setup(()), tmp_path, stack)
        for number in range(2):
            bench.pulse(Pulse(number * 10**8, number * 0.75, True))
        create_run(tmp_path / "run", Manifest(bench.config, "vehicle", Chainage(0)))
        image = bench.cameras.served(bench.served[stamp].images[0], stamp)
        image[100, 100] ^= flip
        with closing(FrameWriter(tmp_path / "run", 0, bench.config.recording)) as writer:
            writer.write(Frame(0, Trigger(1, count, 10**8), 512, 272), image)
        first = next(Judge(scenario, bench, tmp_path).integrity())
    assert verdict in first if verdict else "frames are wrong" not in first
