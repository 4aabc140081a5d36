"""What the tests of faults do to a run, and how they look at it without the help of the code that they judge."""

import json
import os
import re
import sqlite3
import struct
import zlib
from contextlib import closing
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from calibration.chainage import Chainage
from rig.config import resolve_config
from rig.events import Frame, Loss, SerialBytes, Trigger
from rig.run.manifest import Manifest, create_run
from rig.run.records import Closed
from rig.run.writer import FrameWriter, LogWriter
from tests.command import summary

TRIGGERS = [Trigger(number, number * 1194, number * 10**8) for number in range(6)]


@cache
def pixels(camera, number):
    return np.random.default_rng([camera, number]).integers(100, 120, (70, 9), np.uint8)


def small_run(path, codec="lossless"):
    """Two cameras, of which the second lost the last frame."""
    table = {
        "all_cameras": {"width": 9, "height": 70},
        "camera": [{}, {}],
        "recording": {"codec": codec, "segment_frames": 2},
    }
    config = resolve_config(table, Path("rig.toml"))
    create_run(path, Manifest(config, "simulated", Chainage(1000)))
    for camera in (0, 1):
        with closing(FrameWriter(path, camera, config.recording)) as writer:
            for trigger in TRIGGERS[: 6 - camera]:
                writer.write(Frame(camera, trigger, 9, 70), pixels(camera, trigger.number))
    with closing(LogWriter(path)) as log:
        for event in [
            *TRIGGERS,
            Loss(1, TRIGGERS[5], "incomplete"),
            SerialBytes("sync", True, b"\0\xff", 1),
            Closed(6),
        ]:
            log.write(event)
    return path


def analysed(result):
    try:
        with closing(sqlite3.connect(f"file:{result}/result.sqlite?mode=ro", uri=True)) as database:
            return database.execute("SELECT count(*) FROM observations").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def outcome(result):
    """All of a result that doesn't depend on how fast it was made."""
    found = {name: (result / name).read_bytes() for name in ("register.csv", "centrelines.json")}
    with closing(sqlite3.connect(f"file:{result}/result.sqlite?mode=ro", uri=True)) as database:
        for table in ("observations", "glimpses", "landmarks"):
            found[table] = database.execute(f"SELECT * FROM {table} ORDER BY trigger, camera").fetchall()
    return found | summary(result) | {"frames_per_s": None}


def whole_frames(run):
    """By camera and trigger, the file and the end of each frame whose checksums hold, as docs/formats.md has them."""
    found = {}
    for path in sorted(run.glob("camera*/*.mcap")):
        data = path.read_bytes()
        for at in (match.start() for match in re.finditer(b"\xa7TRG", data[: max(len(data) - 16, 0)])):
            header_bytes, payload_bytes, payload_crc, crc = struct.unpack_from("<IIII", data, at + 4)
            header, end = data[at + 20 : at + 20 + header_bytes], at + 20 + header_bytes + payload_bytes
            if zlib.crc32(data[at : at + 16] + header) != crc or end > len(data):
                continue
            if zlib.crc32(data[end - payload_bytes : end]) == payload_crc:
                frame = json.loads(header)
                found.setdefault((frame["camera"], frame["trigger"]["number"]), (path, end))
    return found


def harm(run, dice):
    """Cuts a file at any byte, flips some bits, zeroes a block, or removes a segment."""
    path = dice.choice(sorted(run.glob("*/*.mcap")))
    data, kind = bytearray(path.read_bytes()), dice.choice(["cut", "flip", "zero", "remove"])
    if kind == "remove" or not data:
        path.unlink()
        return
    # Half of the time at a record's header, which a place taken at random would seldom hit.
    headers = [match.start() + dice.randrange(-31, 100) for match in re.finditer(b"\xa7TRG", data)]
    at = dice.choice(headers) % len(data) if headers and dice.random() < 0.5 else dice.randrange(len(data))
    if kind == "cut":
        del data[at:]
    elif kind == "zero":
        data[at : at + 512] = bytes(len(data[at : at + 512]))
    else:
        for place in {at, *dice.sample(range(len(data)), min(dice.randrange(3), len(data)))}:
            data[place] ^= 1 << dice.randrange(8)
    path.write_bytes(data)


def forge(path, record, payload=b"", payload_bytes=None):
    """A segment of one record, a struct or its JSON, with good checksums. A payload that is only claimed is a hole."""
    header = record if isinstance(record, bytes) else msgspec.json.encode(record)
    sizes = struct.pack("<4sIII", b"\xa7TRG", len(header), payload_bytes or len(payload), zlib.crc32(payload))
    path.write_bytes(bytes(200) + sizes + struct.pack("<I", zlib.crc32(sizes + header)) + header + payload)
    os.truncate(path, path.stat().st_size + (payload_bytes or 0))
