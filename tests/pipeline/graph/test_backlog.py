from collections import deque

from hypothesis import given
from hypothesis import strategies as st

from pipeline.graph.backlog import Backlog


@given(st.lists(st.one_of(st.binary(max_size=9), st.none()), max_size=200))
def test_order_survives_spilling_to_disk(steps):
    backlog, expected = Backlog(limit=3), deque()
    for step in steps:
        if step is not None:
            backlog.push(step)
            expected.append(step)
        elif expected:
            assert backlog.pop() == expected.popleft()
        assert len(backlog) == len(expected)
    assert [backlog.pop() for _ in expected] == list(expected)
