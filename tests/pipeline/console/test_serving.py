import re

import cv2
import httpx2
import numpy as np

from tests.browser import Served
from tests.command import descendants, refusal, wait_for
from tests.painted import painted_result


def scanned(output):
    """The first QR code, as a camera would see it on the terminal."""
    lines = re.search(r"(^[█▀▄ ]+\n)+", output, re.MULTILINE)[0].splitlines()
    light = np.array([[mark in half for mark in line] for line in lines for half in ("█▀", "█▄")], np.uint8)
    return cv2.QRCodeDetector().detectAndDecode(np.pad(light, 4, constant_values=1).repeat(6, 0).repeat(6, 1) * 255)[0]


def test_on_the_network_the_qr_code_holds_the_link_and_its_token_is_needed(tmp_path):
    with Served(tmp_path / "log", "view", painted_result(tmp_path).folder, "--listen", "0.0.0.0") as view:
        wait_for(lambda: "Ctrl-C" in view.output)
        assert scanned(view.output) == view.link
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{httpx2.URL(view.link).port}", trust_env=False, timeout=60
        ) as own:
            assert own.get("/api/register").status_code == 401
            assert own.get("/", params=httpx2.URL(view.link).params, follow_redirects=True).status_code == 200
            assert own.get("/api/register").json()["rows"] == []
            assert own.get("/api/picture?along=nan&round=0&m_per_px=1&width=9&height=9").status_code == 400


def test_a_start_that_fails_leaves_the_crew_able_to_try_again(tmp_path):
    (tmp_path / "rig.toml").write_text(f'[controller]\nport = "{tmp_path}/absent"\n[[camera]]\n')
    place = ("--config", tmp_path / "rig.toml", "--start", "K1+000", "--direction", "increasing", "--out", tmp_path)
    assert "needs the console" in refusal("run", *place, "--wait", "--no-console")
    with Served(tmp_path / "log", "run", *place, "--wait", "--record-only") as run:
        wait_for(lambda: "Waiting" in run.output)
        assert descendants(run.process.pid) == {}, "no server runs until a page asks"
        with httpx2.Client(base_url=run.link, trust_env=False, timeout=60) as page:
            assert page.post("/api/order", json={"action": "start", "text": "no time"}).json()["refusal"] == ""
            wait_for(lambda: "didn't start" in run.output)
            wait_for(lambda: page.get("/api/status").json()["status"]["phase"] == "waiting")
            assert "didn't start" in page.get("/api/status").json()["status"]["readiness"]["failure"]
            assert page.post("/api/order", json={"action": "close"}).status_code == 200
        assert run.process.wait(30) == 0
    assert not (tmp_path / "run").exists()
