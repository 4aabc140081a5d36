"""Reads a run, even one that is damaged or still being recorded. It never writes."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
from zlib_ng.zlib_ng import crc32

from rig.devices import Pixels
from rig.events import Flaw, Frame, Loss, Trigger
from rig.run import codecs
from rig.run.layout import EVENTS, camera_stream, segment_paths
from rig.run.manifest import read_manifest
from rig.run.records import Closed, Envelope, Record
from rig.run.segments import SegmentScan

DAMAGED = "damaged on disk"
MISSING = "missing from disk"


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


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self.cameras = range(len(self.manifest.config.cameras))
        self._streams: dict[str, Stream] = {}
        self._frames: list[dict[int, StoredFrame]] = [{} for _ in self.cameras]

    def stream(self, name: str) -> Stream:
        return self._streams.setdefault(name, Stream(self.path / name))

    @cached_property
    def events(self) -> list[Record]:
        return [envelope.record for _, envelope in self.stream(EVENTS).unread()]

    def frames(self, camera: int) -> dict[int, StoredFrame]:
        """By trigger number, as of now. A recorder that was restarted may have written a frame twice."""
        limit = self.manifest.config.cameras[camera]
        for path, envelope in self.stream(camera_stream(camera)).unread():
            frame = envelope.record
            if isinstance(frame, Frame) and 0 < frame.width <= limit.width and 0 < frame.height <= limit.height:
                self._frames[camera].setdefault(frame.trigger.number, StoredFrame(frame, path, envelope))
        return self._frames[camera]

    def find(self, camera: int, trigger: int) -> StoredFrame | None:
        return self._frames[camera].get(trigger) or self.frames(camera).get(trigger)

    def read(self, stored: StoredFrame, into: Pixels) -> Pixels | None:
        """The frame, decoded into the start of the flat array `into`; None if it is damaged."""
        height, width = stored.frame.height, stored.frame.width
        image, payload = into[: height * width].reshape(height, width), stored.payload()
        codec = self.manifest.config.recording.codec
        return image if payload is not None and codecs.decode(payload, codec, image) else None

    def losses(self, camera: int) -> dict[int, str]:
        """The recorded cause, by trigger number."""
        return {e.trigger.number: e.cause for e in self.events if isinstance(e, Loss) and e.camera == camera}

    def flaws(self) -> list[Flaw]:
        return list(dict.fromkeys(event for event in self.events if isinstance(event, Flaw)))

    def triggers(self) -> list[Trigger]:
        """Every trigger, numbered without gaps. Each frame repeats its own, so few are ever unknown;
        one that is takes its predecessor's place, as no frame depends on it."""
        known = {s.frame.trigger.number: s.frame.trigger for c in self.cameras for s in self.frames(c).values()}
        known |= {event.trigger.number: event.trigger for event in self.events if isinstance(event, Loss)}
        known |= {event.number: event for event in self.events if isinstance(event, Trigger)}
        totals = [event.triggers for event in self.events if isinstance(event, Closed)]
        triggers, last = [], Trigger(0, 0, 0)
        for number in range(max([max(known, default=-1) + 1, *totals])):
            last = known.get(number) or Trigger(number, last.count, last.time_ns)
            triggers.append(last)
        return triggers
