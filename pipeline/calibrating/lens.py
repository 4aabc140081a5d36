"""`calibrate lens`: from a folder of photographs to a lens file."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from calibration.errors import InputError
from calibration.fitting.boards import Charuco, Chessboard, Corners
from calibration.fitting.lens import LensFit, fit_lens
from calibration.lens_file import write_lens
from models.images import list_images, read_grey
from pipeline.calibrating import pictures

_WIDEST_MARGIN = 0.15
_PANEL_PX = 720
_PIN_PX = 8  # the length in the picture of a typical residual


class Album(msgspec.Struct, frozen=True):
    """By each photograph's path. None where it doesn't show the board."""

    size_px: tuple[int, int]
    corners: dict[str, Corners | None]


def list_photos(paths: Sequence[Path]) -> list[Path]:
    listed = [each for path in paths for each in (list_images(path) if path.is_dir() else [path])]
    if not (photos := [each for each in dict.fromkeys(listed) if not each.name.endswith(pictures.SUFFIX)]):
        raise InputError(f"{paths[0]} holds no images. Give the folder with the photos of the board.")
    return photos


def search(photos: Sequence[Path], board: Chessboard | Charuco, done: Callable[[], None]) -> Album:
    sizes, corners = {}, {}
    for path in photos:
        image = read_grey(path)
        corners[str(path)] = board.find(image)
        if corners[str(path)]:
            sizes[path] = (image.shape[1], image.shape[0])
        done()
    if not sizes:
        raise InputError(f"No photo shows a {board.columns}x{board.rows} board. {_hint(photos, board)}")
    usual = Counter(sizes.values()).most_common(1)[0][0]
    for path, size in sizes.items():
        if size != usual:
            raise InputError(
                f"{path} is {size[0]} × {size[1]}, and the others are {usual[0]} × {usual[1]}. "
                "Give only one camera's photos, none of them turned, cropped or resized."
            )
    return Album(usual, corners)


def calibrate_lens(album: Album, out: Path) -> Iterator[str]:
    """Writes the lens and its picture, and yields the lines of the report."""
    fit = fit_lens({name: corners for name, corners in album.corners.items() if corners}, album.size_px)
    write_lens(out, fit.lens, album.size_px, {"nframes": len(fit.photos), "avg_reprojection_error": fit.rms_px})
    _draw(fit, album.size_px, picture := out.with_suffix(pictures.SUFFIX))
    width = max(map(len, ["Photo", *album.corners]))
    yield f"{'Photo':<{width}}  Corners  Tilt  RMS px"
    for name, corners in album.corners.items():
        if photo := fit.photos.get(name):
            yield f"{name:<{width}}  {len(photo.pixels):>7}  {photo.tilt_deg:>3.0f}°  {photo.rms_px:>6.2f}"
        else:
            yield f"{name:<{width}}  left out: {'it fits far worse than the rest' if corners else 'no board found'}"
    (fx, fy), (cx, cy) = fit.lens.focal_px, fit.lens.centre_px
    field_deg = math.degrees(2 * math.atan(album.size_px[0] / 2 / fx))
    yield f"\nFocal length {fx:.1f} ± {fit.focal_error_px:.1f} px across, {fy:.1f} px down. Field {field_deg:.2f}°."
    yield f"Principal point {cx:.1f}, {cy:.1f}. Distortion {', '.join(f'{k:.4f}' for k in fit.lens.distortion)}."
    yield f"RMS {fit.rms_px:.2f} px over {len(fit.photos)} photos."
    seen = np.concatenate([photo.pixels for photo in fit.photos.values()]) / album.size_px
    margins = zip(("left", "top", "right", "bottom"), [*seen.min(axis=0), *1 - seen.max(axis=0)], strict=True)
    if far := [edge for edge, share in margins if share > _WIDEST_MARGIN]:
        yield f"Note: the board never came near the {' or '.join(far)} edge, where frames overlap. Add photos there."
    yield f"Wrote {out} and {picture}."


def _hint(photos: Sequence[Path], board: Chessboard | Charuco) -> str:
    if isinstance(board, Charuco):
        return "Check --charuco, and count its squares for --board."
    inner = Chessboard(board.columns - 1, board.rows - 1, board.square_mm)
    if min(inner.columns, inner.rows) >= 3 and any(inner.find(read_grey(path)) for path in photos[:3]):
        return f"Count inner corners, not squares: give --board {inner.columns}x{inner.rows}."
    return "Count its inner corners for --board, and photograph all of it, sharp, with a white border."


def _draw(fit: LensFit, size_px: tuple[int, int], path: Path) -> None:
    scale, size = _PANEL_PX / max(size_px), np.array(size_px)
    misses, bent = (pictures.blank(*size * scale) for _ in range(2))
    times = max(round(_PIN_PX / scale / max(fit.rms_px, 0.01)), 1)
    for photo in fit.photos.values():
        pictures.pins(misses, photo.pixels * scale, photo.residuals_px * scale * times, pictures.BLUE)
    grid = np.indices((17, 13)).T / (16, 12) * size
    seen = fit.lens.to_pixels((grid.reshape(-1, 2) - fit.lens.centre_px) / fit.lens.focal_px).reshape(grid.shape)
    for paths, colour in ((grid, pictures.FAINT), (seen, pictures.ORANGE)):
        pictures.lines(bent, paths * scale, colour)
        pictures.lines(bent, paths.swapaxes(0, 1) * scale, colour)
    left = pictures.captioned(misses, f"Every corner, with its residual x {times}. RMS {fit.rms_px:.2f} px")
    pictures.save(path, [[left, pictures.captioned(bent, "A straight grid, as this lens bends it")]])
