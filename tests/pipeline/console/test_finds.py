import msgspec
from playwright.sync_api import expect

from pipeline.console.finds import Finds, close_up
from pipeline.console.status import Reply, Status
from pipeline.register.records import Entry, Revised
from tests.browser import TABLET, Served
from tests.large_result import made_up_defect, made_up_manifest
from tests.painted import painted_result

MANIFEST = made_up_manifest()

expect.set_options(timeout=60_000)


def revised(widths_mm, retired=(), whole=False):
    line = [(100.5, 0.1), (100.7, 0.3)]
    entries = [Entry.of(made_up_defect(MANIFEST, name, line, width_mm=mm), True) for name, mm in widths_mm.items()]
    return Revised(entries, list(retired), len(entries), whole)


def test_a_find_stands_until_its_row_goes_even_when_it_is_no_longer_among_the_newest():
    finds, names = Finds(MANIFEST.grades), [f"C{number}" for number in range(30)]
    for name in names:
        finds.revise(revised({name: 0.2}))
    assert "C1" not in finds.newest
    finds.revise(revised({}, retired=["C0", "C29"]))
    assert finds.standing == names[1:-1]
    finds.revise(revised({}, whole=True))
    assert finds.standing == []


def test_the_card_of_a_merged_row_goes_and_the_others_stay(new_page, tmp_path):
    finds = Finds(MANIFEST.grades)
    finds.revise(revised({"C1": 0.1, "C2": 0.2}))

    def answer(route):
        newest = [close_up(defect) for defect in finds.newest.values()]
        status = Status(job="", title="", phase="running", finds=newest, standing=finds.standing)
        route.fulfill(body=msgspec.json.encode(Reply(status)))

    with Served(tmp_path / "log", "view", painted_result(tmp_path).folder) as view:
        page = new_page(view.link, TABLET)
        page.route("**/api/status*", answer)
        page.reload()
        cards = page.locator("#finds li:not(.pending) strong")
        expect(cards).to_have_text(["Crack 0.10 mm", "Crack 0.20 mm"])
        finds.revise(revised({"C3": 0.3}, retired=["C1"]))
        expect(cards).to_have_text(["Crack 0.30 mm", "Crack 0.20 mm"])
