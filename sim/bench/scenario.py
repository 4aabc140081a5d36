"""A scenario's TOML file: a speed profile, faults, and what should come of them."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from calibration.errors import InputError
from calibration.settings import Finite, NotNegative, Positive, Settings, convert, read_toml

BUILT_IN = Path(__file__).parent / "scenarios"

FaultKind = Literal[
    # A camera's trigger and data
    "unplug", "miss_pulse", "hide_pulse", "lose_frame", "truncate_frame", "spurious_pulse", "reorder",
    # Its picture
    "lens_cap", "flash", "defocus", "dirt", "glare",
    # A serial device; also "unplug"
    "noise", "mute", "reset", "drop_reports", "drift", "dead_wheel", "slip",
    # The host
    "kill", "power_cut", "type",
]  # fmt: skip


class Fault(Settings, frozen=True):
    """It begins `at_s` after the first trigger or, without that, before the command. docs/bench.md has the kinds."""

    kind: FaultKind
    device: str = ""
    at_s: NotNegative | None = None
    for_s: Positive | None = None
    amount: Finite = 0.0
    text: str = ""


class Chaos(Settings, frozen=True):
    """Seeded random faults of the cameras and the serial line, this many a second."""

    per_s: Positive
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class Expectation(Settings, frozen=True):
    """Alarms are written "kind" or "kind device". `lost` and `poor` give each camera's least and most frames."""

    status: int = 0
    alarms: tuple[str, ...] = ()
    cleared: tuple[str, ...] = ()
    may_alarm: tuple[str, ...] = ()
    lost: dict[str, tuple[int, int]] = {}
    poor: dict[str, tuple[int, int]] = {}
    uncertain: int = 0
    triggers: tuple[int, int] = (1, 2**62)
    says: tuple[str, ...] = ()
    min_kmh: NotNegative = 0.0


class Scenario(Settings, frozen=True):
    """`speed` is pairs of seconds and km/h, with straight lines between. `camera` gives bench cameras' abilities."""

    title: str
    name: str = ""
    job: Literal["run", "preflight", "ramp"] = "run"
    long: bool = False
    arguments: tuple[str, ...] = ()
    baseline: bool = False
    firmware: bool = False
    hide_gpu: bool = False
    start_count: int = 0
    speed: Annotated[tuple[tuple[NotNegative, Finite], ...], msgspec.Meta(min_length=1)] = ((0.0, 0.0),)
    rig: dict[str, Any] = {}
    camera: dict[str, dict[str, Any]] = {}
    faults: tuple[Fault, ...] = msgspec.field(name="fault", default=())
    chaos: Chaos | None = None
    expect: Expectation = Expectation()

    def __post_init__(self) -> None:
        if self.speed[0][0] or any(b[0] <= a[0] for a, b in pairwise(self.speed)):
            raise ValueError("the times in `speed` must start at 0 and rise")

    @property
    def duration_s(self) -> float:
        return self.speed[-1][0]


class Profile:
    """Where the vehicle is, by the time since it set off. After the last point it keeps that speed."""

    def __init__(self, speed: tuple[tuple[float, float], ...]) -> None:
        self._points = [*speed, (speed[-1][0] + 1e9, speed[-1][1])]
        self._reached_m = np.cumsum(
            [0] + [(b[0] - a[0]) * (a[1] + b[1]) / 7.2 for a, b in pairwise(self._points)]
        ).tolist()

    def position_m(self, time_s: float) -> float:
        for reached_m, ((start_s, start_kmh), (end_s, end_kmh)) in zip(
            self._reached_m, pairwise(self._points), strict=False
        ):
            if time_s <= end_s:
                since_s = max(time_s - start_s, 0)
                return float(
                    reached_m + since_s * (start_kmh + (end_kmh - start_kmh) * since_s / (end_s - start_s) / 2) / 3.6
                )
        return float(self._reached_m[-1])


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def usual_scenarios() -> list[Scenario]:
    return [scenario for scenario in map(load_scenario, built_in_names()) if not scenario.long]


def load_scenario(choice: str) -> Scenario:
    path = BUILT_IN / f"{choice}.toml" if choice in built_in_names() else Path(choice)
    if not path.is_file():
        raise InputError(f"No scenario {choice!r}. Give a TOML file, or a name from `tunnelrig hil --list`.")
    return convert(read_toml(path) | {"name": path.stem}, Scenario, path)
