"""The eight ways to lay an image down."""

from typing import Any, NamedTuple

import cv2
from numpy.typing import NDArray


class Turn(NamedTuple):
    """Mirroring top to bottom, mirroring left to right, and then transposing."""

    down: int
    across: int
    transposed: int

    def apply(self, image: NDArray[Any]) -> NDArray[Any]:
        return cv2.transpose(self._mirrored(image)) if self.transposed else self._mirrored(image)

    def undo(self, image: NDArray[Any]) -> NDArray[Any]:
        return self._mirrored(cv2.transpose(image) if self.transposed else image)

    def _mirrored(self, image: NDArray[Any]) -> NDArray[Any]:
        return cv2.flip(image, self.across - 2 * self.down * self.across) if self.down or self.across else image


TURNS = [
    Turn(*each) for each in ((0, 0, 0), (1, 1, 1), (0, 1, 0), (1, 0, 1), (1, 1, 0), (0, 0, 1), (1, 0, 0), (0, 1, 1))
]
