"""A simulated tunnel on two nights, between which its cracks appear, grow or are repaired."""

import zlib
from dataclasses import replace

import numpy as np

from sim import simulated
from sim.lining import Lining
from sim.lining.cracks import Crack
from sim.simulated import ORIGIN_M

FATES = {"new": 0.15, "gone": 0.15, "longer": 0.125, "wider": 0.125, "unchanged": 0.45}
LEAST_LONGER_M, LEAST_WIDER_MM = 0.08, 0.12


def fate_of(crack):
    """What becomes of a crack, and what it was like on the first night.

    One grows by a third to a half of its trunk, or to between 1.5 and 2 times its width, unless that would be less
    than 80 mm or 0.12 mm.
    """
    chance = np.random.default_rng(zlib.crc32(crack.paths[0].tobytes()))
    fate, trunk = str(chance.choice(list(FATES), p=list(FATES.values()))), crack.paths[0]
    if fate == "longer":
        kept = round(len(trunk) * chance.uniform(0.5, 0.67))
        if np.hypot(*np.diff(trunk[kept:], axis=0).T).sum() >= LEAST_LONGER_M:
            forked = [0] + [
                at for at, path in enumerate(crack.paths[1:], 1) if np.hypot(*(trunk[:kept] - path[0]).T).min() < 1e-6
            ]
            parts = (crack.paths, crack.widths_mm, crack.darkness)
            return fate, Crack(*([part[at][: None if at else kept] for at in forked] for part in parts))
    elif fate == "wider":
        factor = chance.uniform(1.5, 2)
        if np.median(np.concatenate(crack.widths_mm)) * (1 - 1 / factor) >= LEAST_WIDER_MM:
            return fate, replace(crack, widths_mm=[each / factor for each in crack.widths_mm])
    return "unchanged" if fate in ("longer", "wider") else fate, crack


class AgedLining(Lining):
    """`night` is "old" or "new"."""

    def __init__(self, tunnel, seed, cracks_per_m, night):
        super().__init__(tunnel, seed, 0)
        self._whole, self._night = Lining(tunnel, seed, cracks_per_m), night

    def history(self, start_m, end_m):
        """Each crack's fate, and its paths on the two nights."""
        for strip in range(int(start_m) - 2, int(end_m) + 2):
            for placed in self._whole._strip(strip):
                fate, before = fate_of(placed.crack)
                yield fate, before, placed.crack

    def _crack_strip(self, strip):
        shown = []
        for placed in self._whole._strip(strip):
            fate, before = fate_of(placed.crack)
            if fate != ("new" if self._night == "old" else "gone"):
                shown.append(replace(placed, crack=before) if self._night == "old" else placed)
        return shown


def vehicle(run, simulation, cracks_per_m, night, error_m):
    """A Plan's vehicle, whose chainage reads `error_m` too high. It is made in each worker's own process."""
    simulated.ORIGIN_M = ORIGIN_M + error_m
    simulated.Lining = lambda tunnel, seed: AgedLining(tunnel, seed, cracks_per_m, night)
    return simulated.SimulatedVehicle(run, simulation)
