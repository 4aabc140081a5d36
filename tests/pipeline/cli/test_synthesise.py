import os
import signal

import pytest

from tests.command import descendants, is_alive, start, tunnelrig, wait_for


def test_the_sets_are_written_whatever_modules_are_in_the_current_folder(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit")
    tunnelrig("model", "synthesise", "--out", "sets", "--tiles", 21, "--scenes", 20, cwd=tmp_path)
    for name, count in (("synthetic", 21), ("synthetic-scenes", 20)):
        assert len(list(tmp_path.glob(f"sets/{name}/*/images/*.png"))) == count


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_no_painter_outlives_the_command(tmp_path, send, number):
    with start("model", "synthesise", "--out", tmp_path) as process:
        wait_for(lambda: any(tmp_path.rglob("*.png")))
        helpers = descendants(process.pid)
        send(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert len(helpers) > 2
    wait_for(lambda: not any(is_alive(pid) for pid in helpers))
