"""The commands for the real vehicle, and for the bench that stands in for it."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from pipeline.cli import options, placing, serving


@click.command()
@click.option("--config", type=options.FILE, required=True, metavar="rig.toml", help="The rig.")
@placing.options
@options.out("DIR", "Gets DIR/run and DIR/result.")
@click.option("--length", type=options.Quantity(0.01, 1e6), metavar="M", help="Stop by itself after this far.")
@click.option("--record-only", is_flag=True, help="Leave the analysis for a replay.")
@click.option(
    "--continue",
    "continues",
    is_flag=True,
    help="Go on with the run in DIR, from --start.",
)
@click.option("--wait", is_flag=True, help="Wait for Preflight and Start on the console, and keep it up after Stop.")
@options.analysis
@serving.options
def run(
    config: Path,
    out: Path,
    length: float | None,
    record_only: bool,
    continues: bool,
    wait: bool,
    model: str | None,
    backend: str | None,
    **place: Any,
) -> None:
    """Record and analyse a live run, until Ctrl-C."""
    from pipeline.cli.continuing import Continuation, require_new
    from pipeline.cli.driving import drive
    from pipeline.cli.waiting import wait_for_crew

    rig = options.rig_config(config)
    analysis = None if record_only else options.overridden(rig.analysis, model=model, backend=backend)
    if not continues:
        require_new(out / "run")
    continuation = Continuation(rig, out / "run", place) if continues else None
    go = partial(drive, rig, config, out, length, analysis, continuation)

    def understand(place: dict[str, Any]) -> str:
        return continuation.understand(place) if continuation else placing.echo(placing.manifest(rig, place))

    if wait:
        given = {"config": config, "out": out, "length": length, "model": model, "backend": backend}
        wait_for_crew(understand, place, out, [f"--{key}={value}" for key, value in given.items() if value], go)
    else:
        go(place, "")


@click.command()
@click.option("--producer", type=options.FILE, required=True, metavar="FILE.cti", help="The maker's GenTL producer.")
@click.option(
    "--write", type=click.Path(dir_okay=False, path_type=Path), metavar="rig.toml", help="Also write a starter rig."
)
def cameras(producer: Path, write: Path | None) -> None:
    """List the cameras found: vendor, model and serial number."""
    from calibration.errors import InputError
    from pipeline.errors import JobError
    from rig.cameras.discovery import find_cameras, starter_config

    if write and write.exists():
        raise InputError(f"{write} already exists. Give --write another name.")
    if not (found := find_cameras(producer)):
        raise JobError(f"{producer} finds no cameras. Check their power and cables.")
    for camera in found:
        click.echo("\t".join(filter(None, (camera.vendor, camera.model, camera.serial, camera.problem))))
    if write:
        write.write_text(starter_config(producer, found), encoding="utf-8")
        click.echo(f"Wrote {write}. Put its cameras in order round the ring, then run preflight.", err=True)


@click.command()
@click.option("--config", type=options.FILE, metavar="rig.toml", help="The rig.  [default: ./rig.toml]")
@click.option("--out", type=options.NEW_FOLDER, default=".", metavar="DIR", help="Where the run will go.  [default: .]")
@click.option("--length", type=options.Quantity(0, 1e6), default=100, show_default=True, metavar="M", help="To be run.")
@click.option("--speed", type=options.Quantity(0, 1000), default=1, show_default=True, metavar="KMH", help="Planned.")
@click.option("--override", metavar="REASON", help="Accept poor pictures. The reason is logged.")
@click.option("--save-baseline", is_flag=True, help="Keep these pictures' quality as the standard for later checks.")
@click.option("--json", "as_json", is_flag=True, help="Print each check, and then the verdict, as a line of JSON.")
@options.analysis
def preflight(
    config: Path | None,
    out: Path,
    length: float,
    speed: float,
    override: str | None,
    save_baseline: bool,
    as_json: bool,
    **analysis: str | None,
) -> int:
    """Check the vehicle, and say GO or NO-GO. It fires the flashes."""
    import msgspec

    from pipeline.preflight import verdict as checks

    if config is None and Path("rig.toml").exists():
        config = Path("rig.toml")
    request = checks.Request(out, length / 1000, speed, override and override.strip(), save_baseline)
    rig, written = options.rig_config(config), msgspec.json.encode if as_json else str
    rig = options.overridden(rig, analysis=options.overridden(rig.analysis, **analysis))
    verdict = checks.preflight(rig, config, request, lambda check: click.echo(written(check)))
    if as_json:
        click.echo(written(verdict))
        return 0 if verdict.go else 1
    click.echo(f"\n{verdict.speed_words}")
    if verdict.speeds[1:]:
        click.echo(f"Next: {verdict.speeds[1]}.")
    if save_baseline:
        click.echo("The baseline is saved." if verdict.go else "No baseline is saved until all is well.")
    click.secho(str(verdict), fg="green" if verdict.go else "red", bold=True)
    return 0 if verdict.go else 1


@click.command()
@click.argument("scenarios", metavar="[SCENARIO]...", nargs=-1)
@click.option("--config", type=options.FILE, metavar="rig.toml", help="The rig.  [default: a small one]")
@click.option("--real", multiple=True, metavar="DEVICE", help="controller, encoder, flash or a camera's name.")
@click.option("--frames", type=options.FOLDER, metavar="RUN", help="Serve this run's frames, and not rendered ones.")
@click.option("--model", metavar="M", help="Analyse with this preset or model.  [default: the rig's]")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write JUnit XML.")
@click.option("--out", type=options.NEW_FOLDER, metavar="DIR", help="Keep each scenario's run and output here.")
@click.option("--list", "only_list", is_flag=True, help="List the built-in scenarios.")
def hil(
    scenarios: tuple[str, ...],
    config: Path | None,
    real: tuple[str, ...],
    frames: Path | None,
    model: str | None,
    junit: Path | None,
    out: Path | None,
    only_list: bool,
) -> int:
    """Run bench scenarios against the real drivers.

    A SCENARIO is a built-in name or a TOML file. Devices are emulated, except those named by --real.
    """
    import sys

    from sim.bench import scenario, suite

    if only_list:
        for each in map(scenario.load_scenario, scenario.built_in_names()):
            click.echo(f"{each.name:<22}{each.title}")
        return 0
    chosen = list(map(scenario.load_scenario, scenarios)) or scenario.usual_scenarios()
    setup = suite.Setup((sys.executable, "-P", "-m", "pipeline"), config, frozenset(real), frames, model)
    outcomes = []
    for outcome in suite.run_suite(chosen, setup, out):
        click.echo(str(outcome))
        outcomes.append(outcome)
    if junit:
        suite.write_junit(junit, outcomes)
    failed = sum(bool(outcome.failures) for outcome in outcomes)
    click.echo(f"{len(outcomes) - failed} passed, {failed} failed")
    return 1 if failed else 0


@click.command()
@options.out("DIR", "Gets sync.hex and sync.elf.")
def firmware(out: Path) -> None:
    """Compile the sync controller's firmware. It needs avr-gcc."""
    from rig.firmware.build import build_firmware

    click.echo(build_firmware(out))


COMMANDS = (run, preflight, cameras, hil, firmware)
