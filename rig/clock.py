"""A device's clock, fitted to the host's."""

from collections import deque

import numpy as np


class ClockFit:
    """Offset and drift from readings that each reached the host some unknown time after they were taken.

    Delays only ever make a reading late, so the fit follows the earliest ones: it is the line under
    all recent readings that lies closest to them.
    """

    def __init__(self, max_drift: float, window_s: float = 30.0) -> None:
        self._max_drift = max_drift
        self._bucket_ns = window_s * 1e9 / 60
        self._earliest: deque[tuple[int, int]] = deque(maxlen=60)  # (device time, host less device)
        self._drift = 0.0
        self._anchor = (0, 0)

    @property
    def ready(self) -> bool:
        return bool(self._earliest)

    def add(self, device_ns: int, received_ns: int) -> None:
        """`device_ns` never wraps or goes back; after a device's reset, start a new fit."""
        reading = (device_ns, received_ns - device_ns)
        if not self._earliest or device_ns // self._bucket_ns != self._earliest[-1][0] // self._bucket_ns:
            self._earliest.append(reading)
        elif self._lateness_ns(reading) < self._lateness_ns(self._earliest[-1]):
            self._earliest[-1] = reading
        else:
            return
        self._refit()

    def host_ns(self, device_ns: int) -> int:
        return device_ns - round(self._lateness_ns((device_ns, 0)))

    def _lateness_ns(self, reading: tuple[int, int]) -> float:
        return reading[1] - self._anchor[1] - self._drift * (reading[0] - self._anchor[0])

    def _refit(self) -> None:
        time, offset = (np.array(self._earliest) - self._earliest[0]).T.astype(float)
        half = len(time) // 2
        if half >= 2:
            # The lower hull's edge across the middle: the least, over later readings, of the steepest way there.
            slopes = (offset[half:, None] - offset[:half]) / (time[half:, None] - time[:half])
            self._drift = float(np.clip(slopes.max(axis=1).min(), -self._max_drift, self._max_drift))
        self._anchor = self._earliest[int(np.argmin(offset - self._drift * time))]
