"""The Camera for real hardware: it keeps a connection up, and says when it can't."""

import time
from collections import deque
from contextlib import ExitStack

from rig.cameras.connection import CameraReport, Connection, connected
from rig.cameras.producer import SEARCH_MS
from rig.cameras.settings import CameraSettings
from rig.devices import Pixels
from rig.errors import DeviceError
from rig.events import Alarm, Exposure, RateLimit

CAMERA_LOST = "camera_lost"
CAMERA_UNDERRUN = "camera_underrun"

# Sleeping between looks leaves the GIL free, which waiting inside the producer would not.
POLL_S = 0.003
RETRY_S = 0.25
# A search holds the GIL, so those during a run are short.
RETRY_SEARCH_MS = 200
UNDERRUN_CLEARS_S = 2.0


class GenicamCamera:
    """`report` describes the latest connection, and `underruns` counts frames dropped on all of them."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self.report: CameraReport | None = None
        self.underruns = 0
        self._resources = ExitStack()
        self._connection: Connection | None = None
        self._next_number = 0
        self._is_open = False
        self._alarms: deque[Alarm] = deque()
        self._retry_at_s = 0.0
        self._lost = False
        self._underruns_noticed = 0
        self._underrun_clears_at_s: float | None = None

    def open(self, after: Exposure | None = None) -> None:
        self.close()
        if after is None:
            try:
                self._connect(SEARCH_MS)
            except DeviceError as error:
                raise DeviceError(self._about(str(error))) from error
        else:
            self._next_number = after.connection + 1
            self._reconnect()
        self._is_open = True

    def rate_limits(self) -> list[RateLimit]:
        rate_hz = self.report.max_rate_hz if self.report else None
        return [RateLimit(rate_hz, f"{self.settings.name}'s frame rate")] if rate_hz else []

    def fetch(self, into: Pixels, timeout_s: float) -> Exposure | Alarm | None:
        if not self._is_open:
            raise ValueError(self._about("fetch needs an open camera"))
        if into.ndim != 1 or into.size < self.settings.width * self.settings.height:
            raise ValueError(self._about(f"a frame doesn't fit an array of shape {into.shape}"))
        deadline_s = time.monotonic() + timeout_s
        while True:
            if not self._alarms and (exposure := self._poll(into)):
                return exposure
            if self._alarms:
                return self._alarms.popleft()
            left_s = deadline_s - time.monotonic()
            if left_s <= 0:
                return None
            time.sleep(min(left_s, POLL_S))

    def close(self) -> None:
        self._is_open = False
        self._disconnect()

    def _poll(self, into: Pixels) -> Exposure | None:
        self._watch_underruns()
        if self._connection is None:
            if time.monotonic() >= self._retry_at_s:
                self._reconnect()
            return None
        try:
            return self._connection.take(into)
        except DeviceError as error:
            self._watch_underruns()
            self._disconnect()
            self._alarm(CAMERA_LOST, str(error))
            return None

    def _connect(self, search_ms: int) -> None:
        self._connection = self._resources.enter_context(connected(self.settings, self._next_number, search_ms))
        self.report = self._connection.report
        self._next_number += 1
        self._underruns_noticed = 0

    def _disconnect(self) -> None:
        self._connection = None
        self._resources.close()
        self._retry_at_s = time.monotonic() + RETRY_S

    def _reconnect(self) -> None:
        try:
            self._connect(RETRY_SEARCH_MS)
        except DeviceError as error:
            self._retry_at_s = time.monotonic() + RETRY_S
            if not self._lost:
                self._alarm(CAMERA_LOST, str(error))
        else:
            # Also on taking over from a predecessor, which may have left the alarm standing.
            self._alarm(CAMERA_LOST, "connected again.", active=False)

    def _watch_underruns(self) -> None:
        if self._connection and (new := self._connection.underruns - self._underruns_noticed):
            self._underruns_noticed += new
            self.underruns += new
            if self._underrun_clears_at_s is None:
                self._alarm(CAMERA_UNDERRUN, "drops frames, as its buffers are full. Slow down, or raise `buffers`.")
            self._underrun_clears_at_s = time.monotonic() + UNDERRUN_CLEARS_S
        elif self._underrun_clears_at_s is not None and time.monotonic() >= self._underrun_clears_at_s:
            self._underrun_clears_at_s = None
            self._alarm(CAMERA_UNDERRUN, f"keeps up again, with {self.underruns} frames dropped.", active=False)

    def _alarm(self, kind: str, text: str, active: bool = True) -> None:
        if kind == CAMERA_LOST:
            self._lost = active
        self._alarms.append(Alarm(kind, self.settings.name, self._about(text), time.monotonic_ns(), active))

    def _about(self, text: str) -> str:
        serial = f" (serial {self.settings.serial})" if self.settings.serial else ""
        return f"Camera {self.settings.name}{serial}: {text}"
