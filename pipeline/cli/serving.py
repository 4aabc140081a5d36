"""The console's options, which `run`, `replay`, `demo` and `view` share, and its life within a command."""

import signal
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from pipeline.cli.options import Command

if TYPE_CHECKING:
    from pipeline.console.address import Address
    from pipeline.console.status import Subject

USUAL_PORT = 8642

_KEY = "tunnelrig.console"


def where(command: Command) -> Command:
    """The values are kept in Click's context, so the commands don't take them."""
    text = "The console's port. If it is taken, a free one is used."
    command = _option(command, "--port", text, type=click.IntRange(0, 65535), default=USUAL_PORT, metavar="N")
    text = "0.0.0.0 opens the console to the vehicle's network, with a token."
    return _option(command, "--listen", text, default="127.0.0.1", metavar="ADDRESS")


def options(command: Command) -> Command:
    command = _option(command, "--no-console", "Serve no console.", is_flag=True)
    return where(_option(command, "--stay", "Keep the console up after the job, until it is closed.", is_flag=True))


def settings() -> dict[str, Any]:
    """Empty for a command that has no console."""
    context = click.get_current_context(silent=True)
    found: dict[str, Any] = context.meta.setdefault(_KEY, {}) if context else {}
    return found


def announce() -> Address:
    """Opens the port, once, and prints its links."""
    from pipeline.console.address import Address

    if "address" not in (chosen := settings()):
        chosen["address"] = opened = Address(chosen["listen"], chosen["port"])
        for link in opened.links():
            click.echo(f"Console: {link}", err=True)
            if opened.token:
                click.echo(_qr_code(link), err=True)
    address: Address = chosen["address"]
    return address


def show(subject: Subject) -> None:
    """The console shows this from now on, until the command ends."""
    from pipeline.console.host import Host

    if (chosen := settings()).get("no_console", True):
        return
    if "host" not in chosen:
        chosen["host"] = Host(announce(), subject)
        click.get_current_context().call_on_close(chosen["host"].close)
    chosen["host"].subject = subject


def stays() -> bool:
    return "host" in settings() and bool(settings()["stay"])


def stay_until(closed: threading.Event) -> None:
    """When the command has said all else."""

    def wait() -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt, OSError):
            click.echo("The console stays up. Close it there, or press Ctrl-C.", err=True)
            closed.wait()

    click.get_current_context().call_on_close(wait)


def _option(command: Command, name: str, text: str, **attributes: Any) -> Command:
    def keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
        context.meta.setdefault(_KEY, {})[parameter.name] = value

    return click.option(name, help=text, expose_value=False, callback=keep, show_default=True, **attributes)(command)


def _qr_code(link: str) -> str:
    import io

    import segno

    # Half blocks need UTF-8, and draw it light on dark, so the colours are set whatever the terminal's are.
    compact = sys.stderr.encoding.lower() == "utf-8"
    segno.make(link, micro=False).terminal(drawn := io.StringIO(), border=2, compact=compact)
    return "\n".join(click.style(line, "bright_white", "black") for line in drawn.getvalue().splitlines())
