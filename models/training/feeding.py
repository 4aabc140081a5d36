"""Brings batches to the trainer. A GPU needs them from many cores, and a CPU has none to spare."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

Maker = Callable[[int], Sequence[NDArray[Any]]]  # from a step to its batch

_MOST_WORKERS = 8


class _Steps(Dataset[list[NDArray[Any]]]):
    def __init__(self, make: Maker) -> None:
        self._make = make

    def __getitem__(self, index: int) -> list[NDArray[Any]]:
        return list(self._make(index))


def workers_for(device: torch.device) -> int:
    return 0 if device.type == "cpu" else min(_MOST_WORKERS, len(os.sched_getaffinity(0)) - 1)


def feed(make: Maker, steps: range, device: torch.device) -> Iterator[list[Tensor]]:
    """Workers are forked, so that they share the images. `make` must therefore seed itself from the step."""
    if workers := workers_for(device):
        cv2.setNumThreads(1)  # its threads don't survive a fork
    loader: DataLoader[Any] = DataLoader(
        _Steps(make),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        pin_memory=device.type == "cuda",
    )
    batches = iter(loader)
    for step in steps:
        batch = [each.to(device, non_blocking=True) for each in next(batches)]
        if step == steps[-1]:  # nothing will ask again, and the workers and images would linger
            del batches, loader, make
        yield batch
