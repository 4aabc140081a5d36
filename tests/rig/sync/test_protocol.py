import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from rig.sync.framing import Deframer, frame
from rig.sync.pitch import Marks
from rig.sync.protocol import (
    MESSAGES,
    PITCH_ONE,
    Decoder,
    Identify,
    Message,
    OtherVersion,
    Packet,
    encode,
    unwrap,
    wire_bytes,
)

relaxed = settings(deadline=None, database=None)


@st.composite
def messages(draw: st.DrawFn) -> Message:
    kind = draw(st.sampled_from(list(MESSAGES.values())))
    size = struct.calcsize(kind.LAYOUT)
    return kind(*struct.unpack(kind.LAYOUT, draw(st.binary(min_size=size, max_size=size))))


@relaxed
@given(st.binary(max_size=600), messages(), st.integers(0, 255), st.integers(1, 64))
def test_noise_yields_no_packet_and_the_next_one_is_read(
    noise: bytes, message: Message, sequence: int, cut: int
) -> None:
    data, decoder = noise + encode(message, sequence), Decoder()
    packets = [packet for at in range(0, len(data), cut) for packet in decoder.feed(data[at : at + cut])]
    assert packets == [Packet(sequence, message)]
    assert len(data) - len(noise) == wire_bytes(type(message))


@relaxed
@given(messages(), st.integers(0), st.binary(max_size=3), st.integers(0, 3))
def test_a_damaged_frame_is_never_read_as_another(message: Message, at: int, put: bytes, lost: int) -> None:
    good = encode(message)
    at %= len(good)
    packets = Decoder().feed(good[:at] + put + good[at + lost :] + good)
    assert packets in ([Packet(0, message)], [Packet(0, message)] * 2)


@relaxed
@given(st.binary(min_size=1, max_size=249))
def test_any_sound_frame_comes_through_and_never_crashes_the_decoder(body: bytes) -> None:
    assert Deframer().feed(frame(body)) == [body]
    assert len(Decoder().feed(frame(body))) <= 1


def test_the_documented_example_is_what_goes_on_the_wire() -> None:
    assert encode(Identify(), 1).hex(" ") == "00 08 01 01 01 f2 b2 9f 90 00"


def test_another_version_is_named() -> None:
    assert Decoder().feed(frame(bytes([9, 0x81, 4, 1, 2]))) == [Packet(4, OtherVersion(9))]


@relaxed
@given(st.integers(-(2**40), 2**40), st.integers(-(2**31), 2**31 - 1))
def test_a_counter_unwraps_in_both_directions(near: int, moved: int) -> None:
    assert unwrap((near + moved) % 2**32, near) == near + moved


def test_the_pitch_is_out_by_under_two_counts_in_ten_kilometres() -> None:
    pitch_counts = 1193.662073
    marks, counts = Marks(round(pitch_counts * PITCH_ONE)), 0
    for _ in range(13_334):
        counts += marks.counts_to_go
        assert marks.move(marks.counts_to_go) == 1
    assert abs(counts - 13_334 * pitch_counts) < 2
