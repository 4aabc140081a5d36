"""The long round of fuzzing. With `pytest -s` it prints the counts that docs/limits.md gives."""

import pytest

from tests.fuzzing import TARGETS, fuzz

SEEDS, ROUNDS = range(1, 6), 20_000


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_input_is_read_soundly_or_refused(name, tmp_path):
    counts = [fuzz(name, ROUNDS, seed, tmp_path) for seed in SEEDS]
    read, refused = (sum(each[verdict] for each in counts) for verdict in ("read", "refused"))
    print(f"\n{name}: {read:,} read, {refused:,} refused")
    assert min(read, refused) > 0
