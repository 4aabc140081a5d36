"""The detect stage's handling of a batch, with a look at the pixels in place of the models."""

from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.graph.messages import Observed, Recorded, Released
from pipeline.graph.plan import Context, Devices, Plan
from pipeline.graph.ring import allocated_ring
from pipeline.stages import detect
from rig.config import load_config
from rig.events import Alarm, Frame, Trigger


@pytest.fixture
def context(small_rig):
    config = load_config(small_rig)
    with allocated_ring(config, 2) as ring:
        plan = Plan(run="run", devices=Devices(""), records=False, result="result")
        yield Context(plan, SimpleNamespace(config=config, chainage=lambda _: "K0+000"), ring)


def test_each_frame_of_a_batch_comes_from_the_ring_or_else_from_the_run(context, monkeypatch):
    """Camera 0's frame stays, 1's has gone, 2's goes while it is being read, and 3's is nowhere."""
    ring, batches = context.ring(), []

    def analyse(images):
        batches.append(len(images))
        ring.claim(2, 2)[:] = 0
        return (int(image[0, 0]) for image in images)

    def read(stored, buffer):
        buffer[:] = 200 + stored.camera
        return buffer[:4].reshape(2, 2)

    run = SimpleNamespace(manifest=context.manifest, read=read)
    run.find = lambda camera, _: SimpleNamespace(camera=camera) if camera < 3 else None
    monkeypatch.setattr(detect, "Run", lambda _: run)
    monkeypatch.setattr(
        detect, "Analyser", lambda *_: SimpleNamespace(analyse=analyse, scanner=SimpleNamespace(batch=4))
    )
    monkeypatch.setattr(
        detect, "Observer", lambda _: SimpleNamespace(observe=lambda frame, _, seen: (frame.camera, seen))
    )
    stage = detect.Detect(context)
    for camera, lease in enumerate([0, 2, 0, 2]):
        ring.claim(camera, lease)[:] = np.uint8(100 + camera)
    outputs = list(stage.handle_all([Recorded(Frame(camera, Trigger(0, 0, 0), 2, 2), 0) for camera in range(4)]))
    assert [each.observation for each in outputs if isinstance(each, Observed)] == [(0, 100), (1, 201), (2, 202)]
    assert [type(each) for each in outputs] == [Observed, Released] * 3 + [Alarm, Released]
    assert (stage.batch, batches[1:]) == (4, [2, 2])
