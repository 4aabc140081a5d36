"""The truth about a lining."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points

Kind = Literal["crack", "seepage", "spalling"]

# Defects stay where the reference rig can see them whole.
DEFECT_LIMIT_DEG = 130.0


@dataclass(frozen=True, eq=False)
class Defect:
    """A crack's `paths` are its trunk and then its branches. An area has one, its closed outline.

    `widths_mm` and `hidden` have an array for each path of a crack, and are empty for an area.
    A point is hidden when it is behind a cable or another fitting, or inside a joint or a pocket.
    """

    kind: Kind
    paths: list[Points]
    widths_mm: list[NDArray[np.float64]] = field(default_factory=list)
    hidden: list[NDArray[np.bool_]] = field(default_factory=list)

    @property
    def width_mm(self) -> float | None:
        """The median along the trunk and the branches."""
        return float(np.median(np.concatenate(self.widths_mm))) if self.widths_mm else None

    @property
    def width_max_mm(self) -> float | None:
        return float(np.concatenate(self.widths_mm).max()) if self.widths_mm else None

    @property
    def start_m(self) -> float:
        return min(float(path[:, 0].min()) for path in self.paths)

    @property
    def end_m(self) -> float:
        return max(float(path[:, 0].max()) for path in self.paths)
