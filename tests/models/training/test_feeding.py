import numpy as np
import pytest
import torch

from models.training import feeding
from models.training.cracks.crops import Spot
from models.training.cracks.mistakes import Mistakes

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_forked_workers_give_each_step_in_order_and_see_mistakes_added_later(monkeypatch):
    monkeypatch.setattr(feeding, "workers_for", lambda device: 2)
    monkeypatch.setattr(feeding.cv2, "setNumThreads", lambda threads: None)
    mistakes = Mistakes()

    def make(step):
        return [np.array([step, *(mistakes.draw(np.random.default_rng(step), 1) or (0, 0, 0))])]

    batches = feeding.feed(make, range(5, 25), torch.device("cpu"))
    assert next(batches)[0].tolist() == [5, 0, 0, 0]
    mistakes.add([Spot(7, 8, 9)] * 300)
    rest = [batch.tolist() for (batch,) in batches]
    assert [step for step, *_ in rest] == list(range(6, 25))
    assert rest[-1] == [24, 7, 8, 9]
