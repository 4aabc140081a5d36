"""Everything on a piece of lining except its cracks, in the order in which it is painted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from sim.lining.canvas import Canvas
from sim.lining.marks import Mark
from sim.lining.region import Region
from sim.lining.strokes import Ribbon


@dataclass(frozen=True)
class Scene:
    """Cracks lie over `stains` and `ink`, and under `fittings`, which hide them, and `threads`."""

    stains: Sequence[Mark] = ()
    ink: Ribbon = field(default_factory=lambda: Ribbon.of([]))
    fittings: Sequence[Mark] = ()
    threads: Ribbon = field(default_factory=lambda: Ribbon.of([]))

    @staticmethod
    def gather(scenes: Sequence[Scene], region: Region) -> Scene:
        """What the scenes have in `region`, later ones on top."""
        return Scene(
            [mark for scene in scenes for mark in scene.stains if mark.touches(region)],
            Ribbon.join([scene.ink for scene in scenes]).within(region),
            [mark for scene in scenes for mark in scene.fittings if mark.touches(region)],
            Ribbon.join([scene.threads for scene in scenes]).within(region),
        )

    def paint_under(self, canvas: Canvas) -> None:
        _paint(self.stains, self.ink, canvas)

    def paint_over(self, canvas: Canvas) -> None:
        _paint(self.fittings, self.threads, canvas)


def hidden(fittings: Sequence[Mark], points: Points, region: Region) -> NDArray[np.bool_]:
    """Which of the points, all in `region`, have one of the fittings in front of them."""
    flags = np.zeros(len(points), np.bool_)
    for fitting in fittings:
        flags |= fitting.covers(points, region)
    return flags


def _paint(marks: Sequence[Mark], lines: Ribbon, canvas: Canvas) -> None:
    for mark in marks:
        if mark.touches(canvas.region):
            mark.paint(canvas)
    lines.paint(canvas)
