"""The running account of a job, kept from the messages that the supervisor carries."""

import time
from collections import deque

import msgspec

from pipeline.console.finds import Finds, severe_words
from pipeline.graph.messages import Analysing, Message, Published, Recorded, Stop, Stored, Written
from pipeline.notices import Notices
from pipeline.register.records import Revised
from pipeline.register.summary import Summary
from rig.events import Alarm, Flaw, Loss, Motion, RateLimit, Trigger, TriggersEnded
from rig.run.ledger import Setbacks
from rig.run.manifest import Manifest

SEVERE = "severe_crack"


class CameraTally(msgspec.Struct):
    """`last_recorded` and `last_lost` are trigger numbers. `size_bytes` is what its latest frame took on disk."""

    lost: int = 0
    poor: int = 0
    last_recorded: int | None = None
    last_lost: int = -1
    size_bytes: int = 0

    @property
    def losing(self) -> bool:
        return self.last_lost > (-1 if self.last_recorded is None else self.last_recorded)


class Tally:
    """One thread counts. Others may read the plain fields, and add to `notices`, which only grows."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.triggers = 0
        self.recorded = 0
        self.uncertain = 0
        self.analysed = 0
        self.count = 0
        self.speed_kmh = 0.0
        self.losses = Setbacks()
        self.flaws = Setbacks()
        self.pace_kmh = 0.0  # how fast the frames come, which for a replay is all the speed that there is
        self.recorded_count = 0  # the encoder count of the leading camera's frame, as those of a replay drift apart
        self.stopped = False
        self.written_bytes = 0
        self.cameras = [CameraTally() for _ in manifest.config.cameras]
        self.rates: list[RateLimit] = []
        self.row_count = 0
        self.finds = Finds(manifest.grades)
        self.backends: set[str] = set()
        self.failures: list[str] = []
        self.notices = Notices()
        self._leading = -1
        self._paces: deque[tuple[float, int]] = deque(maxlen=24)
        self._motion: deque[Motion] = deque(maxlen=6)
        self._first_s = self._last_s = 0.0

    def see(self, message: Message) -> None:
        match message:
            case Trigger():
                self._trigger(message)
            case Motion():
                self._move(message)
            case Recorded():
                self.recorded += 1
                self.uncertain += message.frame.uncertain
                self.cameras[message.frame.camera].last_recorded = message.frame.trigger.number
                if message.frame.trigger.number > self._leading:
                    self._lead(message.frame.trigger)
            case Written():
                self.written_bytes += message.size_bytes
                self.cameras[message.frame.camera].size_bytes = message.size_bytes
            case Loss():
                self.losses.add(message)
                self.cameras[message.camera].lost += 1
                self.cameras[message.camera].last_lost = message.trigger.number
            case Flaw():
                self.flaws.add(message)
                self.cameras[message.camera].poor += 1
            case RateLimit() if message not in self.rates:
                self.rates.append(message)
            case Stop() | TriggersEnded():
                self.stopped = True
            case Stored():
                self.analysed += 1
                self._last_s = time.monotonic()
            case Revised():
                for row in self.finds.revise(message):
                    self.notices.append(Alarm(SEVERE, row.id, severe_words(row), time.monotonic_ns()))
                self.notices.compress()
                self.row_count = message.rows
            case Published():
                self._last_s = time.monotonic()
            case Analysing():
                self.backends = self.backends | {message.backend}
            case Alarm():
                self.notices.append(message, self.count)
                self.notices.compress()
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
            gaps=self.losses.gaps(self.manifest),
            poorly_imaged=self.flaws.gaps(self.manifest),
            problems=list(self.failures),
        )

    def count_at(self, time_ns: int) -> int:
        """The encoder count at a moment just after the latest report."""
        since_s = min((time_ns - self._motion[-1].time_ns) / 1e9, 1) if self._motion else 0
        return self.count + self.manifest.config.wheel.counts(self.speed_kmh / 3.6 * since_s)

    def _trigger(self, trigger: Trigger) -> None:
        self._first_s = self._first_s or time.monotonic()
        self.triggers = trigger.number + 1
        self.count = self.count if self._motion else trigger.count

    def _lead(self, trigger: Trigger) -> None:
        self._leading, self.recorded_count, now_s = trigger.number, trigger.count, time.monotonic()
        self._paces.append((now_s, trigger.count))
        then_s, count = self._paces[0]
        if now_s - then_s > 0.2:  # the first few come all at once
            self.pace_kmh = (trigger.count - count) * self.manifest.config.wheel.m_per_count / (now_s - then_s) * 3.6

    def _move(self, motion: Motion) -> None:
        self._motion.append(motion)
        self.count, oldest = motion.count, self._motion[0]
        if motion.time_ns > oldest.time_ns:
            metres = (motion.count - oldest.count) * self.manifest.config.wheel.m_per_count
            self.speed_kmh = metres / (motion.time_ns - oldest.time_ns) * 3.6e9
