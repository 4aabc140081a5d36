"""A job as the page and the terminal see it. All is worked out when they ask, from the tally."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from calibration.errors import InputError
from pipeline.console.alerts import Alerts
from pipeline.console.finds import close_up
from pipeline.console.status import Alert, CameraStatus, Gauges, Order, Outcome, Phase, Status
from pipeline.console.tiles import Tiles
from pipeline.graph.messages import Stop
from pipeline.job import Job
from pipeline.tally import CameraTally
from pipeline.track.survey import Survey
from rig import disk
from rig.speed import SpeedLimit, speed_limits

_HEALTH = {
    "camera_lost": "Disconnected",
    "camera_dead": "No frames",
    "camera_underrun": "Dropping frames",
    "image_dark": "Dark",
    "image_blurred": "Blurred",
    "image_glare": "Glare",
    "image_obscured": "Obscured",
}


class Board:
    """`mark` takes an order to fix a position, or to enter a marker or a note."""

    def __init__(self, job: Job, triggers: int | None, mark: Callable[[Order], None]) -> None:
        self.outcome: Outcome | None = None
        self.closed = threading.Event()
        self._name = uuid4().hex
        self._job = job
        self._triggers = triggers
        self._mark = mark
        self._survey = Survey(job.tally.manifest)
        self._alerts = Alerts(job.tally, self._survey)
        self._tiles = Tiles(job)
        self._lock = threading.Lock()
        self._limit_from = lru_cache(1)(self._limit)

    @property
    def has_started(self) -> bool:
        return self._job.supervisor.started

    def status(self) -> Status:
        plan, tally = self._job.plan, self._job.tally
        with self._lock:
            alerts, remarks = self._alerts.current(), list(self._alerts.remarks)
        names = (camera.name for camera in tally.manifest.config.cameras)
        return Status(
            job=self._name,
            title=title(Path(plan.run)),
            phase=self._phase(),
            live=plan.live,
            result=plan.result if self.has_started else None,
            gauges=self._gauges(),
            cameras=[_camera(name, counts, alerts) for name, counts in zip(names, tally.cameras, strict=True)],
            alerts=alerts,
            finds=[close_up(defect) for defect in tally.finds.newest.values()],
            standing=tally.finds.standing,
            remarks=remarks,
            outcome=self.outcome,
        )

    def tiles(self) -> list[bytes | None]:
        return self._tiles.pictures()

    def obey(self, order: Order) -> None:
        match order.action, self._phase():
            case "acknowledge", _:
                with self._lock:
                    self._alerts.acknowledge(order.numbers)
            case "fix" | "marker" | "note", "running" if self._job.plan.live:
                self._mark(order)
            case "stop", "starting" | "running" | "finishing":
                self._job.supervisor.send(Stop())
            case "abandon", "finishing":
                self._job.supervisor.abandon_analysis("it was left for a replay.")
            case "close", "ended":
                self.closed.set()
            case _, phase:
                raise InputError(f"That can't be done now: the job {'has' if phase == 'ended' else 'is'} {phase}.")

    def _phase(self) -> Phase:
        if self.outcome:
            return "ended"
        return "finishing" if self._job.tally.stopped else "running" if self.has_started else "starting"

    def _gauges(self) -> Gauges:
        plan, tally = self._job.plan, self._job.tally
        manifest, config = tally.manifest, tally.manifest.config
        limit = None if manifest.mm_per_px else self._limit_from(len(tally.rates))
        behind_m = max(tally.recorded - tally.analysed, 0) / len(config.cameras) * config.trigger.pitch_m
        count = tally.count if plan.live else tally.recorded_count  # otherwise the triggers run ahead of the frames
        speed_kmh, is_over = (tally.speed_kmh, tally.stopped) if plan.live else (tally.pace_kmh, bool(self.outcome))
        return Gauges(
            chainage=self._survey.write(manifest.metres(count)),
            direction=manifest.direction,
            travelled_m=count * config.wheel.m_per_count,
            speed_kmh=0.0 if is_over else speed_kmh,
            safe_kmh=limit.kmh if limit else None,
            limited_by=limit.cause if limit else "",
            frames=tally.recorded,
            frames_in_all=self._triggers * len(config.cameras) if self._triggers else None,
            lost=len(tally.losses),
            backlog_m=behind_m if plan.result else None,
            disk_km=self._disk_km() if plan.records else None,
            runtime="+".join(sorted(tally.backends)) if plan.result else None,
            model=Path(plan.analysis.model).name,
            rows=tally.row_count,
        )

    def _limit(self, rates: int) -> SpeedLimit:
        tally = self._job.tally
        return speed_limits(tally.manifest.config, [*self._job.plan.rates, *tally.rates[:rates]])[0]

    def _disk_km(self) -> float | None:
        """A camera that has written nothing yet is counted as if its frames didn't compress."""
        tally, config = self._job.tally, self._job.tally.manifest.config
        sizes = [
            each.size_bytes or its.width * its.height for each, its in zip(tally.cameras, config.cameras, strict=True)
        ]
        try:
            room = disk.room_bytes(Path(self._job.plan.run), config, self._job.plan.earlier_bytes + tally.written_bytes)
        except OSError:  # the disk has gone, which the recorders report
            room = 0
        return disk.kilometres(room, sum(sizes), config)


def title(folder: Path) -> str:
    """DIR/run and DIR/result are known by DIR."""
    folder = folder.resolve()
    return folder.parent.name if folder.name in ("run", "result") else folder.name


def _camera(name: str, counts: CameraTally, alerts: list[Alert]) -> CameraStatus:
    raised = {alert.kind for alert in alerts if alert.active and alert.device == name}
    text = next((text for kind, text in _HEALTH.items() if kind in raised), "")
    figures = (counts.lost, counts.poor)
    if raised & {"camera_lost", "camera_dead"} or counts.losing:
        return CameraStatus(name, "lost", text or "Frame lost", *figures)
    if text:
        return CameraStatus(name, "poor", text, *figures)
    if counts.last_recorded is None:
        return CameraStatus(name, "idle", "Ready", *figures)
    return CameraStatus(name, "good", "OK", *figures)
