"""Which files in a set's folder are labels, and which image each belongs to."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import ParseError

import msgspec

from models import reading
from models.errors import ModelInputError
from models.images import SUFFIXES

MAX_MIB = 1024
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_MASK_FOLDERS = frozenset({"mask", "masks", "label", "labels"})
_FOLDERS = _MASK_FOLDERS | {"annotation", "annotations", "classes", "image", "images", "json", "xml", *SPLIT_WORDS}
_MASK_SUFFIX = re.compile(r"[_-](mask|label|gt)$")


class Files:
    """Labels count only in the folder itself and under the usual sub-folders, so a folder of sets has none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        usual = [path for path in folder.glob("*") if _word(path.name) in _FOLDERS]
        self._nearby = sorted(
            [path for path in folder.glob("[!.]*") if path.is_file()] + [path for each in usual for path in _walk(each)]
        )
        pictures = [path for path in self._nearby if path.suffix.lower() in SUFFIXES]
        self.class_masks = [path for path in pictures if "classes" in self.folder_words(path)]
        self.crack_masks = [path for path in pictures if _MASK_FOLDERS.intersection(self.folder_words(path))]

    def ending(self, suffix: str) -> list[Path]:
        return [path for path in self._nearby if path.suffix.lower() == suffix]

    def folder_words(self, path: Path) -> list[str]:
        return [_word(part) for part in path.parts[len(self.folder.parts) : -1]]

    def images_beside(self, labelled: Iterable[Path]) -> list[Path]:
        """All the images in the folders that hold these."""
        folders = {image.parent for image in labelled}
        return sorted(image for images in self._images.values() for image in images if image.parent in folders)

    def image_for(self, labels: Path, stated: str = "") -> Path:
        if found := self.find_image(labels, stated):
            return found
        name = PureWindowsPath(stated).name or f"{labels.stem}.*"
        raise ModelInputError(f"{labels}: its image {name} isn't in {self.folder}. Copy the image there.")

    def find_image(self, labels: Path, stated: str = "") -> Path | None:
        """A stated path is often from another computer, so the name counts and the folders only break ties."""
        written, own = PureWindowsPath(stated), labels.stem.casefold()
        if stated and os.path.isfile(direct := labels.parent / written.as_posix()):  # noqa: PTH113  Path's can raise
            return Path(os.path.normpath(direct))
        stems = (written.stem.casefold(), own, _MASK_SUFFIX.sub("", own))
        candidates = next((self._images[stem] for stem in stems if stem in self._images), [])
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        hints = {*map(_word, written.parts), *self.folder_words(labels), *name_words(labels)}
        ranks = [
            (len(hints.intersection(self.folder_words(path))), path.name == written.name, path.parent == labels.parent)
            for path in candidates
        ]
        best, *tied = (path for path, rank in zip(candidates, ranks, strict=True) if rank == max(ranks))
        if tied:
            raise ModelInputError(f"{labels}: could belong to {best} or {tied[0]}. Rename or remove one.")
        return best

    @cached_property
    def _images(self) -> dict[str, list[Path]]:
        masks, by_stem = {*self.class_masks, *self.crack_masks}, defaultdict(list)
        for path in sorted(_walk(self.folder)):
            if path.suffix.lower() in SUFFIXES and path not in masks:
                by_stem[path.stem.casefold()].append(path)
        return dict(by_stem)


def name_words(path: Path) -> list[str]:
    return re.findall("[a-z]+", path.stem.casefold())


def read_text(path: Path) -> str:
    return reading.read_text(path, MAX_MIB)


@contextmanager
def parsing(path: Path, form: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, ParseError, csv.Error, ValueError, OverflowError, RecursionError) as error:
        raise ModelInputError(f"{path}: isn't valid {form} ({error}). Correct it, or export it again.") from error


def _word(name: str) -> str:
    """COCO's `train2017` is `train`."""
    return re.sub(r"\d{4}$", "", name.casefold())


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))
