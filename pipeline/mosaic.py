"""Pictures of the unrolled lining, made from a run's frames."""

import cv2
import numpy as np

from calibration.tunnel import Points
from pipeline.register.result import Result
from rig.devices import Pixels
from rig.run.reader import Run

_GRID_PX = 16


class Mosaic:
    """In a picture, distance along the track runs to the right and `round` runs down. Black was not imaged."""

    def __init__(self, result: Result) -> None:
        self._survey = survey = result.survey()
        self._run = Run(result.run())
        self._frames = [frame for frame, _ in result.glimpses()]
        corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
        placed = np.array([survey.to_lining(each, corners * (each.width, each.height) - 0.5) for each in self._frames])
        self._low, self._high = placed.min(axis=1), placed.max(axis=1)

    def picture(self, low: Points, m_per_px: float, width: int, height: int) -> Pixels:
        """`low` is the lining point at the top left corner."""
        picture = np.zeros((height, width), np.uint8)
        high = low + np.array([width, height]) * m_per_px
        columns, rows = (-(-side // _GRID_PX) + 1 for side in (width, height))
        grid = np.stack(np.meshgrid(np.linspace(low[0], high[0], columns), np.linspace(low[1], high[1], rows)), -1)
        for index in np.flatnonzero(((self._low < high) & (self._high > low)).all(axis=1)):
            frame = self._frames[index]
            stored = self._run.find(frame.camera, frame.trigger.number)
            if stored and (image := self._run.read(stored, np.empty(frame.width * frame.height, np.uint8))) is not None:
                coarse = self._survey.to_pixels(frame, grid).astype(np.float32)
                steps = np.diag([(columns - 1) / width, (rows - 1) / height, 0])[:2]
                places = cv2.warpAffine(coarse, steps, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
                cv2.remap(image, places, None, cv2.INTER_LINEAR, picture, cv2.BORDER_TRANSPARENT)
        return picture
