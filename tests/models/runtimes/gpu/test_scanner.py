"""The GPU's scanner and runtime on the stand-in, against the CPU's."""

from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from models.errors import BackendError
from models.manifest import load_model
from models.presets import load_preset
from models.runtimes.card import card
from models.runtimes.choice import open_runtime, open_scanner
from models.runtimes.gpu import checking, compacting
from models.runtimes.gpu.compiling import twin
from models.runtimes.gpu.frames import STREAMS
from models.runtimes.gpu.lane import Lane
from models.runtimes.gpu.wrapping import FRAMES
from tests.models.runtimes.gpu.agreement import assert_alike, on_cpu

SIZE = (230, 410)


def frames(count, size=SIZE):
    return [card(*size, seed) for seed in range(10, 10 + count)]


def ready(preset, warn=pytest.fail):
    scanner = open_scanner(preset, "tensorrt", 1, warn)
    scanner.expect([SIZE])
    return closing(scanner)


@pytest.fixture
def linenet():
    return load_preset("linenet")


def test_frames_go_through_in_batches_on_several_streams_and_come_back_in_order(gpu):
    preset, images = load_preset("live"), [*frames(STREAMS * FRAMES + 3), np.full(SIZE, 9, np.uint8)]
    images.insert(7, card(150, 333))
    expected = on_cpu(preset, images)
    with ready(preset) as scanner:
        gpu.launches.clear()
        gpu.most_busy = 0
        assert_alike(preset, list(scanner.scan(images)), expected)
    assert sum(len(scan.marks.ys) > 500 for scan in expected) > 5
    assert sum(len(scan.boxes) for scan in expected) > 5
    assert [shape[0] for shape in gpu.launches if shape[1:] == SIZE] == [2, 2, 2, 1, 2, 1]
    assert gpu.most_busy == STREAMS


@pytest.mark.parametrize("turns", [2, 8])
def test_turns_and_models_are_averaged_as_on_the_cpu(gpu, linenet, turns):
    (model,) = linenet.cracks
    other = twin(model, [])
    other = replace(other, manifest=replace(other.manifest, logit_step=other.manifest.logit_step / 2))
    preset = replace(linenet, cracks=[model, other] if turns == 2 else [model], turns=turns)
    with ready(preset) as scanner:
        assert_alike(preset, list(scanner.scan(frames(3))), on_cpu(preset, frames(3)))


def test_a_preset_of_boxes_alone_has_no_marks(gpu):
    preset = load_preset("yolox-context")
    with ready(preset) as scanner:
        found = list(scanner.scan(frames(3)))
    assert [scan.marks for scan in found] == [None] * 3
    assert_alike(preset, found, on_cpu(preset, frames(3)))


def test_a_frame_with_more_marks_than_come_back_at_first_loses_none(gpu, linenet, monkeypatch):
    images = [np.full(SIZE, 128, np.uint8), *frames(1)]
    with ready(linenet) as scanner:
        whole = list(scanner.scan(images))[1].marks
    monkeypatch.setattr(compacting, "MOST_BLOCKS", 8)
    with ready(linenet) as scanner:
        gpu.bytes_down = 0
        list(scanner.scan(images[:1]))
        assert gpu.bytes_down < images[0].size / 20
        blank, marks = (scan.marks for scan in scanner.scan(images))
    assert (len(blank.ys), len(marks.ys) > 8 * compacting.BLOCK_PX**2) == (0, True)
    assert np.array_equal([marks.ys, marks.xs, marks.logits], [whole.ys, whole.xs, whole.logits])


@pytest.mark.parametrize("fault", ["", "no-registering"])
def test_frames_go_up_from_where_they_lie_if_the_driver_allows(gpu, linenet, monkeypatch, fault):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    ring = np.stack(frames(3))
    images = [ring[0], ring[1], ring[2].reshape(SIZE[::-1]).T, ring[2].copy()]
    with ready(linenet) as scanner:
        assert scanner.page_lock(ring) == (not fault)
        gpu.uploads.clear()
        assert_alike(linenet, list(scanner.scan(images)), on_cpu(linenet, [each.copy() for each in images]))
    assert gpu.uploads == ["staged" if fault else "direct"] * 2 + ["staged"] * 2


def test_a_scan_that_is_left_unfinished_does_not_spoil_the_next(gpu, linenet):
    with ready(linenet) as scanner:
        next(scanner.scan(frames(5)))
        assert_alike(linenet, list(scanner.scan(frames(3)[::-1])), on_cpu(linenet, frames(3)[::-1]))
        next(scanner.scan(frames(5)))


def test_images_of_any_size_and_tiled_models_use_the_plain_engines(gpu):
    for name, images in (("linenet", [card(200, 300), card(400, 500), card(200, 300)]), ("dta-unet", frames(1))):
        preset = load_preset(name)
        with closing(open_scanner(preset, "auto", 1, pytest.fail)) as scanner:
            scanner.expect([SIZE] if name == "dta-unet" else [])
            assert (scanner.backend, scanner.batch) == ("tensorrt", 1)
            assert_alike(preset, list(scanner.scan(images)), on_cpu(preset, images))


def test_the_stand_in_catches_a_read_before_synchronising(gpu, monkeypatch):
    wait = Lane.wait
    monkeypatch.setattr(Lane, "wait", lambda _: None)
    monkeypatch.setattr(Lane, "close", lambda lane, close=Lane.close: (wait(lane), close(lane)))
    with pytest.raises(BackendError, match="disagrees with the CPU"):
        open_runtime(load_model("linenet"), "tensorrt", 1, pytest.fail)


@pytest.mark.parametrize(("fault", "message"), [("no-driver", "No usable GPU"), ("blank", "disagrees with the CPU")])
def test_falling_back_to_the_cpu_is_said_and_only_allowed_on_auto(gpu, linenet, monkeypatch, fault, message):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    warnings = []
    assert open_scanner(linenet, "auto", 1, warnings.append).backend == "cpu"
    assert warnings[0].startswith("Analysing on the CPU.")
    assert message in warnings[0]
    with pytest.raises(BackendError, match=message):
        open_scanner(linenet, "tensorrt", 1, pytest.fail)


@pytest.mark.parametrize("fault", ["blank-wrapped", "mixed-up"])
def test_a_wrapped_engine_that_is_wrong_gives_way_aloud_to_the_plain_ones(gpu, linenet, monkeypatch, fault):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    warnings = []
    with ready(linenet, warnings.append) as scanner:
        assert "linenet at 410 × 230 disagrees with the CPU" in warnings[0]
        assert (scanner.backend, scanner.batch) == ("tensorrt", 1)
        assert_alike(linenet, list(scanner.scan(frames(2))), on_cpu(linenet, frames(2)))


def test_the_reference_is_worked_out_once(gpu, linenet, monkeypatch):
    ready(linenet).thing.close()
    monkeypatch.setattr(checking, "ExactRuntime", None)
    monkeypatch.setattr("models.runtimes.gpu.proving.ExactRuntime", None)
    with ready(linenet) as scanner:
        assert scanner.batch == STREAMS * FRAMES


def test_a_gpu_that_fails_at_work_is_an_error_in_plain_words(gpu, linenet):
    with ready(linenet) as scanner, pytest.raises(BackendError, match=r"The GPU failed .*illegal memory access"):
        gpu.broken = True
        list(scanner.scan(frames(2)))
