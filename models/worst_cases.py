"""A sheet of the places where a model and the labels disagree most. Each is beside the same place unmarked."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from models.boxes import Box, shrink
from models.images import Grey
from models.scores import Judged

_SIDE_PX = 384
_CAPTION_PX = 22
_COLUMNS, _ROWS = 2, 6
_GREEN, _RED, _BLUE = (80, 220, 0), (40, 40, 255), (255, 170, 0)


class WorstCases:
    def __init__(self) -> None:
        self._panels: list[tuple[int, Grey]] = []

    def add_lines(self, name: str, image: Grey, judged: Judged) -> None:
        """Shows the image's worst window, at full resolution."""
        wrong = np.argwhere(judged.false | judged.missed)
        if not len(wrong):
            return
        blocks, counts = np.unique(wrong // (_SIDE_PX // 2), axis=0, return_counts=True)
        centre = (blocks[counts.argmax()] + 0.5) * (_SIDE_PX // 2)
        top, left = np.clip(centre - _SIDE_PX / 2, 0, np.maximum(np.subtract(image.shape, _SIDE_PX), 0)).astype(int)
        window = np.s_[top : top + _SIDE_PX, left : left + _SIDE_PX]
        marked = np.dstack([image[window]] * 3)
        for line, colour in ((judged.right, _GREEN), (judged.missed, _BLUE), (judged.false, _RED)):
            marked[cv2.dilate(line[window].astype(np.uint8), np.ones((2, 2), np.uint8)) > 0] = colour
        false, missed = int(judged.false[window].sum()), int(judged.missed[window].sum())
        self._add(
            false + missed, f"{name[-40:]}: {false} px false (red), {missed} missed (blue)", image[window], marked
        )

    def add_boxes(self, name: str, image: Grey, labels: Sequence[Box], found: Sequence[Box], errors: int) -> None:
        small = shrink(image, _SIDE_PX)
        marked = np.dstack([small] * 3)
        for box, colour in (*((box, _BLUE) for box in labels), *((box, _RED) for box in found)):
            left, top, right, bottom = (round(edge * len(small) / len(image)) for edge in box.box_px)
            cv2.rectangle(marked, (left, top), (right - 1, bottom - 1), colour)
            _write(marked, box.kind, (left + 2, top + 12 if colour == _BLUE else bottom - 4), colour)
        self._add(errors, f"{name[-40:]}: {errors} false or missed. Labels blue, model red", small, marked)

    def write(self, path: Path) -> None:
        """Writes nothing if there was no disagreement."""
        path.unlink(missing_ok=True)
        if panels := [panel for errors, panel in self._panels if errors]:
            panels += [np.zeros_like(panels[0])] * (-len(panels) % _COLUMNS)
            sheet = np.vstack([np.hstack(panels[i : i + _COLUMNS]) for i in range(0, len(panels), _COLUMNS)])
            path.write_bytes(cv2.imencode(".png", sheet)[1].data)

    def _add(self, errors: int, caption: str, plain: Grey, marked: Grey) -> None:
        panel = np.zeros((_CAPTION_PX + _SIDE_PX, 2 * _SIDE_PX + 8, 3), np.uint8)
        for left, picture in ((0, plain[..., None]), (_SIDE_PX, marked)):
            panel[_CAPTION_PX:, left:][: len(plain), : plain.shape[1]] = picture
        _write(panel, caption, (4, 16), (255, 255, 255))
        self._panels = sorted([*self._panels, (errors, panel)], key=lambda each: -each[0])[: _COLUMNS * _ROWS]


def _write(picture: Grey, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
