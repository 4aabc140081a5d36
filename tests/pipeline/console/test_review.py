import re
import signal

import numpy as np
from playwright.sync_api import expect

from models.datasets import examples
from tests.browser import DESKTOP, Served
from tests.command import rows, tunnelrig, wait_for
from tests.painted import analyse, painted_result

CRACKS = [[(99.9, -1.2), (100.2, -0.5)], [(100.8, 0.4), (101.0, 1.0)], [(101.6, -1.0), (102.1, -0.8)]]
NOTE = '<b>wet</b>, "渗水"'
GREY_IN_THE_MIDDLE = """() => {
  const canvas = document.querySelector("#lining canvas");
  const { data } = canvas.getContext("2d").getImageData(canvas.width / 2 - 2, canvas.height / 2, 5, 1);
  return Math.min(...data);
}"""

expect.set_options(timeout=60_000)


def decisions(folder):
    return [(row["review"], row["kind"], row["gauged_mm"], row["review_note"]) for row in rows(folder / "register.csv")]


def map_middle(page):
    return [float(each) for each in re.findall(r"-?\d+\.\d+", page.get_attribute("#lining", "aria-label"))]


def test_a_review_by_keyboard_reaches_the_register_and_survives_relocation_and_analysis(new_page, tmp_path):
    result = painted_result(tmp_path, lines=CRACKS)
    with Served(tmp_path / "log", "view", result.folder) as view:
        page = new_page(view.link, DESKTOP)
        expect(page.locator("#rows .row")).to_have_count(3)
        chosen = page.locator("#rows [aria-selected=true]")
        expect(chosen).to_contain_text("K0+099.9")
        page.keyboard.press("w")
        page.keyboard.type("wide\n")
        expect(page.locator("#refusal")).to_contain_text("isn't a number")
        page.fill("#answer", "1,4 mm")
        page.keyboard.press("Enter")
        expect(page.locator("#detail-title")).to_contain_text("grade 4")
        expect(page.locator("#question")).to_be_hidden()
        page.keyboard.press("n")
        page.keyboard.insert_text(NOTE)
        page.keyboard.press("Enter")
        expect(page.locator("#facts")).to_contain_text(NOTE)
        expect(page.locator("#question")).to_be_hidden()
        for key in "cxxu3":
            page.keyboard.press(key)
        expect(page.locator("#detail-title")).to_contain_text("Spalling")
        decided = [
            ("confirmed", "crack", "1.4", NOTE),
            ("rejected", "crack", "", ""),
            ("confirmed", "spalling", "", ""),
        ]
        assert decisions(result.folder) == decided

        page.locator("#rows .row").nth(1).click()
        expect(page.locator("#lining")).to_have_attribute("aria-label", re.compile(r"at 100\.(90|89)\d m, 0\.(70|69)"))
        assert wait_for(lambda: page.evaluate(GREY_IN_THE_MIDDLE) in range(1, 70), 20), "the crack's own pixels"
        page.keyboard.press("o")
        expect(page.locator("#lining")).to_have_attribute("aria-label", re.compile(r", -?0\.000 m round"))
        (along_m, round_m, length_m), box = map_middle(page), page.locator("#lining").bounding_box()
        x, y = (np.mean(CRACKS[0], axis=0) - (along_m, round_m)) * box["width"] / length_m
        page.mouse.click(box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y)
        expect(chosen).to_contain_text("K0+099.9")

        analyse(result, [np.add(crack, 0.004) for crack in CRACKS[:2]])
        page.keyboard.press("x")
        expect(page.locator("#toast")).to_contain_text("nothing was saved")
        page.click("#toast")
        page.click("#reload")
        expect(page.locator("#progress")).to_have_text("2 of 2 reviewed · 1 now not found")
        page.click("#export")
        expect(page.locator("#toast")).to_contain_text("of rejected ones")
        page.close()
        view.process.send_signal(signal.SIGINT)
        assert view.process.wait(20) == 0
    tunnelrig("relocate", result.folder, "--start", "K7+000")
    assert decisions(result.folder) == decided[:2]
    assert rows(result.folder / "register.csv")[0]["chainage_start"].startswith("K6+999.9")
    kinds = {thing.kind for each in examples(result.folder / "labels", "train") for thing in each.read_things()[1]}
    assert kinds == {"crack", "lookalike", "spalling"}
