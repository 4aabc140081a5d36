"""The surveyed points of a run: what the crew typed, and what a marker list says."""

import math
import re
from collections.abc import Sequence

import msgspec
import numpy as np

from calibration.chainage import Notation, read_chainage
from calibration.errors import InputError
from calibration.notations import NoChainageError, compact
from pipeline.track.records import Finding, ListedMarker
from rig.events import Marker
from rig.run.ledger import Triggers
from rig.run.manifest import Manifest
from rig.run.records import Continued

_ALIGNED_M = 0.01  # how well the cameras can be stopped at a marker
_SAME_PLACE_M = 0.05
_REACTION_S = 0.15
_LISTED_M = {"wheel": 0.02, "seen": 0.005}


class Passing(msgspec.Struct, frozen=True):
    """A point that was `beyond_m` ahead of where the vehicle was at that trigger.

    The wheel `rolled` that far, or else the point was seen in the trigger's frames.
    """

    trigger: int
    beyond_m: float
    error_m: float
    rolled: bool = True

    def is_at(self, other: Passing) -> bool:
        return self.trigger == other.trigger and abs(self.beyond_m - other.beyond_m) <= _SAME_PLACE_M


class Surveyed(msgspec.Struct, frozen=True):
    name: str
    chainage_m: float
    passing: Passing


def typed_ring(text: str) -> int | None:
    """The number, if the text is like "ring 1234" or "R1234"."""
    match = re.fullmatch(r"R(?:ING)?[.#]?(\d{1,7})", compact(text))
    return int(match[1]) if match else None


def ring_number(text: str) -> int | None:
    """Where a ring is expected, the number alone will do."""
    plain = re.sub(r"(?<=\d)[.,](?:(?=\d{3}$)|0$)", "", compact(text))  # as a spreadsheet may have formatted it
    return typed_ring(f"R{plain}" if plain.isdecimal() else plain)


def marker_key(text: str, line: Notation) -> str:
    """The same for a marker's name, or for its chainage, however that is written."""
    try:
        return line.write(read_chainage(text, line=line).metres)
    except InputError:
        return compact(text)


class Markers:
    """`rings` were typed as the vehicle passed them. Text that isn't a chainage is a note, and is left alone.

    `restarts` are the first triggers of the legs that were added after a break.
    """

    def __init__(
        self, manifest: Manifest, triggers: Triggers, typed: Sequence[Marker], listed: Sequence[ListedMarker]
    ) -> None:
        self.surveyed: list[Surveyed] = []
        self.rings: list[tuple[int, Passing]] = []
        self.findings: list[Finding] = []
        self.restarts = sorted({m.first for m in typed if isinstance(m, Continued) and 0 < m.first < len(triggers)})
        self._triggers, self._m_per_count = triggers, manifest.config.wheel.m_per_count
        self._times_ns = np.maximum.accumulate(triggers.column("time_ns"))
        line = manifest.start.notation
        named = {marker_key(each.given, line): each.chainage for each in listed if each.by == "marker"}
        # One that was refused when it was typed keeps its place, and the crew's next try has the same time.
        for _, marker in sorted({(marker.time_ns, marker.count): marker for marker in typed}.items()):
            text = named.get(marker_key(marker.text, line), marker.text)
            if (ring := typed_ring(text)) is not None:
                self.rings.append((ring, self._typed_at(marker)))
            else:
                self._add(marker.text, text, self._typed_at(marker), line)
        for each in listed:
            if each.by in _LISTED_M and each.trigger < len(triggers):
                beyond_m = (each.count - triggers[each.trigger].count) * self._m_per_count
                passing = Passing(each.trigger, beyond_m, _LISTED_M[each.by], each.by == "wheel")
                self._add(f"{each.by} {each.given}", each.chainage, passing, line)

    def _add(self, name: str, chainage: str, passing: Passing, line: Notation) -> None:
        """It corrects any earlier one at the same place."""
        try:
            chainage_m = read_chainage(chainage, line=line).metres
        except NoChainageError:
            return
        except InputError as error:
            self.findings.append(Finding("marker", f"The marker {name} isn't used: {error}"))
            return
        for earlier in [each for each in self.surveyed if each.passing.is_at(passing)]:
            if abs(earlier.chainage_m - chainage_m) > _SAME_PLACE_M:
                self.surveyed.remove(earlier)
                text = f"The marker {earlier.name} isn't used, as {name} was given later at the same place."
                self.findings.append(Finding("marker", text, chainage_m, chainage_m))
        self.surveyed.append(Surveyed(name, chainage_m, passing))

    def _typed_at(self, marker: Marker) -> Passing:
        """After backing up, the same count comes twice, so the time says which trigger it follows."""
        number = max(int(np.searchsorted(self._times_ns, marker.time_ns, "right")) - 1, 0)
        last = self._triggers[number]
        # A leg starts from a standstill, and the step across a break is none that the wheel rolled.
        if isinstance(marker, Continued) or number + 1 in self.restarts:
            return Passing(number, (marker.count - last.count) * self._m_per_count, _ALIGNED_M, rolled=False)
        until = self._triggers[number + 1] if number + 1 < len(self._triggers) else marker
        speed_m_s = (until.count - last.count) * self._m_per_count / max((until.time_ns - last.time_ns) / 1e9, 0.01)
        error_m = math.hypot(_ALIGNED_M, speed_m_s * _REACTION_S)
        return Passing(number, (marker.count - last.count) * self._m_per_count, error_m)
