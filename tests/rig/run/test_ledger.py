import random
import tracemalloc
from contextlib import closing

import numpy as np

from rig.events import Frame, Loss, Trigger
from rig.run.ledger import Setbacks, Triggers
from rig.run.manifest import create_run
from rig.run.reader import Run
from rig.run.writer import FrameWriter, LogWriter
from tests.large_result import made_up_manifest


def test_an_unknown_trigger_takes_its_predecessors_place_until_it_is_known():
    triggers = Triggers([Trigger(4, 40, 4), Trigger(1, 10, 1, 7, 7)])
    triggers.lengthen(6)
    assert [trigger.count for trigger in triggers] == [0, 10, 10, 10, 40, 40]
    assert triggers[2] == Trigger(2, 10, 1)
    triggers.add(Trigger(2, 20, 2))
    assert triggers.column("count").tolist() == [0, 10, 20, 20, 40, 40]
    assert triggers[:2] == [Trigger(0, 0, 0), Trigger(1, 10, 1, 7, 7)]


def test_losses_in_any_order_make_the_same_gaps():
    manifest = made_up_manifest()
    causes = {(0, 3): "a", (0, 4): "a", (0, 5): "b", (0, 7): "b", (1, 4): "a", (1, 5): "a", (1, 6): "a"}
    counts = [manifest.config.wheel.counts(at_m) for at_m in (0, 1, 2, 3, 4, 2, 3, 4)]
    losses = [Loss(camera, Trigger(number, counts[number], 0), cause) for (camera, number), cause in causes.items()]
    lost = Setbacks(random.Random(0).sample(losses * 2, 14))
    assert len(lost) == 7
    assert list(map(str, lost.gaps(manifest))) == [
        "cam1: 2 frames from K12+303.000 to K12+304.000: a",
        "cam1: 1 frame at K12+302.000: b",
        "cam1: 1 frame at K12+304.000: b",
        "cam2: 3 frames from K12+302.000 to K12+304.000: a",
    ]


def test_reading_a_whole_run_keeps_no_object_for_each_frame(tmp_path):
    manifest, count = made_up_manifest(camera=[{}], recording={"codec": "raw", "segment_frames": 100}), 4000
    create_run(path := tmp_path / "run", manifest)
    with closing(FrameWriter(path, 0, manifest.config.recording)) as frames, closing(LogWriter(path)) as log:
        for number in range(count):
            log.write(trigger := Trigger(number, 1000 * number, 10**8 * number))
            frames.write(Frame(0, trigger, 1, 1), np.zeros((1, 1), np.uint8))
    run = Run(path)
    tracemalloc.start()
    assert all(run.find(0, trigger.number).frame.trigger == trigger for trigger in run.triggers())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 200 * count
