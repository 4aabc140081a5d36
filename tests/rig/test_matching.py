import msgspec
import pytest

from rig.events import Exposure, Frame, Loss, Motion, Stray, Trigger, TriggersEnded
from rig.matching import Arrival, Matcher

PERIOD_NS = 33_000_000  # 80 km/h
MS = 1_000_000


def trigger(number):
    return Trigger(number, number * 1194, number * PERIOD_NS, slack_ns=2 * MS)


def exposure(number, counter=None, slack_ms=2, error_ms=0, **more):
    return Exposure(4, 4, int(number * PERIOD_NS) + error_ms * MS, slack_ms * MS, counter=counter, **more)


def match(exposures, triggers=10, frames_first=False):
    """The outcomes by trigger number, as the index of the exposure or the cause of the loss; and all outcomes."""
    matcher, settled = Matcher.for_cameras(1), []
    steps = [
        [lambda m, n=n: m.report(trigger(n)) for n in range(triggers)],
        [lambda m, i=i, e=e: m.arrive(0, Arrival(e, i)) for i, e in enumerate(exposures)],
    ]
    ending = [lambda m: m.report(TriggersEnded()), lambda m: m.quiet(0, 10**12, "quiet")]
    for step in steps[frames_first] + steps[not frames_first] + ending:
        settled += step(matcher)
        matcher = msgspec.msgpack.decode(msgspec.msgpack.encode(matcher), type=Matcher)
    assert sorted(each.ticket for each in settled if each.ticket is not None) == list(range(len(exposures)))
    placed = [each for each in settled if not isinstance(each.outcome, Stray)]
    assert [each.outcome.trigger.number for each in placed] == list(range(triggers))
    return [e.ticket if isinstance(e.outcome, Frame) else None for e in placed], [e.outcome for e in settled]


@pytest.mark.parametrize("frames_first", [False, True])
@pytest.mark.parametrize(
    "exposures",
    [
        pytest.param([exposure(n, counter=n, slack_ms=10**6) for n in (0, 1, 4, 5)], id="counter alone"),
        pytest.param([exposure(n) for n in (0, 1, 4, 5)], id="clock alone"),
        pytest.param([exposure(n, counter=c) for c, n in enumerate((0, 1, 4, 5))], id="pulses never seen"),
        pytest.param(
            [exposure(0, 0), exposure(1, 1), exposure(4, 0, connection=1), exposure(5, 1, connection=1)], id="reconnect"
        ),
    ],
)
def test_a_gap_never_shifts_a_later_frame(exposures, frames_first):
    tickets, outcomes = match(exposures, 7, frames_first)
    assert tickets == [0, 1, None, None, 2, 3, None]
    assert not any(outcome.uncertain for outcome in outcomes if isinstance(outcome, Frame))


def test_a_glitch_on_the_trigger_line_is_a_stray():
    tickets, outcomes = match([exposure(0, 0), exposure(0.5, 1), exposure(1, 2), exposure(2, 3)], 3)
    assert tickets == [0, 2, 3]
    assert isinstance(outcomes[1], Stray)


def test_a_glitch_before_the_first_trigger_shifts_nothing():
    assert match([exposure(-30, 0), exposure(0, 1, slack_ms=50), exposure(1, 2, slack_ms=50)], 2)[0] == [1, 2]


def test_a_match_that_nothing_anchors_is_marked_uncertain():
    _, outcomes = match([exposure(n, n - 3, slack_ms=40, connection=1) for n in (3, 4)], 6)
    assert [outcome.uncertain for outcome in outcomes if isinstance(outcome, Frame)] == [True, True]


def test_a_clock_that_is_always_wrong_costs_no_frame():
    tickets, outcomes = match([exposure(n, n, error_ms=15) for n in range(6)], 6)
    assert tickets == list(range(6))
    assert all(outcome.uncertain for outcome in outcomes)


def test_an_incomplete_frame_is_a_loss_with_its_cause():
    assert match([exposure(0, 0, fault="incomplete")], 1)[1] == [Loss(0, trigger(0), "incomplete")]


def test_a_dead_camera_holds_up_no_other():
    matcher = Matcher.for_cameras(2)
    matcher.report(trigger(0))
    assert isinstance(matcher.arrive(1, Arrival(exposure(0, 0), 7))[0].outcome, Frame)
    assert matcher.quiet(0, 500 * MS, "unplugged") == []
    assert [each.outcome for each in matcher.quiet(0, 1100 * MS, "unplugged")] == [Loss(0, trigger(0), "unplugged")]
    assert matcher.settled == 1


def test_a_frame_at_standstill_is_matched_without_waiting_for_another_trigger():
    matcher = Matcher.for_cameras(1)
    matcher.report(trigger(0))
    assert matcher.arrive(0, Arrival(exposure(0), 0)) == []
    assert [each.outcome for each in matcher.report(Motion(0, 600 * MS))] == [Frame(0, trigger(0), 4, 4)]


def test_pulses_that_were_never_reported_take_no_trigger():
    unreported = [exposure(1 + step / 7, 2 + step) for step in range(1, 6)]
    assert match([exposure(0, 0), exposure(1, 1), *unreported, exposure(2, 8)], 3)[0] == [0, 1, 7]


def test_a_clock_that_steps_costs_only_a_few_frames():
    tickets, _ = match([exposure(n, n, error_ms=10 * (n > 1)) for n in range(10)])
    assert tickets == [0, 1, None, None, 4, 5, 6, 7, 8, 9]
