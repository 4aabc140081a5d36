import resource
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


def test_messages_keep_their_order_while_the_temporary_disk_is_full():
    backlog, messages = Backlog(limit=2), [bytes([number]) * 30 for number in range(12)]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (80, before[1]))
    try:
        for message in messages[:9]:
            backlog.push(message)
        taken = [backlog.pop() for _ in range(5)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    for message in messages[9:]:
        backlog.push(message)
    assert taken + [backlog.pop() for _ in range(len(backlog))] == messages
