"""A taste of tests/campaigns/test_fuzzing.py."""

import pytest

from tests.fuzzing import TARGETS, fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_input_is_read_soundly_or_refused(name, tmp_path):
    counts = fuzz(name, 400, 0, tmp_path)
    assert counts["read"] > len(TARGETS[name][1])
