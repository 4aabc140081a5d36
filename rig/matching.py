"""Matches frames to triggers, by trigger counter and by clock, and never by order of arrival.

Each exposure is judged by itself, so a missed trigger, a lost frame or a reconnect can't shift a
later one. The counter decides where the clock allows it; where the clock rules it out, the camera
missed or invented a pulse, and the counter is anchored again.
"""

from collections.abc import Iterator

import msgspec

from rig.events import Exposure, Frame, Loss, Motion, Stray, Trigger, TriggersEnded

NO_FRAME = "no frame arrived"
DISCONNECTED = "camera disconnected"

_MARGIN_NS = 1_000_000  # the camera's delay from pulse to exposure
_REPORT_NS = 100_000_000  # the doubt in a Motion's time, and in that of the next trigger
_TRANSFER_NS = 1_000_000_000  # by then a frame has reached the host
_NEARLY_NS = 50_000_000
_STRIKES = 3  # triggers that pass among exposures that fit none of them before the camera's clock is doubted


class Arrival(msgspec.Struct, frozen=True):
    """An exposure, the caller's `ticket` for its pixels, and the likely cause of any gap before it."""

    exposure: Exposure
    ticket: int
    cause: str = NO_FRAME


class Settled(msgspec.Struct, frozen=True):
    """An outcome, with the ticket of the exposure that it used up, if it did."""

    outcome: Frame | Loss | Stray
    ticket: int | None = None


class _Track(msgspec.Struct):
    """One camera's progress. `offset` is trigger number less counter."""

    waiting: list[Arrival] = []
    next_number: int = 0
    connection: int = 0
    offset: int | None = 0
    offset_sure: bool = True
    doubtful_claim: Trigger | None = None
    clock_proven: bool = False
    misfits_since_ns: int | None = None
    quiet_ns: int | None = None
    quiet_cause: str = NO_FRAME


class Matcher(msgspec.Struct):
    """All of its state is in its fields, so that a successor can carry on from a copy."""

    tracks: list[_Track]
    pending: list[Trigger] = []
    triggers: int = 0
    reported_ns: int | None = None  # every trigger up to this time is known
    ended: bool = False

    @classmethod
    def for_cameras(cls, count: int, first: int = 0) -> Matcher:
        """`first` is the number of the first trigger, at which the cameras' counters are 0."""
        return cls([_Track(next_number=first, offset=first) for _ in range(count)], triggers=first)

    @property
    def settled(self) -> int:
        """The number of triggers for which every camera has a frame or a loss."""
        return self.triggers - len(self.pending)

    def report(self, event: Trigger | Motion | TriggersEnded) -> list[Settled]:
        match event:
            case Trigger() if event.number == self.triggers:
                self.pending.append(event)
                self.triggers += 1
                self._reported(event.time_ns - event.slack_ns)
            case Trigger():
                raise ValueError(f"trigger {event.number} came where {self.triggers} was due")
            case Motion():
                self._reported(event.time_ns - _REPORT_NS)
            case TriggersEnded():
                self.ended = True
        return self._settle(range(len(self.tracks)))

    def arrive(self, camera: int, arrival: Arrival) -> list[Settled]:
        self.tracks[camera].waiting.append(arrival)
        return self._settle([camera])

    def quiet(self, camera: int, time_ns: int, cause: str) -> list[Settled]:
        """The camera had nothing more to deliver at that time."""
        self.tracks[camera].quiet_ns, self.tracks[camera].quiet_cause = time_ns, cause
        return self._settle([camera])

    def _reported(self, time_ns: int) -> None:
        self.reported_ns = time_ns if self.reported_ns is None else max(self.reported_ns, time_ns)

    def _settle(self, cameras: range | list[int]) -> list[Settled]:
        outcomes = [outcome for camera in cameras for outcome in self._advance(camera)]
        del self.pending[: min(track.next_number for track in self.tracks) - self.settled]
        return outcomes

    def _open(self, track: _Track) -> list[Trigger]:
        return self.pending[track.next_number - self.settled :]

    def _advance(self, camera: int) -> Iterator[Settled]:
        track = self.tracks[camera]
        while track.waiting:
            arrival, exposure = track.waiting[0], track.waiting[0].exposure
            if exposure.connection != track.connection:
                track.connection, track.offset = exposure.connection, None
            choice = self._choose(track, exposure)
            if choice is None:
                return
            del track.waiting[0]
            trigger, sure = choice
            if trigger is None:
                yield Settled(Stray(camera, exposure.time_ns), arrival.ticket)
                continue
            for skipped in self._open(track)[: trigger.number - track.next_number]:
                yield Settled(Loss(camera, skipped, arrival.cause))
            track.next_number, track.doubtful_claim = trigger.number + 1, None if sure else trigger
            if exposure.counter is not None:
                track.offset, track.offset_sure = trigger.number - exposure.counter, sure
            yield Settled(_outcome(camera, trigger, exposure, sure), arrival.ticket)
        for trigger in self._open(track):
            if track.quiet_ns is None or track.quiet_ns < trigger.time_ns + trigger.slack_ns + _TRANSFER_NS:
                return
            track.next_number += 1
            yield Settled(Loss(camera, trigger, track.quiet_cause))

    def _choose(self, track: _Track, exposure: Exposure) -> tuple[Trigger | None, bool] | None:
        """The exposure's trigger, if it has one, and whether that is certain; None if it's too soon to say."""
        unclaimed = self._open(track)
        fitting = [trigger for trigger in unclaimed if _fits(trigger, exposure)]
        number = None if exposure.counter is None or track.offset is None else exposure.counter + track.offset
        counted = next((trigger for trigger in unclaimed if trigger.number == number), None)
        if counted in fitting and track.offset_sure:
            track.clock_proven, track.misfits_since_ns = True, None
            return counted, True
        latest_ns = exposure.time_ns + exposure.slack_ns + _MARGIN_NS
        if not self.ended and (self.reported_ns is None or self.reported_ns <= latest_ns):
            return None
        if fitting:
            track.clock_proven, track.misfits_since_ns = True, None
            rival = track.doubtful_claim is not None and _fits(track.doubtful_claim, exposure)
            # Frames are lost less often than they are late, so the earliest is the likeliest.
            return counted if counted in fitting else fitting[0], len(fitting) == 1 and not rival
        return _misfit(track, exposure, unclaimed, number), False


def _misfit(track: _Track, exposure: Exposure, unclaimed: list[Trigger], number: int | None) -> Trigger | None:
    """An exposure that fits no trigger is a glitch on the wire, or a pulse that was never reported.

    A clock that is always wrong looks the same at first, and must not cost the whole run.
    """
    since_ns = track.misfits_since_ns = track.misfits_since_ns or exposure.time_ns
    passed = sum(since_ns - _NEARLY_NS <= each.time_ns <= exposure.time_ns for each in unclaimed)
    if track.clock_proven and passed >= _STRIKES:
        track.clock_proven, number = False, None
    latest_ns = exposure.time_ns + exposure.slack_ns
    recent = [each for each in unclaimed if -_NEARLY_NS <= latest_ns - each.time_ns <= _TRANSFER_NS]
    if recent and not track.clock_proven:
        return min(recent, key=lambda each: (each.number != number, abs(each.time_ns - exposure.time_ns)))
    if number is not None and track.offset is not None and number >= track.next_number:
        track.offset -= 1
    return None


def _fits(trigger: Trigger, exposure: Exposure) -> bool:
    return abs(trigger.time_ns - exposure.time_ns) <= trigger.slack_ns + exposure.slack_ns + _MARGIN_NS


def _outcome(camera: int, trigger: Trigger, exposure: Exposure, sure: bool) -> Frame | Loss:
    if exposure.fault:
        return Loss(camera, trigger, exposure.fault)
    uncertain = exposure.uncertain or not sure
    return Frame(camera, trigger, exposure.width, exposure.height, uncertain, exposure.shift_m)
