import numpy as np

from pipeline.mosaic import Mosaic, overview
from pipeline.register.result import Result
from tests.large_result import large_result


def test_a_sample_of_a_long_run_looks_like_all_of_it_and_shows_its_gap(tmp_path, monkeypatch):
    result = Result.open(large_result(tmp_path, length_m=300, defects=0))
    whole = Mosaic(result).overview(100, 60).astype(int)
    monkeypatch.setattr(overview, "_STRETCHED_ROWS", 800)
    sampled = Mosaic(result).overview(100, 60)
    assert 0 < np.abs(sampled - whole).mean() < 3
    assert sampled[5:-5, 34].min() < 20 < sampled[5:-5, 20].min()
