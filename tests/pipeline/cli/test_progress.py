from types import SimpleNamespace

from pipeline.cli import progress


def test_the_time_left_takes_no_account_of_getting_ready(monkeypatch):
    clock = SimpleNamespace(monotonic=iter([500, 502]).__next__)
    monkeypatch.setattr(progress, "time", clock)
    forecast = progress.Forecast(10, 100)
    assert [forecast.left(done) for done in (10, 11, 11, 15)] == ["", "", "", ", 42 s left"]
