import json
import os
from contextlib import closing

import numpy as np
import pytest
from mcap.reader import make_reader

from calibration.errors import InputError
from rig.events import Frame, Trigger
from rig.run import codecs
from rig.run.reader import Run
from rig.run.verify import verify
from rig.run.writer import FrameWriter
from tests.faults import TRIGGERS, pixels, small_run


def readable(path):
    """The frames that can be read. Each must be exactly what was recorded."""
    run, found = Run(path), set()
    for camera in run.cameras:
        for number, stored in run.frames(camera).items():
            if (image := run.read(stored, np.empty(630, np.uint8))) is not None:
                assert np.array_equal(image, pixels(camera, number))
                found.add((camera, number))
    return found


@pytest.mark.parametrize("codec", ["lossless", "raw"])
def test_frames_come_back_bit_for_bit_and_the_account_balances(tmp_path, codec):
    assert len(readable(small_run(tmp_path, codec))) == 11
    verdict = verify(Run(tmp_path))
    assert (verdict.triggers, verdict.frames_whole, verdict.damage) == (6, 11, [])
    assert [str(gap) for gap in verdict.gaps] == ["cam2: 1 frame at K1+003.751: incomplete"]


@pytest.mark.parametrize("shape", [(1, 1), (63, 5), (64, 5), (65, 5), (200, 333)])
def test_the_lossless_codec_is_exact_for_any_shape(shape):
    image, decoded = np.random.default_rng(0).integers(0, 256, shape, np.uint8), np.empty(shape, np.uint8)
    assert codecs.decode(bytes(codecs.encode(image, "lossless", 95)), "lossless", decoded)
    assert np.array_equal(decoded, image)


def test_jpeg_is_close():
    image, decoded = pixels(0, 0), np.empty((70, 9), np.uint8)
    assert codecs.decode(bytes(codecs.encode(image, "jpeg", 95)), "jpeg", decoded)
    assert 0 < np.abs(decoded.astype(int) - image).mean() < 2


def test_the_stock_mcap_reader_opens_every_file(tmp_path):
    topics = []
    for path in small_run(tmp_path).glob("*/*.mcap"):
        with path.open("rb") as file:
            topics += [channel.topic for _, channel, _ in make_reader(file, validate_crcs=True).iter_messages()]
    assert [topics.count(name) for name in ("camera01", "camera02", "events", "telemetry")] == [6, 5, 9, 2]


def test_any_flipped_bit_is_found_and_costs_at_most_one_frame(tmp_path):
    segment = small_run(tmp_path) / "camera01" / "000001.mcap"
    whole = segment.read_bytes()
    for at in range(len(whole)):
        with segment.open("r+b") as file:
            file.write(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        assert verify(Run(tmp_path)).damage, at
        assert len(readable(tmp_path)) >= 10, at


def test_a_file_cut_anywhere_gives_its_whole_frames(tmp_path):
    segment = small_run(tmp_path) / "camera01" / "000001.mcap"
    whole, ends = segment.read_bytes(), [Run(tmp_path).find(0, number).envelope.end for number in (2, 3)]
    for length in reversed(range(len(whole))):
        os.truncate(segment, length)
        assert len(readable(tmp_path)) == 9 + sum(end <= length for end in ends)
        assert verify(Run(tmp_path)).damage


@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
def test_a_recorders_successor_leaves_an_intact_run(tmp_path, kept):
    segment = small_run(tmp_path) / "camera01" / "000002.mcap"
    os.truncate(segment, int(segment.stat().st_size * kept))
    with closing(FrameWriter(tmp_path, 0, Run(tmp_path).manifest.config.recording)) as writer:
        for trigger in TRIGGERS[4:]:
            writer.write(Frame(0, trigger, 9, 70), pixels(0, trigger.number))
    assert (len(readable(tmp_path)), verify(Run(tmp_path)).damage) == (11, [])


def test_a_missing_segment_is_named_in_chainage(tmp_path):
    (small_run(tmp_path) / "camera01" / "000001.mcap").unlink()
    assert verify(Run(tmp_path)).damage == [
        "cam1: 2 frames from K1+001.500 to K1+002.251: missing from disk",
        "camera01/000001.mcap is missing",
    ]


def test_frames_keep_their_positions_without_the_event_log(tmp_path):
    (small_run(tmp_path) / "events" / "000000.mcap").unlink()
    assert Run(tmp_path).triggers() == TRIGGERS
    assert "cut short after K1+003.751" in " ".join(verify(Run(tmp_path)).damage)


def test_a_changed_manifest_is_damage(tmp_path):
    manifest = small_run(tmp_path) / "manifest.json"
    manifest.write_text(manifest.read_text().replace("5.4", "5.5"))
    assert verify(Run(tmp_path)).damage == ["manifest.json has changed since the run was recorded"]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(InputError, match=r"format 99 is newer.*Upgrade"):
        Run(tmp_path)


def test_a_run_is_never_overwritten(tmp_path):
    small_run(tmp_path)
    with pytest.raises(InputError, match="never overwritten"):
        small_run(tmp_path)
    assert len(readable(tmp_path)) == 11


def test_a_reader_follows_a_run_that_is_still_growing(tmp_path):
    run = Run(small_run(tmp_path))
    with closing(FrameWriter(tmp_path, 0, run.manifest.config.recording)) as writer:
        for number in (6, 7, 8):
            assert run.find(0, number) is None
            writer.write(Frame(0, Trigger(number, 0, 0), 9, 70), pixels(0, number))
            assert np.array_equal(run.read(run.find(0, number), np.empty(630, np.uint8)), pixels(0, number))
