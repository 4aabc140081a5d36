"""A sheet of the places where a model and the labels disagree most."""

from pathlib import Path

import cv2
import numpy as np

from models.datasets import Example
from models.images import Grey
from models.scores import Judged

_SIDE_PX = 384
_CAPTION_PX = 22
_COLUMNS, _ROWS = 2, 6
_RIGHT, _FALSE, _MISSED = (80, 220, 0), (40, 40, 255), (255, 170, 0)  # blue, green, red


class WorstCases:
    """Keeps the worst window of each image, at full resolution, beside the same window unmarked."""

    def __init__(self) -> None:
        self._panels: list[tuple[int, Grey]] = []

    def add(self, example: Example, image: Grey, judged: Judged) -> None:
        wrong = np.argwhere(judged.false | judged.missed)
        if not len(wrong):
            return
        blocks, counts = np.unique(wrong // (_SIDE_PX // 2), axis=0, return_counts=True)
        centre = (blocks[counts.argmax()] + 0.5) * (_SIDE_PX // 2)
        top, left = np.clip(centre - _SIDE_PX / 2, 0, np.maximum(np.subtract(image.shape, _SIDE_PX), 0)).astype(int)
        window = np.s_[top : top + _SIDE_PX, left : left + _SIDE_PX]
        panel = np.zeros((_SIDE_PX + _CAPTION_PX, 2 * _SIDE_PX + 8, 3), np.uint8)
        height, width = image[window].shape
        plain, marked = (panel[_CAPTION_PX:, x:][:height, :width] for x in (0, _SIDE_PX))
        plain[:] = marked[:] = image[window][..., None]
        for line, colour in ((judged.right, _RIGHT), (judged.missed, _MISSED), (judged.false, _FALSE)):
            marked[cv2.dilate(line[window].astype(np.uint8), np.ones((2, 2), np.uint8)) > 0] = colour
        false, missed = int(judged.false[window].sum()), int(judged.missed[window].sum())
        caption = f"{example.image.name[-40:]}: {false} px false (red), {missed} missed (blue)"
        cv2.putText(panel, caption, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
        self._panels = sorted([*self._panels, (false + missed, panel)], key=lambda each: -each[0])[: _COLUMNS * _ROWS]

    def write(self, path: Path) -> None:
        """Writes nothing if there was no disagreement."""
        path.unlink(missing_ok=True)
        if panels := [panel for _, panel in self._panels]:
            panels += [np.zeros_like(panels[0])] * (-len(panels) % _COLUMNS)
            sheet = np.vstack([np.hstack(panels[i : i + _COLUMNS]) for i in range(0, len(panels), _COLUMNS)])
            path.write_bytes(cv2.imencode(".png", sheet)[1].data)
