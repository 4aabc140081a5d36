"""All that a preset finds in an image. `detect`, `model evaluate` and the stage graph share it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from models.findings import AREAS, FITTINGS, Findings
from models.images import Grey
from models.judge import Judge
from models.presets import Preset
from models.runtimes.choice import Backend, open_scanner
from models.runtimes.cpu import CpuRuntime
from models.scanning import Scan
from models.tracing import Candidates, draw_mask, least_px, trace
from models.verdict import is_look_alike


class Analyser:
    """Make it, use it and close it in one thread."""

    def __init__(self, preset: Preset, backend: Backend, threads: int, warn: Callable[[str], None]) -> None:
        self._preset = preset
        # Its work is small and comes in odd amounts, so it stays on the host.
        self._judge = Judge(preset.judge.manifest, CpuRuntime(preset.judge.onnx, 1)) if preset.judge else None
        self.scanner = open_scanner(preset, backend, threads, warn)

    def analyse(self, images: Sequence[Grey]) -> Iterator[Findings]:
        for image, scan in zip(images, self.scanner.scan(images), strict=True):
            yield self._findings(image, scan)

    def analyse_with_mask(self, image: Grey) -> tuple[Findings, Grey]:
        (scan,) = self.scanner.scan([image])
        findings = self._findings(image, scan)
        if scan.marks:
            return findings, draw_mask(scan.marks, findings.cracks)
        mask = np.zeros(image.shape, np.uint8)
        for left, top, right, bottom in (box.box_px for box in findings.boxes if box.kind == "crack"):
            mask[top:bottom, left:right] = 255
        return findings, mask

    def close(self) -> None:
        self.scanner.close()

    def _findings(self, image: Grey, scan: Scan) -> Findings:
        if not scan.marks:
            return Findings([], [box for box in scan.boxes if box.kind in (*AREAS, *FITTINGS, "crack")])
        boxes, decision = [box for box in scan.boxes if box.kind in (*AREAS, *FITTINGS)], self._preset.decision
        candidates = Candidates(scan.marks, least_px(decision))
        logits = self._judge.logits(image, candidates) if self._judge else candidates.logits
        traced = trace(candidates, logits, decision)
        cracks = [crack for crack in traced if crack.confidence >= decision.sure or not is_look_alike(crack, boxes)]
        return Findings(cracks, boxes)
