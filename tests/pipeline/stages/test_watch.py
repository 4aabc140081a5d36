import numpy as np
import pytest

from calibration.chainage import Chainage
from pipeline.graph.messages import Written
from pipeline.graph.plan import Context, Devices, Plan
from pipeline.graph.ring import RingSpec
from pipeline.stages.watch import Watch
from rig import picture
from rig.config import resolve_config
from rig.events import Alarm, Frame, Loss, Motion, Trigger
from rig.run.manifest import Manifest

QUALITY = picture.measure(np.random.default_rng(0).integers(90, 150, (136, 256), np.uint8))


def written(trigger, syncing_s=0.0):
    return [Written(Frame(0, trigger, 256, 136), QUALITY, 1, trigger.time_ns, syncing_s)]


@pytest.mark.parametrize(
    ("answer", "times"),
    [
        (written, 0),
        (lambda trigger: [Loss(0, trigger, "camera disconnected")], 0),
        (lambda trigger: [], 1),
        (lambda trigger: written(trigger, trigger.time_ns / 1e9 - 1), 1),
    ],
    ids=["well", "no camera", "writes hang", "syncs hang"],
)
def test_a_disk_that_hangs_is_told_of_while_it_does(tmp_path, answer, times):
    config = resolve_config({"camera": [{"width": 256, "height": 136}]}, tmp_path)
    plan = Plan(run=str(tmp_path), devices=Devices(""), records=True, live=True)
    watch, told = Watch(Context(plan, Manifest(config, "vehicle", Chainage(0)), RingSpec("", 0, []))), []
    for number in range(12):
        trigger = Trigger(number, number * 1194, 10**9 + number * 500_000_000)
        told += watch.handle_all([trigger, *answer(trigger), Motion(trigger.count, trigger.time_ns)])
    alarms = [each for each in told if isinstance(each, Alarm) and each.kind == "recording_behind"]
    assert [(each.active, each.text[:5]) for each in alarms] == [(True, "Stop:")] * times
