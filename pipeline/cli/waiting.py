"""`run --wait`: the console comes first, and the crew starts the run from it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from pipeline.cli import serving
from pipeline.console.gate import Gate
from pipeline.errors import JobError, StoppedError, describe, is_bad_input


def wait_for_crew(
    understand: Callable[[dict[str, Any]], str],
    place: dict[str, Any],
    out: Path,
    preflight: Sequence[str],
    drive: Callable[[dict[str, Any], str], None],
) -> None:
    """`drive` makes the run, from a place and with a first note. If that can't start, the crew may try again."""
    if serving.settings()["no_console"]:
        raise click.UsageError("--wait needs the console. Leave out --no-console.", click.get_current_context())

    def in_words(start: str, direction: str) -> str:
        return understand(place | {"start": start, "direction": direction})

    gate, failure = Gate(out, place["start"], place["direction"], in_words, preflight), ""
    serving.settings()["stay"] = True
    while True:
        serving.show(gate)
        click.echo(f"{gate.readiness.understood}\nWaiting for Preflight and Start on the console.")
        if (order := gate.wait(click.echo, failure)).action == "close":
            click.echo("Closed from the console. Nothing was recorded.")
            return
        ready = gate.readiness
        note = "" if ready.go else f"Started without a GO: {order.text.strip()}"
        try:
            drive(place | {"start": ready.start, "direction": ready.direction}, note)
            return
        except StoppedError:
            raise
        except Exception as error:
            board = serving.settings().get("board")
            if (board and board.has_started) or not (is_bad_input(error) or isinstance(error, JobError)):
                raise
            click.echo(failure := f"The run didn't start. {describe(error)}", err=True)
