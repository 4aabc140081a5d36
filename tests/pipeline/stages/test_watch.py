import numpy as np
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from pipeline.graph.messages import Stop, Written
from pipeline.graph.plan import Context, Devices, Plan
from pipeline.graph.ring import RingSpec
from pipeline.stages.watch import Watch
from rig import picture
from rig.config import resolve_config
from rig.events import Alarm, Flaw, Frame, Loss, Motion, Trigger
from rig.run.manifest import Manifest

QUALITY = picture.measure(np.random.default_rng(0).integers(90, 150, (136, 256), np.uint8))


def written(trigger, syncing_s=0.0):
    return [Written(Frame(0, trigger, 256, 136), QUALITY, 1, trigger.time_ns, syncing_s)]


def watched(folder, answer, triggers=12, cameras=1, max_gb=None, **planned):
    limit = {"recording": {"max_gb": max_gb}} if max_gb else {}
    config = resolve_config({"camera": [{"width": 256, "height": 136}] * cameras} | limit, folder)
    plan = Plan(run=str(folder), devices=Devices(""), records=True, live=True, **planned)
    watch, told = Watch(Context(plan, Manifest(config, "vehicle", Chainage(0)), RingSpec("", 0, []))), []
    for number in range(triggers):
        trigger = Trigger(number, number * 1194, 10**9 + number * 500_000_000)
        told += watch.handle_all([trigger, *answer(trigger), Motion(trigger.count, trigger.time_ns)])
    return told


def advice(told):
    alarms = (each for each in told if isinstance(each, Alarm) and each.kind == "recording_behind")
    return [(each.active, each.text[:4]) for each in alarms]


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
    assert advice(watched(tmp_path, answer)) == [(True, "Stop")] * times


def test_a_dead_camera_does_not_hide_a_disk_that_hangs(tmp_path):
    told = watched(tmp_path, lambda trigger: [Loss(1, trigger, "camera disconnected")], cameras=2)
    assert advice(told) == [(True, "Stop")]


def test_a_disk_that_is_slow_and_then_hangs_calls_for_a_stop(tmp_path):
    def answer(trigger):
        return [replace(each, time_ns=each.time_ns + 2 * 10**9) for each in written(trigger) if trigger.number < 4]

    assert advice(watched(tmp_path, answer)) == [(True, "Slow"), (True, "Stop")]


@pytest.mark.parametrize(("after", "dark"), [(80, 0), (30, 20)], ids=["lining", "a weak flash"])
def test_lining_is_not_dark_for_coming_after_a_white_wall(tmp_path, after, dark):
    greys = [170] * 20 + [after] * 20

    def answer(trigger):
        return [replace(written(trigger)[0], quality=replace(QUALITY, brightness=greys[trigger.number]))]

    assert sum(isinstance(each, Flaw) for each in watched(tmp_path, answer, len(greys))) == dark


def test_the_size_limit_counts_a_runs_earlier_legs(tmp_path):
    assert Stop() not in watched(tmp_path, written, max_gb=1)
    assert Stop() in watched(tmp_path, written, max_gb=1, earlier_bytes=10**9)
