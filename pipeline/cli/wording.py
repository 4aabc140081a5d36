"""A job's status and its outcome as the terminal says them. The page shows the same records."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.console.alerts import is_fault
from pipeline.console.status import Status
from pipeline.coverage.proof import Coverage
from pipeline.coverage.shares import percent


def status_lines(status: Status) -> list[str]:
    if not (gauges := status.gauges) or status.phase == "starting":
        return ["Starting"]
    speed = f"{gauges.speed_kmh:.1f} km/h" + (f" (safe {gauges.safe_kmh:.1f})" if gauges.safe_kmh else "")
    frames = f"{gauges.frames}{f' of {gauges.frames_in_all}' if gauges.frames_in_all else ''} frames"
    parts = [gauges.chainage, speed, frames + (f", {gauges.lost} lost" if gauges.lost else "")]
    if gauges.backlog_m is not None:
        parts += [
            f"analysis {gauges.backlog_m:.0f} m behind on {gauges.runtime or '(starting)'}",
            f"rows: {gauges.rows}",
        ]
    if gauges.disk_km is not None:
        parts.append(f"disk {gauges.disk_km:.1f} km")
    unwell = [f"{each.name} {each.text.lower()}" for each in status.cameras if each.health in ("poor", "lost")]
    health = [f"cameras: {len(status.cameras) - len(unwell)} of {len(status.cameras)} OK", *unwell]
    if faults := [f"{alert.kind.replace('_', ' ')} ({alert.device})" for alert in status.alerts if is_fault(alert)]:
        health.append(f"alarms: {', '.join(faults)}")
    return [" | ".join(parts), " | ".join(health)]


def coverage_lines(proof: Coverage) -> Iterator[str]:
    """Every stretch is listed: one left out would cost another night."""
    if proof.area_m2:
        good, poor, missed = map(percent, (proof.good_share, proof.poor_share, proof.missed_share))
        yield f"Coverage: {good} imaged well, {poor} poorly, {missed} missed."
    yield from proof.remarks
    for rerun in proof.reruns:
        yield f"Run again: {rerun.chainage_start} to {rerun.chainage_end}: {'; '.join(rerun.reasons)}"
    if not proof.reruns and proof.area_m2:
        yield "Nothing to run again."


def damage_warning(run: Path, damage: str) -> str:
    return (
        f"Warning: {run} is damaged ({damage}). Every whole frame was analysed.\n"
        f"`tunnelrig verify {run}` lists the damage. Copy the run again if there is another copy."
    )
