"""One MCAP file: appended to without copying, and read whatever state it was left in."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.records import Channel, DataEnd, Footer, Header, McapRecord
from mcap.writer import MCAP0_MAGIC

from calibration.errors import InputError
from rig.run.records import ENCODING, FOREIGN, MAGIC, Envelope, Record, is_possible, seal, sealed_bytes, unseal

# The start of MCAP's Message record: opcode, length, channel, sequence, log time, publish time.
_MESSAGE = struct.Struct("<BQHIQQ")
_LENGTH_END = 9
_PEEK_BYTES = 512
_SEARCH_BYTES = 1 << 16
_MOST_WASTED_BYTES = 1 << 33  # read for records that weren't. Only a file made of false magics comes near it.


def _built(*records: McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return bytes(builder.end())


def _opening(topic: str) -> bytes:
    channel = Channel(id=1, topic=topic, message_encoding=ENCODING, metadata={}, schema_id=0)
    return MCAP0_MAGIC + _built(Header(profile="", library="tunnelrig"), channel)


_CLOSING = _built(DataEnd(0), Footer(0, 0, 0)) + MCAP0_MAGIC


def _message_start(sealed: int, sequence: int, time_ns: int) -> bytes:
    return _MESSAGE.pack(Opcode.MESSAGE, _MESSAGE.size - _LENGTH_END + sealed, 1, sequence, time_ns, time_ns)


def _time_ns(record: Record) -> int:
    return max(0, getattr(getattr(record, "trigger", record), "time_ns", 0))


class SegmentWriter:
    """Its topic is its folder's name."""

    def __init__(self, path: Path) -> None:
        self.records = 0
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
        self._size = 0
        try:
            self._write(_opening(path.parent.name))
        except OSError:
            os.close(self.descriptor)
            path.unlink()
            raise

    def append(self, record: Record, payload: bytes | memoryview) -> None:
        envelope = seal(record, payload)
        self._write(_message_start(len(envelope) + len(payload), self.records, _time_ns(record)) + envelope, payload)
        self.records += 1

    def finish(self) -> None:
        """The descriptor stays open, for whoever syncs it."""
        with contextlib.suppress(OSError):  # a full disk; the records are whole without it
            self._write(_CLOSING)

    def _write(self, head: bytes, payload: bytes | memoryview = b"") -> None:
        """All or nothing, so that a full disk leaves no half record behind."""
        try:
            written = os.writev(self.descriptor, [head, payload])
            while written < len(head) + len(payload):
                written += os.write(self.descriptor, (head + payload)[written:])
        except OSError:
            os.ftruncate(self.descriptor, self._size)
            raise
        self._size += written


class SegmentScan:
    """Walks a segment's envelopes, stepping over damage. On a growing file, each walk goes on from the last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.flawed = False  # some bytes so far were neither a record nor MCAP's framing
        self.closed = False
        self._at = 0
        self._sequence = 0

    def envelopes(self) -> Iterator[Envelope]:
        with self.path.open("rb", buffering=0) as file:
            descriptor, size = file.fileno(), os.fstat(file.fileno()).st_size
            opening, self._wasted_bytes = _opening(self.path.parent.name), 0
            if not self._at and size >= len(opening):
                self.flawed = os.pread(descriptor, len(opening), 0) != opening
                self._at = len(opening)
            while self._at and (found := self._next_envelope(descriptor, size)):
                at, envelope = found
                if not is_possible(envelope):
                    raise InputError(f"{self.path} {FOREIGN}")
                if envelope.end > size:
                    return
                framing = _message_start(envelope.end - at, self._sequence, _time_ns(envelope.record))
                self.flawed |= os.pread(descriptor, _MESSAGE.size, self._at) != framing
                self._at, self._sequence = envelope.end, self._sequence + 1
                yield envelope
            self.closed = os.pread(descriptor, len(_CLOSING) + 1, self._at) == _CLOSING

    def _next_envelope(self, descriptor: int, size: int) -> tuple[int, Envelope] | None:
        at = self._at + _MESSAGE.size
        while at < size:
            data = os.pread(descriptor, _PEEK_BYTES, at)
            if (needed := sealed_bytes(data)) > len(data):
                data = os.pread(descriptor, needed, at)
            if envelope := unseal(data, at):
                return at, envelope
            self._wasted_bytes += len(data) + _SEARCH_BYTES if needed else 0
            if self._wasted_bytes > _MOST_WASTED_BYTES:
                raise InputError(f"{self.path} {FOREIGN}")
            skip = os.pread(descriptor, _SEARCH_BYTES + len(MAGIC), at + 1).find(MAGIC)
            at += 1 + (skip if skip >= 0 else _SEARCH_BYTES)
        return None


def finish_abandoned(path: Path) -> bool:
    """Ends the segment of a writer that was killed, if it is open. Any half record goes, as none can be read."""
    scan = SegmentScan(path)
    end = max((envelope.end for envelope in scan.envelopes()), default=0)
    with path.open("r+b", buffering=0) as file:
        if not scan.closed:
            file.truncate(file.seek(end))
            with contextlib.suppress(OSError):  # a full disk; the records are whole without it
                file.write(_CLOSING if end else _opening(path.parent.name) + _CLOSING)
        os.fsync(file.fileno())  # which its writer never got to
    return not scan.closed
