"""Appends to a run. Each stream of segments has one writer at a time."""

import contextlib
import os
import threading
import time
from pathlib import Path

from zlib_ng.zlib_ng import crc32

from rig.config import RecordingSettings
from rig.devices import Pixels
from rig.events import Frame, Motion, SerialBytes
from rig.run import codecs, manifest
from rig.run.layout import EVENTS, TELEMETRY, camera_stream, segment_path, segment_paths
from rig.run.records import Closed, Opened, Record
from rig.run.segments import SegmentWriter, finish_abandoned

SYNC_PERIOD_S = 0.5
_LOG_SEGMENT_RECORDS = 100_000


def sync_folders(folder: Path) -> None:
    """A new run survives a power cut only if every folder on the way to it does."""
    for each in (folder.resolve(), *folder.resolve().parents):
        with contextlib.suppress(OSError):  # one that we may not read, or that is read-only, isn't new
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def finish_stream(folder: Path) -> int:
    """Ends what an earlier writer left open, and gives the number of the next segment."""
    earlier = segment_paths(folder)
    if not earlier:
        return 0
    # A power cut can leave several open, as one may be begun before the last is synced.
    for path in reversed(earlier):
        if not finish_abandoned(path) and path != earlier[-1]:
            break
    sync_folders(folder)
    return int(earlier[-1].stem) + 1


class StreamWriter:
    """A thread does the syncing, so that a slow disk delays durability and not the next record."""

    def __init__(self, folder: Path, segment_records: int) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._segment_records = segment_records
        self._number = finish_stream(folder)
        self._segment: SegmentWriter | None = None
        self._finished: list[int] = []
        self._failure: OSError | None = None
        self._dirty = False
        self._syncing_since: float | None = None
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._sync_until_closed, daemon=True)
        self._syncer.start()

    @property
    def syncing_s(self) -> float:
        """How long the sync that is under way has taken."""
        return time.monotonic() - since if (since := self._syncing_since) else 0.0

    def append(self, record: Record, payload: bytes | memoryview = b"") -> None:
        if self._failure:
            raise self._failure
        if self._segment is None:
            self._segment = SegmentWriter(segment_path(self._folder, self._number))
            self._number += 1
            # A new file survives a power cut only if its folders do.
            self._finished += [os.open(folder, os.O_RDONLY) for folder in (self._folder, self._folder.parent)]
        self._segment.append(record, payload)
        self._dirty = True
        if self._segment.records == self._segment_records:
            self._finish_segment()

    def close(self) -> None:
        self._finish_segment()
        self._closing.set()
        self._syncer.join()
        if self._failure:
            raise self._failure

    def _finish_segment(self) -> None:
        if segment := self._segment:
            self._segment = None
            segment.finish()
            self._finished.append(segment.descriptor)

    def _sync_until_closed(self) -> None:
        try:
            closing = False
            while not closing:
                closing = self._closing.wait(SYNC_PERIOD_S)
                self._syncing_since = time.monotonic()
                if self._dirty and (segment := self._segment):
                    self._dirty = False
                    os.fdatasync(segment.descriptor)
                while self._finished:
                    os.fsync(descriptor := self._finished.pop())
                    os.close(descriptor)
                self._syncing_since = None
        except OSError as error:
            self._failure = error


class FrameWriter:
    def __init__(self, run: Path, camera: int, settings: RecordingSettings) -> None:
        self._settings = settings
        self._stream = StreamWriter(run / camera_stream(camera), settings.segment_frames)

    @property
    def syncing_s(self) -> float:
        return self._stream.syncing_s

    def write(self, frame: Frame, pixels: Pixels) -> int:
        """Returns the bytes that the pixels took."""
        payload = codecs.encode(pixels, self._settings.codec, self._settings.jpeg_quality)
        self._stream.append(frame, payload)
        return len(payload)

    def close(self) -> None:
        self._stream.close()


class LogWriter:
    """Everything but frames. The bulky telemetry is kept apart, so that reading the account is quick."""

    def __init__(self, run: Path) -> None:
        self._events = StreamWriter(run / EVENTS, _LOG_SEGMENT_RECORDS)
        self._telemetry = StreamWriter(run / TELEMETRY, _LOG_SEGMENT_RECORDS)
        self._events.append(Opened(crc32((run / manifest.FILE).read_bytes())))

    def write(self, record: Record) -> None:
        if isinstance(record, Motion | SerialBytes | Closed):  # nothing else would show that its last segment had gone
            self._telemetry.append(record)
        if not isinstance(record, Motion | SerialBytes):
            self._events.append(record)

    def close(self) -> None:
        self._events.close()
        self._telemetry.close()
