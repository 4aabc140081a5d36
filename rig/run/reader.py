"""Reads a run, even one that is damaged or still being recorded. It never writes."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
import numpy as np
from zlib_ng.zlib_ng import crc32

from rig.devices import Pixels
from rig.events import Flaw, Frame, Loss, Stray, Trigger
from rig.run import codecs
from rig.run.layout import EVENTS, camera_stream, segment_paths
from rig.run.ledger import Labels, Setbacks, Triggers
from rig.run.manifest import read_manifest
from rig.run.records import Closed, Envelope, Record
from rig.run.segments import SegmentScan

DAMAGED = "damaged on disk"
MISSING = "missing from disk"

_OPEN_SEGMENTS = 3


class StoredFrame(msgspec.Struct, frozen=True):
    frame: Frame
    path: Path
    envelope: Envelope

    def payload(self) -> bytes | None:
        """None if it fails its checksum or can't be read."""
        try:
            with self.path.open("rb", buffering=0) as file:
                payload = os.pread(file.fileno(), self.envelope.payload_bytes, self.envelope.payload_at)
        except OSError:
            return None
        return payload if crc32(payload) == self.envelope.payload_crc else None


class Stream:
    """The segments in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.scans: dict[Path, SegmentScan] = {}

    def unread(self) -> Iterator[tuple[Path, Envelope]]:
        for path in segment_paths(self._folder):
            scan = self.scans.setdefault(path, SegmentScan(path))
            if not scan.closed:
                yield from ((path, envelope) for envelope in scan.envelopes())


class Frames(Mapping[int, StoredFrame]):
    """One camera's, by trigger number. It keeps only which segment has each, and reads that one's headers when asked.

    A recorder that was restarted may have written a frame twice, and the first stands.
    """

    def __init__(self, stream: Stream, width: int, height: int) -> None:
        self._stream, self._width, self._height = stream, width, height
        self._paths = Labels[Path]()
        self._opened = lru_cache(_OPEN_SEGMENTS)(_unopened)

    def catch_up(self) -> None:
        for path, envelope in self._stream.unread():
            if stored := self._stored(path, envelope):
                self._paths.add(stored.frame.trigger.number, path)

    def __getitem__(self, number: int) -> StoredFrame:
        scan, held = self._opened(self._paths[number])
        if number not in held:
            with suppress(OSError):  # it has gone since, so the frame is missing
                for envelope in scan.envelopes():
                    if stored := self._stored(scan.path, envelope):
                        held.setdefault(stored.frame.trigger.number, stored)
        return held[number]

    def __contains__(self, number: object) -> bool:
        return number in self._paths

    def __iter__(self) -> Iterator[int]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def _stored(self, path: Path, envelope: Envelope) -> StoredFrame | None:
        frame = envelope.record
        if isinstance(frame, Frame) and 0 < frame.width <= self._width and 0 < frame.height <= self._height:
            return StoredFrame(frame, path, envelope)
        return None


def _unopened(path: Path) -> tuple[SegmentScan, dict[int, StoredFrame]]:
    return SegmentScan(path), {}


class Log:
    """What a run's events say. `notes` are the rare ones: its opening and closing, its alarms and its markers."""

    def __init__(self, events: Iterable[Record]) -> None:
        self.triggers = Triggers()
        self.lost, self.poor = Setbacks(), Setbacks()
        self.notes: list[Record] = []
        for event in events:
            if isinstance(event, Trigger):
                self.triggers.add(event)
            elif isinstance(event, Loss | Flaw):
                if not self.triggers.knows(event.trigger.number):
                    self.triggers.add(event.trigger)
                (self.lost if isinstance(event, Loss) else self.poor).add(event)
            elif not isinstance(event, Stray):
                self.notes.append(event)

    @property
    def is_whole(self) -> bool:
        return self.triggers.is_whole and Closed(len(self.triggers)) in self.notes


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self.cameras = range(len(self.manifest.config.cameras))
        self._streams: dict[str, Stream] = {}
        self._frames = [
            Frames(self.stream(camera_stream(index)), camera.width, camera.height)
            for index, camera in enumerate(self.manifest.config.cameras)
        ]

    def stream(self, name: str) -> Stream:
        return self._streams.setdefault(name, Stream(self.path / name))

    @property
    def events(self) -> Iterator[Record]:
        """Read afresh each time. `log` is quicker."""
        return (envelope.record for _, envelope in Stream(self.path / EVENTS).unread())

    @cached_property
    def log(self) -> Log:
        return Log(envelope.record for _, envelope in self.stream(EVENTS).unread())

    def frames(self, camera: int) -> Frames:
        """As of now."""
        self._frames[camera].catch_up()
        return self._frames[camera]

    def find(self, camera: int, trigger: int) -> StoredFrame | None:
        return self._frames[camera].get(trigger) or self.frames(camera).get(trigger)

    def read(self, stored: StoredFrame, into: Pixels | None = None) -> Pixels | None:
        """The frame, decoded into the start of the flat array `into` if there is one; None if it is damaged."""
        height, width = stored.frame.height, stored.frame.width
        into = np.empty(height * width, np.uint8) if into is None else into
        image, payload = into[: height * width].reshape(height, width), stored.payload()
        codec = self.manifest.config.recording.codec
        return image if payload is not None and codecs.decode(payload, codec, image) else None

    def losses(self, camera: int) -> Mapping[int, str]:
        """The recorded cause, by trigger number."""
        return self.log.lost.causes[camera]

    def flaws(self) -> Iterator[Flaw]:
        for camera in self.cameras:
            for number, cause in self.log.poor.causes[camera].items():
                yield Flaw(camera, self.log.triggers[number], cause)

    def triggers(self) -> Triggers:
        """Every trigger. Each frame repeats its own, so few are ever unknown, and no frame depends on those."""
        triggers = copy.deepcopy(self.log.triggers)
        for frames in map(self.frames, self.cameras):
            for number in frames:
                if not triggers.knows(number) and (stored := frames.get(number)):
                    triggers.add(stored.frame.trigger)
        triggers.lengthen(max((note.triggers for note in self.log.notes if isinstance(note, Closed)), default=0))
        return triggers
