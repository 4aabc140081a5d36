"""Labelled images, laid out as `<set>/<split>/images/<stem>.*` and `<set>/<split>/masks/<stem>.png`."""

from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError
from models.images import Grey, list_images, read_grey


class Example(msgspec.Struct, frozen=True):
    image: Path
    mask: Path

    def read(self) -> tuple[Grey, NDArray[np.bool_]]:
        image, mask = read_grey(self.image), read_grey(self.mask)
        if image.shape != mask.shape:
            raise ModelInputError(f"{self.mask}: its size isn't that of {self.image.name}. Draw it again.")
        # Labelling tools write a crack as 1 or as 255.
        return image, mask > mask.max() // 2


def examples(folder: Path, split: str) -> list[Example]:
    images = list_images(folder / split / "images")
    if not images:
        raise ModelInputError(f"{folder / split / 'images'}: no images there. Check the data folder.")
    masks = {path.stem: path for path in list_images(folder / split / "masks")}
    if missing := [image for image in images if image.stem not in masks]:
        raise ModelInputError(
            f"{missing[0]}: no mask of that name in {folder / split / 'masks'}. "
            "Add one, all black if the image has no crack."
        )
    return [Example(image, masks[image.stem]) for image in images]


def has_split(folder: Path, split: str) -> bool:
    return (folder / split / "masks").is_dir()


def labelled_sets(data: Path, split: str) -> list[Path]:
    """`data` itself if it is one set, or else the sets inside it."""
    found = [folder for folder in (data, *sorted(data.glob("*"))) if has_split(folder, split)]
    if not found:
        raise ModelInputError(f"{data}: no {split}/masks folder in it or its sets. Check the data folder.")
    return found
