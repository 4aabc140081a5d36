"""Follows the controller through a run: keeps it alive, gathers its reports, restores it after a reset."""

import secrets

from msgspec.structs import replace

from rig.config import RigConfig
from rig.events import Trigger
from rig.sync.bridge import Bridge, Witness
from rig.sync.channel import Channel, Heard, Sent
from rig.sync.journal import CONTROLLER, Journal, Kind
from rig.sync.ledger import Ledger
from rig.sync.protocol import WRAP, Configure, Drive, Mode, Report, Resend, Shoot, Status, unwrap
from rig.sync.session import Session
from rig.sync.timebase import Moment
from rig.sync.track import Fix

_HEARTBEAT_NS = 100_000_000
_REPORTS_PER_ASK = 255
_MAX_ASKS = 20


class Follower:
    """`found` collects triggers in order, and the fixes between them, for the caller to empty.

    The controller holds the run's own numbers and counts, so a successor needs only `after`.
    """

    def __init__(
        self,
        config: RigConfig,
        channel: Channel,
        journal: Journal,
        setup: Configure,
        mode: Mode,
        after: Trigger | None,
        witness: Witness | None,
    ) -> None:
        self.found: list[Trigger | Fix] = []
        self.heartbeat_ns = journal.now_ns()
        self._obeyed = False
        self._channel, self._journal, self._setup, self._mode = channel, journal, setup, mode
        self._ledger = Ledger(config, after or Trigger(-1, 0, journal.now_ns()))
        self._bridge = Bridge(config, witness)
        self._session = Session(0, self._ledger.last.count, journal)
        self._inheriting = self._configured = after is not None
        self._stopping = False
        self._first_fresh_command = channel.commands
        self._shot: Shoot | None = None
        self._asks = 0
        if after:
            self._bridge.counted(Fix.of(after))

    @property
    def in_step(self) -> bool:
        """Whether the controller does as it was last told, and every trigger so far has been found."""
        return self._obeyed and not self._ledger.missing

    def tick(self) -> None:
        if self._journal.now_ns() >= self.heartbeat_ns:
            self.heartbeat_ns = self._journal.now_ns() + _HEARTBEAT_NS
            # No pulse until the clock is known, or its report couldn't be placed in time.
            self._channel.send(Drive(self._session.token, self._mode if self._session.confirmed else Mode.IDLE))
            self._send_shot()

    def shoot(self, flash: bool) -> None:
        """Asks for the next pulse, again and again until it is known to have gone."""
        self._shot = Shoot(0, self._ledger.pulses % WRAP, flash)
        self._send_shot()

    def stop(self) -> None:
        self._mode, self._stopping, self._shot, self._obeyed = Mode.IDLE, True, None, False
        self._first_fresh_command = self._channel.commands
        self._beat_now()

    def give_up(self) -> None:
        self._write_off_all(self._bridge.estimate(Moment(self._journal.now_ns())))
        self._tell_pulses_unknown()

    def hear(self, heard: Heard) -> None:
        message, asked = heard.message, heard.answers
        if isinstance(message, Report):
            if message.session == self._session.token and self._session.confirmed:
                self._hear_report(message, heard.time_ns)
        elif isinstance(message, Status) and asked and asked.index >= self._first_fresh_command:
            pulses = unwrap(message.pulses, self._ledger.pulses)
            if self._inheriting and pulses >= self._ledger.pulses:
                self._session.token = message.session
            self._inheriting = False
            ours = message.session == self._session.token != 0
            if ours:
                self._ledger.expect(pulses)
            if ours and message.mode != Mode.BOOTED:
                self._hear_status(message, asked, heard.time_ns)
            else:
                self._restore(message, Moment.between(asked.time_ns, heard.time_ns), ours)

    def _hear_report(self, report: Report, received_ns: int) -> None:
        complete = not self._ledger.missing
        self._give_out(self._ledger.add(self._session.trigger(report, self._ledger.pulses, received_ns)))
        if complete and self._ledger.missing:
            self._ask_again()

    def _hear_status(self, status: Status, asked: Sent, received_ns: int) -> None:
        first = not self._session.confirmed
        fix = self._session.fix(status, asked.time_ns, received_ns)
        self._configured = True
        if first:
            self._beat_now()
        if not self._awaits_zero:
            self._bridge.counted(fix)
            if not self._ledger.missing:  # a Motion vouches that every earlier trigger has been told
                self.found.append(fix)
        self._chase(status, fix)
        self._obeyed = status.mode == self._mode

    def _restore(self, status: Status, moment: Moment, remembers: bool) -> None:
        """The controller is new to this run, or has reset. If it kept its power, it `remembers` its pulses."""
        self._obeyed = False
        if self._configured:
            self._configured = False
            text = f"{self._channel.name} has reset. A stretch may be missing. Check its power."
            self._journal.notice(Kind.CONTROLLER_RESET, CONTROLLER, text)
            if not remembers:
                self._tell_pulses_unknown()
        fix = self._bridge.rebooted(status.edges, moment)
        if not self._bridge.ready:
            return
        if remembers and self._session.confirmed and self._ledger.missing:
            self._chase(status, fix)
            return
        self._write_off_all(fix)
        if self._stopping:
            self._obeyed = True
        else:
            self._configure(status.edges, fix.as_trigger(self._ledger.pulses))

    def _configure(self, edges: int, present: Trigger) -> None:
        count = present.count
        self._session = Session(1 + secrets.randbelow(WRAP - 1), count, self._journal)
        self._first_fresh_command = self._channel.commands
        setup = replace(
            self._setup,
            session=self._session.token,
            first_number=present.number % WRAP,
            origin=(edges + count if self._setup.reversed else edges - count) % WRAP,
            count_slack=min(present.count_slack, WRAP - 1),
            zero=self._awaits_zero,
        )
        self._channel.send(setup)

    @property
    def _awaits_zero(self) -> bool:
        return self._mode != Mode.IDLE and self._ledger.pulses == 0

    def _chase(self, status: Status, fix: Fix) -> None:
        """Asks for missing reports, until the controller has forgotten them or it is clearly no use."""
        oldest = self._ledger.pulses - status.kept
        while self._ledger.missing and self._ledger.missing.stop <= oldest:
            self._write_off(oldest, fix)
        if self._asks >= _MAX_ASKS:
            self._write_off(self._ledger.pulses, fix)
        elif self._asks > 1 and self._ledger.missing.start < oldest:
            self._write_off(oldest, fix)
        if self._ledger.missing:
            self._ask_again()

    def _ask_again(self) -> None:
        gap = self._ledger.missing
        self._asks += 1
        self._channel.send(Resend(gap.start % WRAP, min(len(gap), _REPORTS_PER_ASK)))

    def _write_off_all(self, fix: Fix) -> None:
        while self._ledger.missing:
            self._write_off(self._ledger.pulses, fix)

    def _write_off(self, below: int, fix: Fix) -> None:
        self._give_out(self._ledger.write_off(below, fix.as_trigger(self._ledger.pulses)))
        text = f"{self._channel.name}: reports were lost, so some positions are estimates. Check its cable."
        self._journal.notice(Kind.REPORTS_LOST, CONTROLLER, text)

    def _give_out(self, triggers: list[Trigger]) -> None:
        if triggers:
            self.found += triggers
            self._asks = 0

    def _send_shot(self) -> None:
        if self._shot and self._shot.number == self._ledger.pulses % WRAP and self._session.confirmed:
            self._channel.send(replace(self._shot, session=self._session.token))

    def _beat_now(self) -> None:
        self.heartbeat_ns = self._journal.now_ns()
        self.tick()

    def _tell_pulses_unknown(self) -> None:
        text = f"{self._channel.name} may have sent pulses that it never reported. They have no numbers."
        self._journal.notice(Kind.PULSES_UNKNOWN, CONTROLLER, text)
