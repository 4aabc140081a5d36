from types import SimpleNamespace

import pytest

from pipeline.graph.plan import Context, Devices, Plan
from pipeline.graph.switchboard import Switchboard
from rig.config import AnalysisSettings


@pytest.mark.parametrize(
    ("settings", "credits"),
    [
        (AnalysisSettings(backend="cpu"), [2] * 6),
        (AnalysisSettings(backend="tensorrt"), [12] * 4),
        (AnalysisSettings(backend="tensorrt", workers=6), [12] * 6),
    ],
)
def test_a_gpu_gets_fewer_detectors_with_room_for_batches_unless_their_number_is_set(settings, credits):
    plan = Plan(run="run", devices=Devices(""), records=False, result="result", analysis=settings)
    board = Switchboard(Context(plan, SimpleNamespace(config=SimpleNamespace(cameras=[0])), None), 6)
    assert [post.node.credit for post in board.posts if post.node.name == "detect"] == credits
