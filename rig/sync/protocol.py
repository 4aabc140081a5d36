"""The sync controller's messages. docs/sync-controller.md is the reference; protocol.h is the C twin."""

import struct
from enum import IntEnum
from typing import ClassVar

import msgspec

from rig.sync.framing import OVERHEAD_BYTES, Deframer, frame

VERSION = 1
BAUD = 115200
UNASKED = 0
WRAP = 2**32
PITCH_ONE = 4096
MAX_PITCH_COUNTS = 2**17

_HEADER_BYTES = 3


class Mode(IntEnum):
    IDLE = 0
    DISTANCE = 1
    TIME = 2
    COMMAND = 3
    BOOTED = 4


class Message(msgspec.Struct, frozen=True):
    CODE: ClassVar[int]
    LAYOUT: ClassVar[str]


class Identify(Message, frozen=True):
    """Asks for a Hello, and changes nothing."""

    CODE = 0x01
    LAYOUT = "<"


class Configure(Message, frozen=True):
    """Begins a session, idle. Counts are from the edge count `origin` or, with `zero`, the first pulse."""

    CODE = 0x02
    LAYOUT = "<7I3H2?"
    session: int = 0
    first_number: int = 0
    origin: int = 0
    count_slack: int = 0
    pitch: int = PITCH_ONE
    period_us: int = 0
    interval_us: int = 0
    flash_delay_us: int = 0
    flash_width_us: int = 0
    silence_ms: int = 0
    reversed: bool = False
    zero: bool = False


class Drive(Message, frozen=True):
    """Sets the mode, shows that the host is alive, and asks for a Status."""

    CODE = 0x03
    LAYOUT = "<IB"
    session: int
    mode: int


class Shoot(Message, frozen=True):
    """One pulse, if `number` is the next, so that it is safe to repeat."""

    CODE = 0x04
    LAYOUT = "<II?"
    session: int
    number: int
    flash: bool


class Resend(Message, frozen=True):
    CODE = 0x05
    LAYOUT = "<IB"
    first_number: int
    reports: int


class Hello(Message, frozen=True):
    CODE = 0x81
    LAYOUT = "<24sI3H2B"
    firmware: bytes
    max_edges_per_s: int
    max_flash_us: int
    max_delay_us: int
    min_interval_us: int
    max_duty_percent: int
    history: int


class Status(Message, frozen=True):
    """`pulses` is the next pulse's number, and the last `kept` pulses can be asked for again."""

    CODE = 0x82
    LAYOUT = "<6I2H3B"
    session: int
    pulses: int
    count: int
    edges: int
    time_us: int
    count_slack: int
    missed: int
    overruns: int
    pauses: int
    kept: int
    mode: int


class Report(Message, frozen=True):
    CODE = 0x83
    LAYOUT = "<4I"
    session: int
    number: int
    count: int
    time_us: int


class OtherVersion(msgspec.Struct, frozen=True):
    """A sound frame in a version of the protocol that this one can't read."""

    version: int


class Packet(msgspec.Struct, frozen=True):
    """A command and its answer share a sequence number."""

    sequence: int
    message: Message | OtherVersion


MESSAGES = {kind.CODE: kind for kind in Message.__subclasses__()}


def encode(message: Message, sequence: int = UNASKED) -> bytes:
    payload = struct.pack(message.LAYOUT, *msgspec.structs.astuple(message))
    return frame(bytes([VERSION, message.CODE, sequence]) + payload)


def wire_bytes(kind: type[Message]) -> int:
    return _HEADER_BYTES + struct.calcsize(kind.LAYOUT) + OVERHEAD_BYTES


class Decoder:
    """Bytes to packets. It passes over messages that it doesn't know, so that firmware can add some."""

    def __init__(self) -> None:
        self.frames = Deframer()

    def feed(self, data: bytes) -> list[Packet]:
        packets = []
        for body in self.frames.feed(data):
            if len(body) < _HEADER_BYTES:
                continue
            version, code, sequence = body[:_HEADER_BYTES]
            payload = body[_HEADER_BYTES:]
            if version != VERSION:
                packets.append(Packet(sequence, OtherVersion(version)))
            elif (kind := MESSAGES.get(code)) and len(payload) == struct.calcsize(kind.LAYOUT):
                packets.append(Packet(sequence, kind(*struct.unpack(kind.LAYOUT, payload))))
        return packets


def unwrap(value: int, near: int, modulus: int = WRAP) -> int:
    """The number nearest to `near` that a counter which wraps at `modulus` shows as `value`."""
    return near + (value - near + modulus // 2) % modulus - modulus // 2
