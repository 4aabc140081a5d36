"""A worker's side of the receipts, with a scripted supervisor."""

from types import SimpleNamespace

import pytest

from pipeline.graph import wire, worker
from pipeline.graph.messages import Released
from pipeline.graph.stage import Stage


@pytest.mark.parametrize(("batch", "receipts"), [(1, [1] * 6), (3, [3, 2, 1])])
def test_a_batch_is_what_was_waiting_and_is_receipted_with_its_outputs(monkeypatch, batch, receipts):
    class Echo(Stage):
        def handle(self, message):
            yield message

    Echo.batch = batch
    messages = [Released(0, lease) for lease in range(6)]
    delivered = [wire.DELIVER + wire.encode(message) for message in messages]
    orders, reports = iter([wire.GO, *delivered[:5], None, None, delivered[5], None, None, wire.QUIT]), []
    monkeypatch.setattr(worker, "importlib", SimpleNamespace(import_module=lambda _: SimpleNamespace(Echo=Echo)))
    scripted = object.__new__(worker._Worker)
    scripted._assignment, scripted._reported_at = SimpleNamespace(stage="echo", context=None), 0.0
    scripted.receive, scripted.send = lambda _: next(orders), reports.append
    scripted.run()
    assert [(each.handled, len(each.outputs)) for each in reports if each.handled] == [(n, n) for n in receipts]
    assert [message for each in reports for message in each.outputs] == messages
