"""What a preset finds in one image."""

import msgspec

from models.boxes import Box
from models.tracing import Crack

AREAS = ("seepage", "spalling")
FITTINGS = ("joint", "cable")


class Findings(msgspec.Struct, frozen=True):
    """`boxes` are areas and fittings. They are cracks too, where no model traces those."""

    cracks: list[Crack]
    boxes: list[Box]
