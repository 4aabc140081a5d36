"""Turns a scenario's faults into timed actions on the bench."""

import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from calibration.errors import InputError
from sim.bench.command import Command
from sim.bench.pictures import Lens
from sim.bench.scenario import Fault, FaultKind, Scenario
from sim.bench.wiring import Bench
from sim.serial.controller import ControllerEmulator
from sim.serial.emulator import Emulator, Shaft

Action = Callable[[], object]

SPURIOUS_STAMP = 2**63

_ONE_PULSE: tuple[FaultKind, ...] = ("miss_pulse", "hide_pulse", "lose_frame", "truncate_frame")
_FULL_AMOUNT = {"lens_cap": 1.0, "flash": 0.0, "defocus": 4.0, "dirt": 0.7, "glare": 1.0}


class Step(msgspec.Struct, frozen=True):
    """With no time, it comes before the command starts."""

    at_s: float | None
    action: Action


def schedule(scenario: Scenario, bench: Bench, command: Callable[[], Command]) -> list[Step]:
    steps = []
    for fault in (*scenario.faults, *_chaos(scenario, bench)):
        actions = _host(fault, command) or _camera(fault, bench) or _serial(fault, bench.serial.get(fault.device))
        if not actions:
            raise InputError(
                f"{scenario.name}: the bench has no emulated {fault.device!r} that can have the fault {fault.kind}. "
                "Correct its `device`."
            )
        steps.append(Step(fault.at_s, actions[0]))
        if fault.for_s and actions[1:]:
            steps.append(Step((fault.at_s or 0) + fault.for_s, actions[1]))
    return sorted(steps, key=lambda step: -1 if step.at_s is None else step.at_s)


def _host(fault: Fault, command: Callable[[], Command]) -> list[Action]:
    """The action that begins the fault, and any that ends it."""
    match fault.kind:
        case "kill" if fault.at_s is not None:
            return [lambda: os.kill(command().workers()[fault.device], signal.SIGKILL)]
        case "power_cut" if fault.at_s is not None:
            return [lambda: command().kill()]
        case "type" if fault.at_s is not None:
            return [lambda: command().type(fault.text)]
    return []


def _camera(fault: Fault, bench: Bench) -> list[Action]:
    cameras, names = bench.cameras, [bench.config.cameras[index].name for index in bench.emulated]
    if fault.kind == "reorder":
        return [partial(cameras.reorder, range(len(names))[::-1])]
    if fault.device not in names:
        return []
    index, lenses = names.index(fault.device), bench.pictures.lenses

    def set_lens(amount: float) -> None:
        lenses[index] = msgspec.structs.replace(lenses[index], **{fault.kind: amount})

    def glitch() -> None:
        with bench.wire:
            cameras.spurious_pulse(index, time.monotonic_ns(), bench.pictures.at(0, False)[index], SPURIOUS_STAMP)

    if fault.kind in _FULL_AMOUNT:
        return [
            partial(set_lens, fault.amount or _FULL_AMOUNT[fault.kind]),
            partial(set_lens, getattr(Lens(), fault.kind)),
        ]
    if fault.kind in _ONE_PULSE:
        return [partial(getattr(cameras, fault.kind), index)]
    if fault.kind == "unplug":
        return [partial(cameras.unplug, index), partial(cameras.replug, index)]
    return [glitch] if fault.kind == "spurious_pulse" else []


def _serial(fault: Fault, device: Emulator | None) -> list[Action]:
    shaft = getattr(device, "shaft", None)
    match fault.kind, device:
        case "unplug", Emulator():
            return [device.unplug, device.replug]
        case "noise", Emulator():
            return [partial(device.set_noise, fault.amount or 0.01), partial(device.set_noise, 0)]
        case "mute", Emulator():
            return [partial(device.set_mute, True), partial(device.set_mute, False)]
        case "reset", Emulator():
            return [device.reset]
        case "drop_reports", ControllerEmulator():
            return [partial(device.drop_reports, round(fault.amount) or 1)]
        case "drift", ControllerEmulator():
            return [partial(device.set_drift, fault.amount)]
        case "dead_wheel" | "slip", _ if isinstance(shaft, Shaft):
            return [partial(shaft.slip, fault.amount if fault.kind == "slip" else 1), shaft.mend]
    return []


def _chaos(scenario: Scenario, bench: Bench) -> Iterator[Fault]:
    if not scenario.chaos:
        return
    dice, time_s = random.Random(scenario.chaos.seed), 0.2
    names = [bench.config.cameras[index].name for index in bench.emulated]
    unplugged_until = dict.fromkeys(names, 0.0)
    while (time_s := time_s + dice.expovariate(scenario.chaos.per_s)) < scenario.duration_s - 1:
        name, roll = dice.choice(names), dice.random()
        if roll < 0.7:
            yield Fault(dice.choice(_ONE_PULSE), name, time_s)
        elif roll < 0.8:
            yield Fault("drop_reports", "controller", time_s, amount=dice.randint(1, 3))
        elif roll < 0.9:
            yield Fault("noise", "controller", time_s, dice.uniform(0.02, 0.2), amount=0.01)
        elif roll < 0.97 and time_s > unplugged_until[name]:
            unplugged_until[name] = time_s + 1
            yield Fault("unplug", name, time_s, dice.uniform(0.05, 0.5))
        elif roll >= 0.99:
            yield Fault("reset", "controller", time_s)
