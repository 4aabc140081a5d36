"""Calls the `tunnelrig` command as a user does."""

import csv
import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from pipeline.cli import main

COMMAND = Path(sys.executable).with_name("tunnelrig")

SMALL_RIG = """
[all_cameras]
width = 1024
height = 544

[recording]
segment_frames = 6
"""


def tunnelrig(*arguments, status=0, **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "Unexpected" not in done.stderr
    return done


def here(*arguments):
    """In this process, which spares importing everything again."""
    done = CliRunner().invoke(main.tunnelrig, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def refusal(*arguments, status=2):
    """The error message of a command that must fail."""
    return _error(tunnelrig(*arguments, status=status).stderr)


def refusal_here(*arguments):
    """As `refusal`, for a command that would spend seconds on importing what this process already has."""
    with (
        mock.patch.object(sys, "argv", ["tunnelrig", *map(str, arguments)]),
        mock.patch.dict(os.environ),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()) as said,
        pytest.raises(SystemExit) as ended,
    ):
        main.main()
    assert ended.value.code == 2, said.getvalue()
    return _error(said.getvalue())


def _error(stderr):
    lines = stderr.splitlines()
    errors = [index for index, line in enumerate(lines) if line.startswith("Error: ")]
    assert len(lines[errors[0] :]) <= 2
    return lines[errors[0]]


def start(*arguments, **options):
    """In a process group of its own, as at a terminal."""
    return subprocess.Popen(
        [COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def descendants(pid):
    """The title of each process below `pid`, by its ID."""
    found = {}
    try:
        children = [int(c) for path in Path(f"/proc/{pid}/task").glob("*/children") for c in path.read_text().split()]
        for child in children:
            found |= {child: Path(f"/proc/{child}/cmdline").read_text().strip("\0 ")} | descendants(child)
    except FileNotFoundError, ProcessLookupError:
        pass
    return found


def is_alive(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except FileNotFoundError, ProcessLookupError:
        return False


def worker(process, title):
    return wait_for(lambda: next((p for p, t in descendants(process.pid).items() if t == f"tunnelrig {title}"), None))


def wait_for(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(result):
    return json.loads((result / "summary.json").read_text())
