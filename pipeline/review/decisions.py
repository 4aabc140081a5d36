"""What an engineer decided about each defect."""

from pipeline.register.records import Defect
from pipeline.register.result import Result


def reviewed(result: Result) -> list[Defect]:
    """The register by chainage, with each decision applied. `review` is "confirmed", "rejected" or None."""
    return list(result.defects())
