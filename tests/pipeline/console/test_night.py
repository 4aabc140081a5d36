import os
import shutil
import signal
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from rig.events import Marker
from rig.run.reader import Run
from sim.bench.scenario import Scenario
from sim.bench.wiring import Bench, Setup
from tests.browser import TABLET, Served
from tests.command import summary, worker

NOTE = "<img src=x onerror=alert(1)> 渗水"
COUNT_TONES = """() => {
  const start = OscillatorNode.prototype.start;
  window.tones = 0;
  OscillatorNode.prototype.start = function (at) {
    window.tones++;
    start.call(this, at);
  };
}"""

expect.set_options(timeout=60_000)


@pytest.mark.skipif(not shutil.which("cc"), reason="the bench's cameras need a C compiler")
def test_a_night_from_preflight_to_the_stretches_to_run_again(new_page, tmp_path):
    with ExitStack() as stack:
        rig = {"all_cameras": {"width": 256, "height": 136}, "camera": [{}] * 3}
        bench = Bench(Scenario("A night", speed=((0, 4),), rig=rig), Setup(()), tmp_path, stack)
        arguments = ("--config", bench.config_path, "--start", "K1+000", "--direction", "increasing", "--wait")
        night = stack.enter_context(Served(tmp_path / "log", "run", *arguments, "--out", tmp_path / "night"))
        page = new_page(night.link, TABLET)
        page.evaluate(COUNT_TONES)

        page.tap("#change-start")
        page.fill("#answer", "K2+500")
        page.tap("#accept")
        expect(page.locator("#understood")).to_contain_text("100 m on is K2+600")
        page.tap("#start")
        page.tap("#accept")
        expect(page.locator("#refusal")).to_contain_text("Preflight hasn't said GO")
        page.tap("#cancel")
        page.tap("#preflight")
        expect(page.locator("#verdict")).to_have_text("GO")
        expect(page.locator("#checks")).to_contain_text("Flash seen")
        page.screenshot(path=tmp_path / "preflight.png")
        assert not (tmp_path / "night").exists()

        bench.set_off_at_next_pulse = True
        page.tap("#start")
        expect(page.locator("#cameras li.good img[src]")).to_have_count(3)
        expect(page.locator("#speed .figure")).to_have_text("4.0 km/h")
        expect(page.locator("#speed small")).to_contain_text("Safe to")
        expect(page.locator("#runtime .figure")).to_have_text("CPU")
        expect(page.locator("#disk .figure")).to_contain_text(" km")

        bench.cameras.unplug(1)
        expect(page.locator("#alarm-title")).to_contain_text("Camera dead: cam2")
        expect(page.locator("#cameras li.bad")).to_contain_text("cam2")
        assert page.evaluate("window.tones") > 0
        page.screenshot(path=tmp_path / "fault.png")
        page.tap("#acknowledge")
        expect(page.locator("#alarm-title:visible", has_text="cam2")).to_have_count(0)

        os.kill(worker(night.process, "console"), signal.SIGKILL)
        page.tap("#marker")  # the order waits for the server's successor
        page.locator("#question[open], #toast:visible").wait_for()
        expect(page.locator("#phase")).to_have_text("Recording")
        expect(page.locator("#alerts")).to_contain_text("Camera lost: cam2")
        expect(page.locator("#alarm-title:visible", has_text="cam2")).to_have_count(0)
        bench.cameras.replug(1)
        if not page.is_visible("#question"):
            page.tap("#toast")
            page.tap("#marker")
        for key in "510":
            page.tap(f"#keypad button:text-is('{key}')")
        page.tap("#accept")
        expect(page.locator("#remark")).to_contain_text("Marker K2+510")
        for note in (NOTE, "stop"):
            page.tap("#note")
            page.fill("#answer", note)
            page.tap("#accept")
            expect(page.locator("#remark")).to_contain_text(note)
        expect(page.locator("#cameras li.good")).to_have_count(3)
        expect(page.locator("#phase")).to_have_text("Recording")

        page.tap("#stop")
        page.tap("#accept")
        expect(page.locator("#coverage-title")).to_have_text("Run 1 stretch again")
        expect(page.locator("#reruns")).to_contain_text("cam2 missed: camera disconnected")
        expect(page.locator("#coverage-strip canvas[data-drawn]")).to_be_visible()
        stretch = page.inner_text("#reruns strong")
        page.screenshot(path=tmp_path / "coverage.png")
        page.tap("#leave")
        page.tap("#accept")
        assert night.process.wait(30) == 0
        page.close()

    assert f"Run again: {stretch}: " in night.output
    assert "cameras: 2 of 3 OK | cam2 disconnected" in night.output
    assert {gap["camera"] for gap in summary(tmp_path / "night" / "result")["gaps"]} == {"cam2"}
    said = [event.text for event in Run(tmp_path / "night" / "run").events if isinstance(event, Marker) and event.text]
    assert said == ["K2+510", NOTE, '"stop"']
