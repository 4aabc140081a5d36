"""Labelled images, in the forms in which people save them. docs/labels.md describes those."""

from models.datasets.example import Example
from models.datasets.sets import examples, has_split, labelled_sets

__all__ = ["Example", "examples", "has_split", "labelled_sets"]
