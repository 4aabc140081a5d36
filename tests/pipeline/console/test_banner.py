import msgspec
from playwright.sync_api import expect

from pipeline.console.finds import close_up
from pipeline.console.status import Alert, Reply, Status
from tests.browser import TABLET, Served
from tests.large_result import made_up_defect, made_up_manifest
from tests.painted import painted_result

FIND = close_up(made_up_defect(made_up_manifest(), "C1", [(100.5, 0.1), (100.7, 0.3)], width_mm=2.0))

expect.set_options(timeout=60_000)


def test_a_crack_keeps_the_banner_from_later_cracks_but_not_from_a_fault(new_page, tmp_path):
    first, second = (Alert(n, "severe_crack", f"C{n}", f"Crack {n}", "", find=FIND) for n in (1, 2))
    alerts = [first]

    def answer(route):
        status = Status(job="", title="", phase="running", alerts=alerts)
        route.fulfill(body=msgspec.json.encode(Reply(status)))

    with Served(tmp_path / "log", "view", painted_result(tmp_path).folder) as view:
        page = new_page(view.link, TABLET)
        page.route("**/api/status*", answer)
        page.reload()
        expect(page.locator("#alarm-picture[src]")).to_be_visible()
        alerts = [second, first]
        expect(page.locator("#alarm-title")).to_have_text("Severe crack (and 1 more)")
        assert page.inner_text("#alarm-text") == "Crack 1"
        alerts = [Alert(3, "camera_dead", "cam2", "No frames", ""), second, first]
        expect(page.locator("#alarm-text")).to_have_text("No frames")
        alerts = [second, msgspec.structs.replace(first, acknowledged=True)]
        expect(page.locator("#alarm-text")).to_have_text("Crack 2")
