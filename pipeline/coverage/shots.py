"""Every frame that a run should have given: where it lies on the lining, and what became of it."""

from collections import defaultdict
from itertools import groupby
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.coverage.glimpses import Glimpse
from pipeline.register.result import Result
from pipeline.track.survey import Survey
from rig import picture
from rig.events import Flaw, Frame, Loss, Trigger
from rig.run.reader import Run

NOT_ANALYSED = "not analysed"

_OBSCURED_FRAMES = 3  # dirt stays on a lens, but a stain passes


class Fate(msgspec.Struct, frozen=True, gc=False):
    state: Literal["good", "poor", "missed"]
    camera: int
    cause: str = ""


class Shots(msgspec.Struct, frozen=True):
    """`boxes` has each frame's start, end, round start and round end in metres. `fate_of` indexes `fates`."""

    boxes: Points
    fate_of: NDArray[np.intp]
    fates: list[Fate]
    uncertain: int


class _Account:
    """What the run's log and the summary say, by (camera, trigger number)."""

    def __init__(self, result: Result, names: list[str]) -> None:
        events = list(Run(result.run()).events)
        self.triggers = {event.number: event for event in events if isinstance(event, Trigger)}
        self.lost = {(e.camera, e.trigger.number): e.cause for e in events if isinstance(e, Loss)}
        self.flawed = {(e.camera, e.trigger.number): e.cause for e in events if isinstance(e, Flaw)}
        if summary := result.summary():
            for causes, gaps in ((self.lost, summary.gaps), (self.flawed, summary.poorly_imaged)):
                for gap in gaps:
                    camera = names.index(gap.camera)
                    causes.update({(camera, gap.first_trigger + each): gap.cause for each in range(gap.frames)})


def shots(result: Result, survey: Survey) -> Shots:
    cameras = survey.manifest.config.cameras
    account = _Account(result, [camera.name for camera in cameras])
    seen: defaultdict[int, list[tuple[Frame, Glimpse]]] = defaultdict(list)
    for pair in result.glimpses():
        seen[pair[0].camera].append(pair)
        account.triggers[pair[0].trigger.number] = pair[0].trigger
    triggers = [account.triggers[number] for number in sorted(account.triggers)]
    if not triggers:
        return Shots(np.empty((0, 4)), np.empty(0, np.intp), [], 0)
    numbers = np.array([trigger.number for trigger in triggers])
    metres = np.array([survey.metres(trigger) for trigger in triggers])
    boxes, fate_of, fates = [], [], dict[Fate, int]()
    for camera, settings in enumerate(cameras):
        frames = [frame for frame, _ in seen[camera]]
        flaws = _flaws([glimpse.quality for _, glimpse in seen[camera]], bool(survey.manifest.mm_per_px))
        judged = {frame.trigger.number: flaw for frame, flaw in zip(frames, flaws, strict=True)}
        good = fates.setdefault(Fate("good", camera), len(fates))
        for number in numbers.tolist():
            if number not in judged:
                fate = Fate("missed", camera, account.lost.get((camera, number), NOT_ANALYSED))
            elif flaw := account.flawed.get((camera, number)) or judged[number]:
                fate = Fate("poor", camera, flaw)
            else:
                fate_of.append(good)
                continue
            fate_of.append(fates.setdefault(fate, len(fates)))
        beside_m = sum(other.width for other in cameras[:camera]) * (survey.manifest.mm_per_px or 0) / 1000
        nominal = Frame(camera, triggers[0], settings.width, settings.height, shift_m=(0, beside_m))
        boxes.append(_offsets(survey, frames or [nominal], numbers) + np.outer(metres, [1, 1, 0, 0]))
    uncertain = sum(frame.uncertain for pairs in seen.values() for frame, _ in pairs)
    return Shots(np.concatenate(boxes), np.array(fate_of, np.intp), list(fates), uncertain)


def _flaws(qualities: list[picture.Quality], flat: bool) -> list[str | None]:
    usual = picture.usual(qualities, steady=not flat)
    flaws: list[str | None] = []
    for flaw, same in groupby(quality.flaw(usual) for quality in qualities):
        count = len(list(same))
        flaws += [None if flaw == picture.DIRTY and (flat or count < _OBSCURED_FRAMES) else flaw] * count
    return flaws


def _offsets(survey: Survey, frames: list[Frame], numbers: NDArray[np.intp]) -> Points:
    """One camera's box for each trigger, relative to the vehicle. A missing frame takes a neighbour's."""
    index_of: dict[tuple[int, int], int] = {}
    sizes = [index_of.setdefault((frame.width, frame.height), len(index_of)) for frame in frames]
    examples = dict(zip(sizes, frames, strict=True))
    footprints = np.array([_footprint(survey, examples[size]) for size in range(len(examples))])
    offsets = footprints[sizes] + np.array([frame.shift_m for frame in frames]).repeat(2, axis=1)
    nearest = np.searchsorted([frame.trigger.number for frame in frames], numbers).clip(max=len(frames) - 1)
    placed: Points = offsets[nearest]
    return placed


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
