"""Pictures of defects, with their contrast stretched for paper, and a scale bar."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import msgspec
import numpy as np

from calibration.tunnel import Points
from pipeline.handover.dossier import Dossier
from pipeline.machine import cores
from pipeline.mosaic import Mosaic
from pipeline.mosaic.axes import round_step
from pipeline.register.records import Defect
from pipeline.review.records import is_traced
from rig.devices import Pixels

CLOSE_UP_PX = (320, 200)
WHOLE_PX = (896, 560)

_MARGIN = 1.3
_BRIDGED_M = 0.5  # the middle of a defect may lie in a hole
_JPEG_QUALITY = 75
_MOST_THREADS = 8
_PAPER_GREY, _CONTRAST = 160, 1.4


class Window(msgspec.Struct, frozen=True):
    """A part of the lining, and the size of its picture."""

    centre: Points
    m_per_px: float
    size_px: tuple[int, int]

    @property
    def low(self) -> Points:
        return self.centre - np.multiply(self.size_px, self.m_per_px / 2)


class Photographs(msgspec.Struct, frozen=True):
    """JPEG files by defect ID. `caution` says what was left out, if anything was."""

    close_ups: dict[str, bytes]
    wholes: dict[str, bytes]
    caution: list[str]


def whole(defect: Defect, finest_m_per_px: float, size_px: tuple[int, int] = WHOLE_PX) -> Window:
    points = np.concatenate(defect.lines)
    low, high = points.min(axis=0), points.max(axis=0)
    return Window((low + high) / 2, max(finest_m_per_px, *((high - low) * _MARGIN / size_px)), size_px)


def close_up(defect: Defect, finest_m_per_px: float) -> Window:
    """The middle of a crack at full resolution, since a fine one would vanish from a small picture of all of it."""
    if not is_traced(defect.row):
        return whole(defect, finest_m_per_px, CLOSE_UP_PX)
    return Window(np.array(defect.middle), finest_m_per_px, CLOSE_UP_PX)


def readable(mosaic: Mosaic, point: Points) -> bool:
    """Whether any frame near that point is whole on disk. The mosaic would make do with thumbnails."""
    footprints = mosaic.footprints
    over = [index for index, _ in footprints.touching(point - _BRIDGED_M, point + _BRIDGED_M)]
    over.sort(key=lambda index: np.abs(footprints.boxes[index].mean(axis=0) - point).sum())
    frames = (footprints.frames[index] for index in over)
    return any(mosaic.frames.image(frame.camera, frame.trigger.number, 0) is not None for frame in frames)


def photograph(mosaic: Mosaic, window: Window) -> bytes | None:
    if not readable(mosaic, window.centre):
        return None
    picture = mosaic.picture(window.low, window.m_per_px, *window.size_px)
    if not picture.any():
        return None
    picture = _stretched(picture)
    width, height = window.size_px
    bar_m = round_step(width * window.m_per_px / 10)
    end, text = 8 + round(bar_m / window.m_per_px), f"{bar_m * 1000:g} mm"
    (text_px, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    picture[height - 20 :, : end + text_px + 12] //= 3
    picture[height - 12 : height - 8, 8:end] = 255
    cv2.putText(picture, text, (end + 6, height - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,), 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _stretched(picture: Pixels) -> Pixels:
    """A hairline is only a little darker than the concrete. All pictures gain alike, so that they can be compared."""
    shown = picture[picture > 0]
    middle = float(np.median(shown[:: 1 + len(shown) // 4096]))
    levels = (_PAPER_GREY * (1 + _CONTRAST * (np.arange(256) / middle - 1))).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(picture, levels), np.uint8)


def develop(wanted: list[tuple[Mosaic, Window]], advance: Callable[[], None]) -> list[bytes | None]:
    """On several cores, and in order along the track, since neighbours share frames."""
    order = sorted(range(len(wanted)), key=lambda index: wanted[index][1].centre[0])
    jpegs: list[bytes | None] = [None] * len(wanted)
    with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as pool:
        for index, jpeg in zip(order, pool.map(lambda index: photograph(*wanted[index]), order), strict=True):
            jpegs[index] = jpeg
            advance()
    return jpegs


def shot_list(dossier: Dossier, most: int) -> dict[tuple[str, bool], Window]:
    """By defect ID, and whether it is of the whole defect, as a severe one's page needs."""
    chosen = dossier.worst_first[:most]
    close_ups = {(each.row.id, False): close_up(each, dossier.m_per_px) for each in chosen}
    return close_ups | {(each.row.id, True): whole(each, dossier.m_per_px) for each in chosen[: len(dossier.severe)]}


def take(dossier: Dossier, most: int, advance: Callable[[], None]) -> Photographs:
    taken, windows, total = Photographs({}, {}, []), shot_list(dossier, most), len(dossier.defects)
    jpegs = develop([(dossier.mosaic, window) for window in windows.values()], advance)
    for (name, is_whole), jpeg in zip(windows, jpegs, strict=True):
        if jpeg:
            (taken.wholes if is_whole else taken.close_ups)[name] = jpeg
    if total > most:
        taken.caution.append(
            f"Pictures were made of only the worst {most:,} of {total:,} defects. "
            f"For all of them, make the report with --pictures {total}."
        )
    if unread := jpegs.count(None):
        taken.caution.append(f"Pictures whose frames are lost or can't be read: {unread:,}. Verify the run.")
    return taken
