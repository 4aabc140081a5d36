"""The command that analyses many runs on a cluster."""

import importlib.util
import signal
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeline.cli import options

if TYPE_CHECKING:
    from pipeline.reprocessing.batch import Batch, Ended

_EXTRA = ("distributed", "cryptography")


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@options.out("DIR", "Each run's result goes into DIR/<run's name>.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler.  [default: a cluster on this machine]")
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="On this machine.  [default: one a core]")
@options.analysis
def reprocess(
    runs: tuple[Path, ...],
    out: Path,
    scheduler: str | None,
    workers: int | None,
    model: str | None,
    backend: str | None,
) -> int:
    """Analyse many runs on a Dask cluster.

    Each gets the result that replay gives, and an earlier result keeps its corrections and reviews. After an
    interruption, the same command resumes.
    """
    from calibration.errors import InputError
    from pipeline.errors import JobError, is_bad_input

    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise InputError("reprocess needs Dask. Install tunnelrig with its cluster extra.")
    if scheduler is not None:
        _check_address(scheduler, workers)

    from pipeline.cli.progress import showing
    from pipeline.method import Method
    from pipeline.reprocessing.batch import Batch
    from pipeline.reprocessing.cluster import Cluster
    from pipeline.reprocessing.naming import result_folders
    from rig.config import AnalysisSettings

    method = Method.of(options.overridden(AnalysisSettings(), model=model, backend=backend))
    folders, said = result_folders(runs, out), 0
    cluster = Cluster(scheduler, workers or _local_workers(method.backend))
    batch = Batch(folders, method, cluster)

    def notices() -> Iterator[str]:
        nonlocal said
        for text in batch.warnings[said:]:
            said += 1
            yield text

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(cluster), closing(batch), showing(lambda: _status(batch, len(folders), cluster.threads), notices):
            failures = [failure for ended in batch.run() if (failure := _report(ended))]
    except KeyboardInterrupt:
        raise JobError("Interrupted. Give the same command to resume.") from None
    finally:
        signal.signal(signal.SIGTERM, before)
    click.echo(f"{len(folders) - len(failures)} of {len(folders)} runs are done, in {out}.")
    return 0 if not failures else 2 if all(map(is_bad_input, failures)) else 1


def _check_address(scheduler: str, workers: int | None) -> None:
    """Given an empty one, Dask would start a cluster of its own."""
    from distributed.comm.addressing import parse_address, parse_host_port

    if workers:
        raise click.UsageError("Give --scheduler or --workers, not both.", click.get_current_context())
    try:
        scheme, place = parse_address(scheduler)
        host, port = parse_host_port(place)
    except ValueError:
        scheme, host, port = "", "", 0
    if not (scheme in ("tcp", "tls") and host and 0 < port < 65536):
        text = f"{scheduler!r} is not an address such as tcp://HOST:8786."
        raise click.BadParameter(text, click.get_current_context(), param_hint="--scheduler")


def _local_workers(backend: str) -> int:
    from models.runtimes.gpu.extra import tries_gpu
    from pipeline.graph.table import GRAPH
    from pipeline.machine import cores

    on_gpu = [node.gpu_workers for node in GRAPH if node.gpu_workers and tries_gpu(backend)]
    return min([cores(), *on_gpu])


def _status(batch: Batch, runs: int, threads: int | None) -> str:
    parts = [f"{batch.ended} of {runs} runs"]
    for rework in batch.open[:3]:
        merging = ", merging" if rework.frames_done == rework.frames else ""
        parts.append(f"{rework.folder.name}: {rework.frames_done} of {rework.frames} frames{merging}")
    if threads is not None:
        parts.append(f"worker threads: {threads}" if threads else "waiting for a worker to join")
    return " | ".join(parts)


def _report(ended: Ended) -> Exception | None:
    """Says how a run went, and gives its failure."""
    from pipeline.cli.wording import damage_warning
    from pipeline.errors import JobError, describe

    outcome, run = ended.outcome, ended.run
    if isinstance(outcome, Exception):
        click.echo(f"Error: {run}: {describe(outcome)}", err=True)
        return outcome.with_traceback(None)  # which would keep the whole run's index in memory
    summary = outcome.summary
    earlier = f" ({outcome.reused} of them earlier)" if outcome.reused else ""
    click.echo(
        f"{run}: {summary.frames_analysed} of {summary.frames_expected} frames analysed{earlier}. "
        f"Rows in {ended.folder / 'register.csv'}: {outcome.rows}"
    )
    if outcome.damage:
        click.echo(damage_warning(run, outcome.damage), err=True)
    for problem in summary.problems:
        click.echo(f"Error: {run}: {problem}", err=True)
    return JobError(summary.problems[0]) if summary.problems else None


COMMANDS = (reprocess,)
