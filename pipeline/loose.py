"""Finds cracks in loose images, outside any run."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import filterfalse
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import msgspec

from calibration.errors import InputError
from calibration.gauge import Gauge
from calibration.grades import Grades
from models.analyser import Analyser
from models.errors import ModelInputError
from models.findings import FITTINGS, Findings
from models.images import Grey, list_images, read_grey
from models.presets import Preset
from models.runtimes.choice import Backend
from pipeline.gauging.flat import Size, crack_sizes
from pipeline.gauging.pooling import GAUGE_ON_SITE
from pipeline.machine import cores
from pipeline.masks import is_mask, mask_paths, write_mask

FILE = "detections.json"


class Detection(msgspec.Struct, frozen=True, omit_defaults=True):
    """`box_px` is left, top, right, bottom, with right and bottom just outside. A crack's bounds its centreline."""

    image: str
    kind: str
    confidence: float
    box_px: tuple[int, int, int, int]
    path: str
    mask: str
    centreline_px: list[list[tuple[int, int]]] | None = None
    length_px: float | None = None
    length_mm: float | None = None
    width_mm: float | None = None
    width_max_mm: float | None = None
    width_low_mm: float | None = None
    width_high_mm: float | None = None
    grade: str | None = None
    note: str | None = None


def gather(paths: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Each image once, with the path of its mask. In a folder, masks from an earlier time are no input."""
    images: dict[Path, Path] = {}
    for path in paths:
        if not (found := list(filterfalse(is_mask, list_images(path))) if path.is_dir() else [path]):
            raise InputError(f"{path}: no images in that folder. Check the path.")
        images |= {image.parent.resolve() / image.name: image for image in found}
    return mask_paths(images.values(), out)


class LooseDetector:
    """`unreadable` collects the errors of images that were passed over, and `warnings` those of the runtime."""

    def __init__(
        self, preset: Preset, backend: Backend, mm_per_px: float | None, gauge: Gauge, grades: Grades, bits: int | None
    ) -> None:
        self.unreadable: list[str] = []
        self.warnings: set[str] = set()
        self._preset = preset
        self._backend = backend
        self._mm_per_px = mm_per_px
        self._gauge = gauge
        self._grades = grades
        self._bits = bits

    def detect(self, masks: dict[Path, Path], out: Path, on_image: Callable[[], None]) -> list[Detection]:
        out.mkdir(parents=True, exist_ok=True)
        waiting: SimpleQueue[Path] = SimpleQueue()
        found: dict[Path, list[Detection]] = {}
        for image in masks:
            waiting.put(image)
        workers = min(cores(), len(masks))

        def work() -> None:
            with closing(Analyser(self._preset, self._backend, cores() // workers, self.warnings.add)) as analyser:
                while image := _take(waiting):
                    found[image] = self._detect_one(analyser, image, masks[image])
                    on_image()

        with ThreadPoolExecutor(workers) as pool:
            try:
                for future in [pool.submit(work) for _ in range(workers)]:
                    future.result()
            finally:
                while _take(waiting):
                    pass
        detections = [detection for image in masks for detection in found[image]]
        (out / FILE).write_bytes(b"[\n%s\n]\n" % b",\n".join(map(msgspec.json.encode, detections)))
        return detections

    def _detect_one(self, analyser: Analyser, image: Path, mask_path: Path) -> list[Detection]:
        try:
            findings, mask = analyser.analyse_with_mask(pixels := read_grey(image, self._bits))
        except ModelInputError as error:
            self.unreadable.append(str(error))
            return []
        write_mask(mask_path, mask)
        return list(self._detections(image, mask_path, findings, pixels))

    def _detections(self, image: Path, mask: Path, findings: Findings, pixels: Grey) -> Iterator[Detection]:
        detection = partial(Detection, image=_text(image.name), path=_text(image), mask=_text(mask.name))
        sizes = crack_sizes(pixels, findings.cracks, self._mm_per_px, self._gauge)
        for crack, size in zip(findings.cracks, sizes, strict=True):
            xs, ys = zip(*(point for path in crack.paths for point in path), strict=True)
            yield detection(
                kind="crack",
                confidence=crack.confidence,
                box_px=(min(xs), min(ys), max(xs) + 1, max(ys) + 1),
                centreline_px=crack.paths,
                length_px=round(size.length_px, 1),
                **self._measurements(size),
            )
        for box in findings.boxes:
            if box.kind not in FITTINGS:
                yield detection(kind=box.kind, confidence=box.confidence, box_px=box.box_px)

    def _measurements(self, size: Size) -> dict[str, Any]:
        if not self._mm_per_px:
            return {}
        measured: dict[str, Any] = {"length_mm": round(size.length_px * self._mm_per_px, 1)}
        if width := size.width:
            note = GAUGE_ON_SITE if width.straddles(self._grades) else None
            measured |= msgspec.structs.asdict(width) | {"grade": self._grades.of(width.width_mm), "note": note}
        return measured


def _take(waiting: SimpleQueue[Path]) -> Path | None:
    try:
        return waiting.get_nowait()
    except Empty:
        return None


def _text(name: str | Path) -> str:
    """A file's name needn't be UTF-8, but JSON must."""
    return os.fsencode(name).decode(errors="backslashreplace")
