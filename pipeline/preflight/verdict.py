"""Runs every check, decides, and keeps a log of that beside rig.toml."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from pipeline.preflight import host
from pipeline.preflight.checks import Check
from pipeline.preflight.shooting import Shoot
from rig import picture
from rig.config import RigConfig
from rig.events import RateLimit
from rig.speed import SpeedLimit, speed_limits


class Request(msgspec.Struct, frozen=True):
    """What the crew means to do. `override` is their reason for accepting a poor picture."""

    out: Path
    length_km: float
    speed_kmh: float
    override: str | None
    save_baseline: bool


class Verdict(msgspec.Struct, frozen=True, tag="verdict"):
    time: datetime
    go: bool
    override: str | None
    checks: list[Check]
    speeds: list[SpeedLimit]
    recording_rates: list[RateLimit]

    @property
    def speed_words(self) -> str:
        return f"Highest safe speed: {self.speeds[0]}."

    def __str__(self) -> str:
        failed = dict.fromkeys(check.device for check in self.checks if check.status == "NO-GO")
        return "GO" if self.go else f"NO-GO: {', '.join(failed)}"


def preflight(config: RigConfig, path: Path | None, request: Request, on_check: Callable[[Check], None]) -> Verdict:
    baseline = picture.read_baseline(path) if path and not request.save_baseline else {}
    shoot = Shoot(config, baseline)
    speeds: list[SpeedLimit] = []
    recording_rates: list[RateLimit] = []

    def all_checks() -> Iterator[Check]:
        yield from host.check_clock()
        yield from host.check_overlaps(config)
        yield from shoot.checks()
        frames = list(shoot.lit.values())
        recording, rates = host.check_recording(config, frames, request.out, request.length_km)
        recording_rates.extend(rates)
        yield recording
        yield host.check_analysis(config, frames[0] if frames else None)
        speeds.extend(speed_limits(config, shoot.rates + rates))
        if speeds[0].kmh < request.speed_kmh:
            yield Check("speed", "NO-GO", f"{request.speed_kmh:g} km/h is above {speeds[0]}. Go slower, or mend that.")

    checks = []
    for check in all_checks():
        overridden = check.may_override and request.override
        checks.append(msgspec.structs.replace(check, status="OVERRIDDEN") if overridden else check)
        on_check(checks[-1])
    verdict = Verdict(
        datetime.now(UTC),
        all(each.status != "NO-GO" for each in checks),
        request.override,
        checks,
        speeds,
        recording_rates,
    )
    if path:
        with log_path(path).open("ab") as log:
            log.write(msgspec.json.encode(verdict) + b"\n")
        if request.save_baseline and verdict.go:
            picture.write_baseline(path, {camera.serial: picture.measure(lit) for camera, lit in shoot.lit.items()})
    return verdict


def measured_rates(config: Path) -> list[RateLimit]:
    """How fast the last preflight found that frames can be recorded, unless rig.toml has changed since."""
    log = log_path(config)
    try:
        if log.stat().st_mtime >= config.stat().st_mtime:
            return msgspec.json.decode(log.read_bytes().splitlines()[-1], type=Verdict).recording_rates
    except OSError, IndexError, msgspec.DecodeError:
        pass  # A run needs no preflight: it also watches how far recording lags.
    return []


def log_path(config: Path) -> Path:
    return config.with_suffix(".preflight.jsonl")
