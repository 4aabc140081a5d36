"""The commands that open a result in the console, and export what was decided there."""

from pathlib import Path

import click

from pipeline.cli import options, serving


@click.command()
@click.argument("result", type=options.FOLDER)
@options.moved_run
@serving.where
def view(result: Path, run: Path | None) -> None:
    """Show a result's map and register for review, until Ctrl-C."""
    import signal
    from contextlib import suppress
    from uuid import uuid4

    import msgspec

    from pipeline.console.board import title
    from pipeline.console.server import Server
    from pipeline.console.status import Reply, Status
    from pipeline.machine import cores
    from pipeline.register.result import Result

    Result.open(result, run).close()
    status = Status(job=uuid4().hex, title=title(result), phase="viewing", result=str(result))
    reply = msgspec.json.encode(Reply(status))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        address = serving.announce()
        server = Server(lambda _: reply, address.token, cores())
        server.prepare(result)
        click.echo("Each decision is saved as it is made. Press Ctrl-C to end.", err=True)
        server.run(address.socket)


@click.command()
@click.argument("result", type=options.FOLDER)
@options.out("DIR", "The new set.")
@options.moved_run
def labels(result: Path, out: Path, run: Path | None) -> None:
    """Export review decisions as training data.

    It writes a LabelMe set for `model train`. Rejections become hard negatives.
    """
    from contextlib import closing

    from pipeline.cli.progress import counting
    from pipeline.register.result import Result
    from pipeline.review.decisions import Review
    from pipeline.review.labelling import export_labels, marked_frames

    with (
        closing(Result.open(result, run)) as opened,
        counting("Cropped", len(marked_frames(Review(opened))), "frames") as advance,
    ):
        exported = export_labels(opened, out, advance)
    click.echo(f"{exported} are in {out}.")


COMMANDS = (view, labels)
