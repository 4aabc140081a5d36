"""The running account of a job, kept from the messages that the supervisor carries."""

import time
from collections import deque

from pipeline.graph.messages import Analysing, Message, Published, Recorded, Stored
from pipeline.register.records import Revised
from pipeline.register.result import Summary
from rig.events import Alarm, Flaw, Loss, Motion, Trigger
from rig.run.account import gaps
from rig.run.manifest import Manifest


class Tally:
    """One thread counts. Others may read the plain fields, and take from `notices`."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.triggers = 0
        self.recorded = 0
        self.uncertain = 0
        self.analysed = 0
        self.count = 0
        self.speed_kmh = 0.0
        self.losses: list[Loss] = []
        self.flaws: list[Flaw] = []
        self.rows: set[str] = set()
        self.backends: set[str] = set()
        self.failures: list[str] = []
        self.notices: deque[Alarm] = deque(maxlen=1000)
        self._motion: deque[Motion] = deque(maxlen=6)
        self._first_s = self._last_s = 0.0

    def see(self, message: Message) -> None:
        match message:
            case Trigger():
                self._first_s = self._first_s or time.monotonic()
                self.triggers = message.number + 1
                self.count = self.count if self._motion else message.count
            case Motion():
                self._move(message)
            case Recorded():
                self.recorded += 1
                self.uncertain += message.frame.uncertain
            case Loss():
                self.losses.append(message)
            case Flaw():
                self.flaws.append(message)
            case Stored():
                self.analysed += 1
                self._last_s = time.monotonic()
            case Revised():
                kept = set() if message.whole else self.rows.difference(message.retired)
                self.rows = kept.union(defect.row.id for defect in message.defects)
            case Published():
                self._last_s = time.monotonic()
            case Analysing():
                self.backends = self.backends | {message.backend}
            case Alarm():
                self.notices.append(message)
                if message.kind in ("failed", "disk_full") and message.text not in self.failures:
                    self.failures.append(message.text)

    @property
    def expected(self) -> int:
        return self.triggers * len(self.manifest.config.cameras)

    @property
    def frames_per_s(self) -> float:
        """From the first trigger to the last result stored."""
        return self.analysed / (self._last_s - self._first_s) if self.analysed else 0.0

    def summary(self, model: str) -> Summary:
        return Summary(
            frames_expected=self.expected,
            frames_recorded=self.recorded,
            frames_lost=self.expected - self.recorded,
            frames_uncertain=self.uncertain,
            frames_analysed=self.analysed,
            frames_per_s=round(self.frames_per_s, 1),
            backend="+".join(sorted(self.backends)),
            model=model,
            gaps=gaps(self.losses, self.manifest),
            poorly_imaged=gaps(self.flaws, self.manifest),
            problems=list(self.failures),
        )

    def count_at(self, time_ns: int) -> int:
        """The encoder count at a moment just after the latest report."""
        since_s = min((time_ns - self._motion[-1].time_ns) / 1e9, 1) if self._motion else 0
        return self.count + self.manifest.config.wheel.counts(self.speed_kmh / 3.6 * since_s)

    def _move(self, motion: Motion) -> None:
        self._motion.append(motion)
        self.count, oldest = motion.count, self._motion[0]
        if motion.time_ns > oldest.time_ns:
            metres = (motion.count - oldest.count) * self.manifest.config.wheel.m_per_count
            self.speed_kmh = metres / (motion.time_ns - oldest.time_ns) * 3.6e9
