"""The records of a run, and the checksummed envelope that each one has inside its MCAP message.

MCAP's own checksums cover whole chunks, which cost two copies of every frame and hold small
records back in memory. With an envelope each, a record is on disk at once and damage costs only
the record that it touches.
"""

import struct

import msgspec
from zlib_ng.zlib_ng import crc32

from rig.events import Alarm, Event, Flaw, Frame, Loss, Marker, Motion, SerialBytes, Stray, Trigger

ENCODING = "tunnelrig"
MAGIC = b"\xa7TRG"
MAX_HEADER_BYTES = 1 << 20
MAX_PAYLOAD_BYTES = 1 << 29
MAX_TRIGGERS = 1 << 22
FOREIGN = "holds a record that no recorder writes. Restore it from another copy of the run."

_FURTHEST_SHIFT_M = 10_000

_SIZES = struct.Struct("<4sIII")  # magic, header length, payload length, payload CRC
_CRC = struct.Struct("<I")  # of those sizes and the header
PREFIX_BYTES = _SIZES.size + _CRC.size


class Opened(Event, frozen=True):
    manifest_crc: int


class Closed(Event, frozen=True):
    """Written once every trigger is settled, so a run without it was cut short."""

    triggers: int


class Continued(Marker, frozen=True):
    """The run went on after a restart, from the trigger numbered `first`, at the chainage that the crew gave."""

    first: int


Record = Opened | Closed | Continued | Trigger | Frame | Loss | Flaw | Stray | Alarm | Marker | Motion | SerialBytes

_DECODER = msgspec.json.Decoder(Record)


class Envelope(msgspec.Struct, frozen=True):
    """A record, and where its payload lies in the file."""

    record: Record
    payload_at: int
    payload_bytes: int
    payload_crc: int

    @property
    def end(self) -> int:
        return self.payload_at + self.payload_bytes


def seal(record: Record, payload: bytes | memoryview) -> bytes:
    """The bytes that go before the payload."""
    header = msgspec.json.encode(record)
    sizes = _SIZES.pack(MAGIC, len(header), len(payload), crc32(payload))
    return sizes + _CRC.pack(crc32(sizes + header)) + header


def sealed_bytes(prefix: bytes) -> int:
    """How much `unseal` needs, judging by the first PREFIX_BYTES."""
    if len(prefix) < PREFIX_BYTES or not prefix.startswith(MAGIC):
        return 0
    return PREFIX_BYTES + min(int(_SIZES.unpack_from(prefix)[1]), MAX_HEADER_BYTES)


def unseal(data: bytes, at: int) -> Envelope | None:
    """The envelope that `data`, read from offset `at`, begins with; None if it is damaged."""
    length = sealed_bytes(data)
    if not 0 < length <= len(data):
        return None
    header = data[PREFIX_BYTES:length]
    if _CRC.unpack_from(data, _SIZES.size)[0] != crc32(data[: _SIZES.size] + header):
        return None
    try:
        return Envelope(_DECODER.decode(header), at + length, *_SIZES.unpack_from(data)[2:])
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None


def is_possible(envelope: Envelope) -> bool:
    """Whether its numbers are those of any run. Whatever reads them later can then afford to trust them."""
    record, most_bytes = envelope.record, 0
    if isinstance(record, Frame):
        most_bytes = min(4 * record.width * record.height + 4096, MAX_PAYLOAD_BYTES)  # noise can grow in a JPEG
        if max(map(abs, record.shift_m)) > _FURTHEST_SHIFT_M:
            return False
    return envelope.payload_bytes <= most_bytes and _in_range(record)


def _in_range(record: Event) -> bool:
    for value in msgspec.structs.astuple(record):
        if (isinstance(value, int) and abs(value) > 1 << 62) or (isinstance(value, Event) and not _in_range(value)):
            return False
    match record:
        case Trigger(number=number) | Continued(first=number):
            return 0 <= number < MAX_TRIGGERS
        case Closed(triggers=number):
            return 0 <= number <= MAX_TRIGGERS
    return True
