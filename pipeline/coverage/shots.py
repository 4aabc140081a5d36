"""Every frame that a run should have given: where it lies on the lining, and what became of it."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.coverage.glimpses import Glimpse
from pipeline.register.result import Result
from pipeline.track.survey import Survey
from rig import picture
from rig.events import Frame, Trigger
from rig.run.account import Gap
from rig.run.ledger import Labels
from rig.run.reader import Run

NOT_ANALYSED = "not analysed"

_OBSCURED_FRAMES = 3  # dirt stays on a lens, but a stain passes
_SAMPLE = 256  # frames of each camera say what it usually sees

_Judged = tuple[Frame, str | None]  # and its flaw


class Fate(msgspec.Struct, frozen=True, gc=False):
    state: Literal["good", "poor", "missed"]
    camera: int
    cause: str = ""


class Shots(msgspec.Struct, frozen=True):
    """`boxes` has a start, end, round start and round end in metres. `fate_of` indexes `fates`.

    A box is one camera's frames, for as long as they overlap and fare alike.
    """

    boxes: Points
    fate_of: NDArray[np.intp]
    fates: list[Fate]
    uncertain: int


def shots(result: Result, survey: Survey) -> Shots:
    log, glimpses, cameras = Run(result.run()).log, result.glimpses(), survey.manifest.config.cameras
    triggers, analysed, uncertain = log.triggers, Counter[int](), 0
    for frame, _ in glimpses.values():
        analysed[frame.camera] += 1
        uncertain += frame.uncertain
        if not triggers.knows(frame.trigger.number):
            triggers.add(frame.trigger)
    numbers = np.fromiter((number for number in range(len(triggers)) if triggers.knows(number)), np.intp)
    places_m = survey.metres_of(triggers.column("count"))
    summary, flat = result.summary(), bool(survey.manifest.mm_per_px)
    boxes, fate_of, fates = array("d"), array("q"), dict[Fate, int]()
    for camera, settings in enumerate(cameras):
        lost = _causes(summary.gaps if summary else [], settings.name)
        poor = _causes(summary.poorly_imaged if summary else [], settings.name)
        judged = _judged(partial(glimpses.values, 0, len(triggers) - 1, camera), analysed[camera], flat)
        footprints = dict[tuple[int, int], list[float]]()
        for number, frame, flaw in _paired(map(int, numbers), judged, _nominal(survey, camera)):
            if frame.trigger.number != number:
                fate = Fate("missed", camera, lost.get(number) or log.lost.causes[camera].get(number, NOT_ANALYSED))
            elif cause := poor.get(number) or log.poor.causes[camera].get(number) or flaw:
                fate = Fate("poor", camera, cause)
            else:
                fate = Fate("good", camera)
            if (size := (frame.width, frame.height)) not in footprints:
                footprints[size] = _footprint(survey, replace(frame, trigger=triggers[number])).tolist()
            (start, end, left, right), (along, aside), at_m = footprints[size], frame.shift_m, float(places_m[number])
            box = start + along + at_m, end + along + at_m, left + aside, right + aside
            _lay(boxes, fate_of, box, fates.setdefault(fate, len(fates)))
    return Shots(np.asarray(boxes).reshape(-1, 4), np.asarray(fate_of, np.intp), list(fates), uncertain)


def _causes(gaps: list[Gap], camera: str) -> Labels[str]:
    causes = Labels[str]()
    for gap in gaps:
        for number in range(gap.first_trigger, gap.first_trigger + gap.frames) if gap.camera == camera else ():
            causes.add(number, gap.cause)
    return causes


def _judged(seen: Callable[[], Iterator[tuple[Frame, Glimpse]]], count: int, flat: bool) -> Iterator[_Judged]:
    sample = [glimpse.quality for _, glimpse in islice(seen(), 0, None, 1 + count // _SAMPLE)]
    usual = picture.usual(sample, steady=not flat)
    for flaw, same in groupby(seen(), lambda each: each[1].quality.flaw(usual)):
        firsts = list(islice(same, _OBSCURED_FRAMES))
        passes = flaw == picture.DIRTY and (flat or len(firsts) < _OBSCURED_FRAMES)
        yield from ((frame, None if passes else flaw) for frame, _ in chain(firsts, same))


def _paired(
    numbers: Iterable[int], judged: Iterator[_Judged], nominal: Frame
) -> Iterator[tuple[int, Frame, str | None]]:
    """Each trigger with its frame or, if that is missing, with a neighbour's."""
    current = next(judged, (nominal, None))
    for number in numbers:
        while current[0].trigger.number < number and (following := next(judged, None)):
            current = following
        yield number, *current


def _nominal(survey: Survey, camera: int) -> Frame:
    """For a camera of which no frame was analysed. It is of no trigger."""
    cameras = survey.manifest.config.cameras
    beside_m = sum(other.width for other in cameras[:camera]) * (survey.manifest.mm_per_px or 0) / 1000
    return Frame(camera, Trigger(-1, 0, 0), cameras[camera].width, cameras[camera].height, shift_m=(0, beside_m))


def _lay(boxes: array[float], fate_of: array[int], box: tuple[float, float, float, float], fate: int) -> None:
    start, end, left, right = box
    alike = bool(fate_of) and (fate_of[-1], boxes[-2], boxes[-1]) == (fate, left, right)
    if alike and start <= boxes[-3] and end >= boxes[-4]:
        boxes[-4], boxes[-3] = min(boxes[-4], start), max(boxes[-3], end)
    else:
        boxes.extend(box)
        fate_of.append(fate)


def _footprint(survey: Survey, frame: Frame) -> Points:
    """A frame is barrel-shaped on the lining, so this is as long and as wide as its narrowest parts."""
    steps = np.linspace(0, 1, 9)
    pixels = np.stack(np.meshgrid(steps * frame.width, steps * frame.height), axis=-1) - 0.5
    grid = survey.to_lining(frame, pixels) - frame.shift_m - (survey.metres(frame.trigger), 0)
    if np.ptp(grid[4, :, 0]) > np.ptp(grid[:, 4, 0]):  # the camera is on its side
        grid = grid.swapaxes(0, 1)
    middle, half = grid[[0, -1], :, 0].mean(), np.abs(grid[0, :, 0] - grid[-1, :, 0]).min() / 2
    sides = np.sort(grid[:, [0, -1], 1], axis=1)
    return np.array([middle - half, middle + half, sides[:, 0].max(), sides[:, 1].min()])
