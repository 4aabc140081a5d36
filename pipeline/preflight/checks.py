"""The outcome of one check."""

from typing import Literal

import msgspec

Status = Literal["OK", "NOTE", "OVERRIDDEN", "NO-GO"]


class Check(msgspec.Struct, frozen=True, tag="check"):
    """A failure's `text` names the fix. Only a judgement of a picture's quality `may_override`."""

    device: str
    status: Status
    text: str
    may_override: bool = False

    def __str__(self) -> str:
        return f"{self.status:<11}{self.device:<12}{self.text}"
