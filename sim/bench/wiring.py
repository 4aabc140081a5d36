"""Connects the emulated devices to one wheel and one trigger wire, and writes the rig.toml that names them."""

import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from calibration.errors import InputError
from calibration.settings import convert, read_toml
from rig.config import RigConfig, load_config, resolve_config
from sim.bench.pictures import Pictures
from sim.bench.scenario import Profile, Scenario
from sim.gentl.bench import CameraBench
from sim.gentl.model import BenchCamera, Outcome
from sim.serial.controller import ControllerEmulator, Pulse
from sim.serial.emulator import Emulator
from sim.serial.gardasoft import GardasoftEmulator
from sim.serial.modbus import ModbusEmulator
from sim.serial.model import ModelBoard
from sim.serial.port import PtyPort
from sim.serial.qsb import QsbEmulator
from sim.serial.simavr import SimavrBoard, build_simavr

SMALL_RIG = {
    "all_cameras": {"width": 512, "height": 272},
    "camera": [{}, {}, {}],
    "recording": {"warn_km": 0.01},
    "analysis": {"workers": 1},
}


class Setup(msgspec.Struct, frozen=True):
    """What holds for every scenario. Devices in `real` are used as `config` names them."""

    command: tuple[str, ...]
    config: Path | None = None
    real: frozenset[str] = frozenset()
    frames: Path | None = None
    model: str | None = None


class Served(msgspec.Struct, frozen=True):
    """One pulse on the wire, and each emulated camera's image and fate. Its index is stamped on those images."""

    pulse: Pulse
    images: list[int]
    outcomes: tuple[Outcome, ...]


class Bench:
    """The vehicle sets off at the first pulse after `set_off_at_next_pulse`."""

    def __init__(self, scenario: Scenario, setup: Setup, folder: Path, stack: ExitStack) -> None:
        self.served: list[Served] = []
        self.set_off_ns: int | None = None
        self.set_off_at_next_pulse = False
        self.serial: dict[str, Emulator] = {}
        self.wire = threading.Lock()
        self.config_path = folder / "rig.toml"
        self._profile = Profile(scenario.speed)
        base = read_toml(setup.config) if setup.config else {} if scenario.job == "ramp" else SMALL_RIG
        table = _merged(_anchored(base, setup.config) if setup.config else base, scenario.rig)
        config = resolve_config(table, setup.config or Path(scenario.name))
        names = [camera.name for camera in config.cameras]
        if unknown := sorted((setup.real | scenario.camera.keys()) - {*names, "controller", "encoder", "flash"}):
            raise InputError(f"{scenario.name}: the rig has no {unknown[0]!r}. Its cameras are {', '.join(names)}.")
        self.emulated = [index for index, name in enumerate(names) if name not in setup.real]
        self.cameras = stack.enter_context(
            CameraBench(folder, [_bench_camera(config, i, scenario) for i in self.emulated])
        )
        self.pictures = Pictures(self.cameras, config, self.emulated, setup.frames)
        table["camera"] = [dict(each) for each in table.get("camera", [{}] * len(names))]
        for index, camera in zip(self.emulated, self.cameras.cameras, strict=True):
            table["camera"][index] |= _BENCH_NODES | {"producer": str(self.cameras.producer), "serial": camera.serial}
        self._emulate_serial(scenario, setup, config, folder)
        ports = {
            name: str(stack.enter_context(PtyPort(each, folder / name)).path) for name, each in self.serial.items()
        }
        for name in ports.keys() & {"controller", "encoder"}:
            table[name] = table.get(name, {}) | {"port": ports[name]}
        if "flash1" in ports:
            flashes = [each | {"port": ports[f"flash{n}"]} for n, each in enumerate(table["flash"]["gardasoft"], 1)]
            table["flash"] = table["flash"] | {"gardasoft": flashes}
        self.config_path.write_bytes(msgspec.toml.encode(table))
        self.config = load_config(self.config_path)

    def position_m(self, time_ns: int) -> float:
        return self._profile.position_m((time_ns - self.set_off_ns) / 1e9) if self.set_off_ns else 0.0

    def pulse(self, pulse: Pulse) -> None:
        with self.wire:
            if self.set_off_at_next_pulse and self.set_off_ns is None:
                self.set_off_ns = pulse.time_ns
            images = self.pictures.at(pulse.position_m, pulse.flash)
            self.served.append(Served(pulse, images, self.cameras.pulse(pulse.time_ns, images, len(self.served))))

    def _emulate_serial(self, scenario: Scenario, setup: Setup, config: RigConfig, folder: Path) -> None:
        encoder = config.encoder
        if "controller" not in setup.real:
            board = SimavrBoard(build_simavr(folder)) if scenario.firmware else ModelBoard(scenario.start_count)
            position = (lambda _: 0.0) if encoder and encoder.role == "position" else self.position_m

            def on_pulse(pulse: Pulse) -> None:
                self.pulse(msgspec.structs.replace(pulse, position_m=self.position_m(pulse.time_ns)))

            self.serial["controller"] = controller = ControllerEmulator(config.wheel, position, on_pulse, board)
            if config.controller.reversed:
                controller.shaft.reverse()
        if encoder and "encoder" not in setup.real:
            wheel, count = encoder.wheel or config.wheel, scenario.start_count
            self.serial["encoder"] = counter = (
                QsbEmulator(wheel, self.position_m, count)
                if encoder.kind == "qsb"
                else ModbusEmulator(wheel, self.position_m, encoder.modbus, count)
            )
            if encoder.reversed:
                counter.shaft.reverse()
        for number, flash in enumerate(() if "flash" in setup.real else config.flash.gardasoft, 1):
            self.serial[f"flash{number}"] = GardasoftEmulator(max(flash.channels))


# A real camera's own nodes mean nothing to its stand-in.
_BENCH_NODES: dict[str, Any] = {
    "trigger_line": "Line0",
    "free_running": False,
    **{key: [] for key in ("first_nodes", "nodes", "skip_nodes", "rename_nodes")},
}


def _bench_camera(config: RigConfig, index: int, scenario: Scenario) -> BenchCamera:
    camera = config.cameras[index]
    table = {"serial": f"BENCH{index + 1}", "width": camera.width, "height": camera.height}
    return convert(table | scenario.camera.get(camera.name, {}), BenchCamera, Path(scenario.name))


def _anchored(table: Any, path: Path) -> Any:
    """The bench writes its rig.toml in another folder, so the files that this one names need their full paths."""
    if isinstance(table, list):
        return [_anchored(each, path) for each in table]
    if not isinstance(table, dict):
        return table
    named = {key: value for key, value in table.items() if key in ("calibration", "lens") and isinstance(value, str)}
    within = {key: _anchored(value, path) for key, value in table.items()}
    return within | {key: str(path.absolute().parent / name) for key, name in named.items()}


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }
