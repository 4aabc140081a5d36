"""A host encoder's readings as one unbroken track, in counts of the rig's wheel."""

from rig.config import RigConfig
from rig.sync.encoder import HostEncoder, Reading
from rig.sync.journal import ENCODER, Journal, Kind
from rig.sync.protocol import unwrap
from rig.sync.settings import EncoderSettings
from rig.sync.track import MAX_SPEED_M_S, Fix, Track

# Long enough to ride out one lost answer.
_FRESH_NS = 500_000_000
_UNREACHABLE_NS = 1_500_000_000


class Odometer:
    def __init__(self, config: RigConfig, settings: EncoderSettings, encoder: HostEncoder, journal: Journal) -> None:
        scale = (settings.wheel or config.wheel).m_per_count / config.wheel.m_per_count
        self.name = f"{ENCODER} on {settings.port}"
        self.settings = settings
        self.encoder = encoder
        self.track = Track(config, scale)
        self._scale = -scale if settings.reversed else scale
        self._max_counts_per_ns = MAX_SPEED_M_S / config.wheel.m_per_count / 1e9
        self._journal = journal
        self._value = 0

    @property
    def fresh(self) -> bool:
        return self.track.has_speed and self._age_ns < _FRESH_NS

    def take_readings(self) -> None:
        for reading in self.encoder.take():
            self.track.add(self._follow(reading))
            self._value = reading.value

    def update(self) -> None:
        self.take_readings()
        if self._age_ns > _UNREACHABLE_NS:
            text = f"{self.name}: no answer. Check its cable and power."
            self._journal.alarm(Kind.ENCODER_UNREACHABLE, ENCODER, text)
        else:
            self._journal.clear(Kind.ENCODER_UNREACHABLE, ENCODER)

    @property
    def _age_ns(self) -> int:
        last = self.track.last
        return self._journal.now_ns() - (last.moment.time_ns if last else 0)

    def _follow(self, reading: Reading) -> Fix:
        last, moment = self.track.last, reading.moment
        if last is None:
            return Fix(0, 0, moment)
        # A single-turn encoder can turn more than half way between readings: unwrap by the speed.
        expected = self.track.at(moment)
        steps = round((expected.count - last.count) / self._scale)
        moved = unwrap(reading.value - self._value, steps, self.encoder.modulus) * self._scale
        elapsed_ns = moment.time_ns + moment.slack_ns - last.moment.time_ns + last.moment.slack_ns
        if reading.restarted or abs(moved) > self._max_counts_per_ns * elapsed_ns + abs(self._scale):
            text = f"{self.name}: its count jumped. Check its power, and its `word_order` and `modulus`."
            self._journal.notice(Kind.ENCODER_RESET, ENCODER, text)
            return expected
        doubt = expected.slack - last.slack + abs(last.count + moved - expected.count)
        ambiguous = self.track.has_speed and doubt >= self.encoder.modulus * abs(self._scale)
        return Fix(last.count + moved, last.slack + (doubt if ambiguous else 0), moment)
