"""What is known of each trigger, in arrays. A night has too many triggers to keep an object for each."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from rig.events import Flaw, Loss, Trigger
from rig.run.account import Gap, gap_at
from rig.run.manifest import Manifest

_FIELDS = len(Trigger.__struct_fields__) - 1  # its number is its place


class Column(Mapping[int, int]):
    """Whole numbers by trigger number, in that order. Adding is quick if they come roughly in order."""

    def __init__(self) -> None:
        self._numbers, self._values = array("q"), array("q")

    def add(self, number: int, value: int) -> None:
        """The first for each trigger stands."""
        at = bisect_left(self._numbers, number)
        if at == len(self._numbers) or self._numbers[at] != number:
            self._numbers.insert(at, number)
            self._values.insert(at, value)

    def __getitem__(self, number: int) -> int:
        at = bisect_left(self._numbers, number)
        if at == len(self._numbers) or self._numbers[at] != number:
            raise KeyError(number)
        return self._values[at]

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


class Labels[T: Hashable](Mapping[int, T]):
    """A column of things of which few differ, such as causes."""

    def __init__(self) -> None:
        self._column = Column()
        self._labels: list[T] = []
        self._places: dict[T, int] = {}

    def add(self, number: int, label: T) -> None:
        if (place := self._places.setdefault(label, len(self._labels))) == len(self._labels):
            self._labels.append(label)
        self._column.add(number, place)

    def __getitem__(self, number: int) -> T:
        return self._labels[self._column[number]]

    def __iter__(self) -> Iterator[int]:
        return iter(self._column)

    def __len__(self) -> int:
        return len(self._column)


class Triggers(Sequence[Trigger]):
    """Numbered from 0 without gaps. One that isn't known takes its predecessor's place and time."""

    def __init__(self, known: Iterable[Trigger] = ()) -> None:
        self._table = array("q")
        self._known = bytearray()
        self._is_filled = True
        for trigger in known:
            self.add(trigger)

    def add(self, trigger: Trigger) -> None:
        number = trigger.number
        self.lengthen(number + 1)
        row = trigger.count, trigger.time_ns, trigger.count_slack, trigger.slack_ns
        self._table[number * _FIELDS : (number + 1) * _FIELDS] = array("q", row)
        self._known[number] = True
        self._is_filled = False

    def lengthen(self, total: int) -> None:
        if (more := total - len(self)) > 0:
            self._is_filled = False
            self._table.frombytes(bytes(more * _FIELDS * self._table.itemsize))
            self._known += bytes(more)

    def knows(self, number: int) -> bool:
        return 0 <= number < len(self) and bool(self._known[number])

    @property
    def is_whole(self) -> bool:
        return 0 not in self._known

    def column(self, field: str) -> NDArray[np.int64]:
        return np.array(self._filled()[Trigger.__struct_fields__.index(field) - 1 :: _FIELDS], np.int64)

    def __len__(self) -> int:
        return len(self._known)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sequence)
            and len(self) == len(other)
            and all(map(Trigger.__eq__, self, other, strict=True))
        )

    @overload
    def __getitem__(self, at: int) -> Trigger: ...

    @overload
    def __getitem__(self, at: slice) -> Sequence[Trigger]: ...

    def __getitem__(self, at: int | slice) -> Trigger | Sequence[Trigger]:
        if isinstance(at, slice):
            numbers = range(len(self))[at]
            chosen = (self[number] for number in numbers)
            return Triggers(chosen) if (numbers.start, numbers.step) == (0, 1) else list(chosen)
        number = range(len(self))[at]
        return Trigger(number, *self._filled()[number * _FIELDS : (number + 1) * _FIELDS])

    def _filled(self) -> array[int]:
        if not self._is_filled:
            number = 0
            while (number := self._known.find(0, number + 1)) > 0:
                at = number * _FIELDS
                self._table[at : at + 2] = self._table[at - _FIELDS : at - _FIELDS + 2]
            self._is_filled = True
        return self._table


class Setbacks:
    """Frames that were lost, or that were poor, in any order. `causes` is by camera and then by trigger number."""

    def __init__(self, setbacks: Iterable[Loss | Flaw] = ()) -> None:
        self.causes: defaultdict[int, Labels[str]] = defaultdict(Labels)
        self._counts = Column()
        self._frames = 0
        self += setbacks

    def add(self, setback: Loss | Flaw) -> None:
        causes = self.causes[setback.camera]
        before = len(causes)
        causes.add(setback.trigger.number, setback.cause)
        self._counts.add(setback.trigger.number, setback.trigger.count)
        self._frames += len(causes) - before

    def __iadd__(self, setbacks: Iterable[Loss | Flaw]) -> Self:
        for setback in setbacks:
            self.add(setback)
        return self

    def __len__(self) -> int:
        return self._frames

    def gaps(self, manifest: Manifest) -> list[Gap]:
        found = []
        for camera, causes in sorted(self.causes.items()):
            # Along a stretch, a frame's number and its place in the column keep in step.
            for (cause, _), stretch in groupby(enumerate(causes), lambda each: (causes[each[1]], each[1] - each[0])):  # noqa: B023
                numbers = array("q", (number for _, number in stretch))
                counts = array("q", (self._counts[number] for number in numbers))
                gap = Gap(manifest.config.cameras[camera].name, cause, len(numbers), numbers[0], "", "", 0, 0)
                ends_m = [manifest.metres(min(counts)), manifest.metres(max(counts))]
                found.append(gap_at(gap, ends_m, manifest.start.notation.write))
        return found
