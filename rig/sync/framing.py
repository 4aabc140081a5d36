"""Frames on a noisy line: COBS between zero bytes, with a CRC-32.

A frame holds no zero, so whatever noise came before, the zero that opens the next frame ends it.
"""

import zlib

DELIMITER = b"\0"
_CRC_BYTES = 4
_LONGEST = 254
OVERHEAD_BYTES = _CRC_BYTES + 3


def frame(body: bytes) -> bytes:
    """`body` has from 1 to 249 bytes, so that every COBS code fits one byte."""
    runs = (body + _crc(body)).split(DELIMITER)
    return DELIMITER + b"".join(bytes([len(run) + 1]) + run for run in runs) + DELIMITER


class Deframer:
    """Bytes, cut anywhere, to the bodies of sound frames. `spoilt` counts the others."""

    def __init__(self) -> None:
        self.spoilt = 0
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *finished, rest = (self._unfinished + data).split(DELIMITER)
        self._unfinished = rest[: _LONGEST + 1]
        bodies = [_unstuff(stuffed) for stuffed in finished if stuffed]
        self.spoilt += bodies.count(b"")
        return [body for body in bodies if body]


def _unstuff(stuffed: bytes) -> bytes:
    plain = bytearray(stuffed)
    at = 0
    while at < len(stuffed):
        plain[at] = 0
        at += stuffed[at]
    body = bytes(plain[1:-_CRC_BYTES])
    return body if at == len(stuffed) <= _LONGEST and plain[-_CRC_BYTES:] == _crc(body) else b""


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CRC_BYTES, "little")
