"""A folder of labelled images: its format, and its splits."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from models.datasets.coco import read_coco
from models.datasets.example import Example
from models.datasets.files import SPLIT_WORDS, Files, name_words, parsing, read_text
from models.datasets.labelme import read_labelme
from models.datasets.masks import read_masks
from models.datasets.sources import folds, image_key, source_photos
from models.datasets.voc import read_voc
from models.datasets.yolo import read_yolo
from models.errors import ModelInputError

VAL_EVERY = 5
_HELP = "Lay it out as docs/labels.md shows."
ONE_PHOTOGRAPH = (
    "Images named like line4_0001 count as crops of one photograph, and are never split. "
    "Make train and val folders, or add an index.csv."
)


def examples(folder: Path, split: str) -> list[Example]:
    splits = _splits(folder)
    if not splits:
        raise ModelInputError(f"{folder}: no labelled images there. {_HELP}")
    if split not in splits:
        raise ModelInputError(f"{folder}: has no {split} split, only {' and '.join(splits)}. {_HELP}")
    return splits[split]


def has_split(folder: Path, split: str) -> bool:
    return split in _splits(folder)


def labelled_sets(data: Path, split: str) -> list[Path]:
    """`data` itself if it is one set, or else the sets inside it."""
    if has_split(data, split):
        return [data]
    inside = [path for path in sorted(data.glob("[!.]*")) if path.name.casefold() not in SPLIT_WORDS]
    found = [folder for folder in inside if has_split(folder, split)]
    if not found and _splits(data):
        raise ModelInputError(f"{data}: has no {split} split. {ONE_PHOTOGRAPH}")
    if not found:
        raise ModelInputError(f"{data}: no labelled {split} images in it or its sets. {_HELP}")
    return found


def _splits(folder: Path) -> dict[str, list[Example]]:
    files = Files(folder)
    # Exports often put masks beside the files from which they were drawn.
    found = list(read_masks(files)) or list(_read_json(files)) or list(_read_xml(files)) or list(read_yolo(files))
    listed = _voc_lists(folder)
    names = [listed.get(image_key(each.image.name)) or _stated_split(each, files) for each in found]
    if found and not any(names):
        # The first fold is never empty, so it can't be the one held out.
        names = ["val" if fold == 1 else "train" for fold in folds(source_photos(folder, found), VAL_EVERY)]
    splits: dict[str, list[Example]] = {}
    for name, example in zip(names, found, strict=True):
        splits.setdefault(name or "train", []).append(example)
    return splits


def _read_json(files: Files) -> Iterator[Example]:
    for path in files.ending(".json"):
        with parsing(path, "JSON"):
            content = msgspec.json.decode(read_text(path), type=dict[str, msgspec.Raw] | list[msgspec.Raw])
        keys = set(map(str.casefold, content)) if isinstance(content, dict) else set()
        if keys & {"shapes", "imagepath"}:
            yield from read_labelme(path, files)
        elif "annotations" in keys:
            yield from read_coco(path, files)


def _read_xml(files: Files) -> Iterator[Example]:
    for path in files.ending(".xml"):
        yield from read_voc(path, files)


def _stated_split(example: Example, files: Files) -> str | None:
    """The name of a file that labels many images counts too, as in `instances_val2017.json`."""
    words = files.folder_words(example.labels) + files.folder_words(example.image)
    if example.labels.suffix.lower() == ".json" and example.labels.stem != example.image.stem:
        words += name_words(example.labels)
    return next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), None)


def _voc_lists(folder: Path) -> dict[str, str]:
    listed: dict[str, str] = {}
    lists = (path for path in folder.glob("[Ii]mage[Ss]ets/[Mm]ain/*") if path.suffix.casefold() == ".txt")
    for path in sorted(lists):
        if split := SPLIT_WORDS.get(path.stem.casefold()):
            listed |= {image_key(line): split for line in read_text(path).splitlines()}
    return listed
