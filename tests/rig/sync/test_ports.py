"""The drivers through pyserial and pymodbus, on ptys and in real time. Nothing here waits a fixed time."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pytest

from calibration.odometry import Wheel
from rig.config import RigConfig
from rig.devices import SyncEvent
from rig.errors import DeviceError
from rig.events import Alarm, Motion, SerialBytes, Trigger, TriggersEnded
from rig.sync import protocol
from rig.sync.driver import SerialSync
from rig.sync.gardasoft import FlashPulse
from rig.sync.journal import Journal
from rig.sync.modbus import ModbusCounter
from rig.sync.qsb import QsbCounter
from rig.sync.settings import ModbusSettings
from sim.serial.board import Board
from sim.serial.controller import ControllerEmulator, Pulse
from sim.serial.emulator import Emulator
from sim.serial.gardasoft import GardasoftEmulator
from sim.serial.modbus import ModbusEmulator
from sim.serial.port import PtyPort
from sim.serial.qsb import QsbEmulator

M_PER_COUNT = Wheel().m_per_count


class Desk:
    def __init__(self, folder: Path, stack: ExitStack, rig: Callable[..., RigConfig]) -> None:
        self.pulses: list[Pulse] = []
        self.events: list[SyncEvent] = []
        self.port = str(folder / "controller")
        self._folder, self._stack, self._rig = folder, stack, rig

    def plug(self, name: str, emulator: Emulator) -> str:
        return str(self._stack.enter_context(PtyPort(emulator, self._folder / name)).path)

    def controller(self, board: Board | None = None, boot_s: float = 0.05) -> ControllerEmulator:
        controller = ControllerEmulator(Wheel(), cruising, self.pulses.append, board, boot_s)
        self.plug("controller", controller)
        return controller

    def open(self, connect_s: float = 20, **tables: Any) -> SerialSync:
        controller = {"port": self.port, "connect_s": connect_s, "silence_s": 30}
        sync = SerialSync(self._rig(controller=controller, trigger={"pitch_m": 0.1}, **tables))
        self._stack.callback(sync.close)
        sync.open()
        return sync

    def poll_for(self, sync: SerialSync, wanted: Callable[[SyncEvent], bool], times: int = 1) -> None:
        deadline_s = time.monotonic() + 30
        while times > 0:
            assert time.monotonic() < deadline_s, self.alarms
            events = sync.poll(0.1)
            self.events += events
            times -= sum(map(wanted, events))

    def poll_triggers(self, sync: SerialSync, triggers: int = 5) -> None:
        self.poll_for(sync, lambda event: isinstance(event, Trigger), triggers)

    def finish(self, sync: SerialSync) -> None:
        sync.stop()
        self.poll_for(sync, lambda event: isinstance(event, TriggersEnded))
        assert [trigger.number for trigger in self.triggers] == list(range(len(self.pulses)))
        for trigger, pulse in zip(self.triggers, self.pulses, strict=True):
            counts = (pulse.position_m - self.pulses[0].position_m) / M_PER_COUNT
            assert abs(trigger.count - counts) <= trigger.count_slack + 1.1
            assert abs(trigger.time_ns - pulse.time_ns) <= trigger.slack_ns

    @property
    def triggers(self) -> list[Trigger]:
        return [event for event in self.events if isinstance(event, Trigger)]

    @property
    def alarms(self) -> dict[str, Alarm]:
        return {event.kind: event for event in self.events if isinstance(event, Alarm) and event.active}


@pytest.fixture
def desk(tmp_path: Path, rig: Callable[..., RigConfig]) -> Iterator[Desk]:
    with ExitStack() as stack:
        yield Desk(tmp_path, stack, rig)


def cruising(time_ns: int) -> float:
    return 2 * time_ns / 1e9


def test_a_run_survives_unplugging_and_a_successor_does_not_reset_the_board(board: Board, desk: Desk) -> None:
    controller = desk.controller(board, boot_s=0.4)
    sync = desk.open()
    sync.start()
    desk.poll_triggers(sync)
    # As the kernel does for a killed process: the port closes, and the controller is told nothing.
    sync._channel.close()
    time.sleep(0.2)
    sync = desk.open()
    sync.start(after=desk.triggers[-1])
    desk.poll_triggers(sync, 10)
    assert "controller_reset" not in desk.alarms
    assert {trigger.count_slack for trigger in desk.triggers} == {0}

    controller.unplug()
    desk.poll_for(sync, lambda event: isinstance(event, Alarm) and event.kind == "controller_silent")
    controller.replug()
    desk.poll_for(sync, lambda event: isinstance(event, Alarm) and event.kind == "controller_reset")
    desk.poll_triggers(sync, 10)
    desk.finish(sync)


@pytest.mark.parametrize("role", ["check", "position"])
@pytest.mark.parametrize("kind", ["modbus", "qsb"])
def test_a_host_encoder_is_followed_over_its_wrap_and_a_replug(desk: Desk, kind: str, role: str) -> None:
    desk.controller()
    emulator = (ModbusEmulator if kind == "modbus" else QsbEmulator)(Wheel(), cruising, start_value=2**32 - 2000)
    sync = desk.open(encoder={"kind": kind, "port": desk.plug("encoder", emulator), "role": role})
    sync.start()
    desk.poll_triggers(sync, 10)
    emulator.unplug(power_off=True)
    time.sleep(0.05)
    emulator.replug()
    desk.poll_triggers(sync, 10)
    if role == "check":
        desk.poll_for(sync, lambda event: isinstance(event, Motion) and event.check_count is not None, 3)
    desk.finish(sync)
    assert not {"encoder_disagrees", "encoder_silent"} & set(desk.alarms)
    taped = {(event.device, event.sent) for event in desk.events if isinstance(event, SerialBytes)}
    assert taped == {(device, sent) for device in ("controller", "encoder") for sent in (True, False)}


def test_an_encoder_that_hangs_never_holds_up_the_controller(desk: Desk) -> None:
    desk.controller()
    emulator = ModbusEmulator(Wheel(), cruising)
    sync = desk.open(encoder={"kind": "modbus", "port": desk.plug("encoder", emulator)})
    sync.start()
    emulator.set_mute(True)
    desk.poll_for(sync, lambda event: isinstance(event, Alarm) and event.kind == "encoder_unreachable")
    desk.finish(sync)
    assert len(desk.triggers) >= 20


def test_a_qsb_is_taken_out_of_modulo_500_and_again_after_a_reset(desk: Desk) -> None:
    counts = [0]
    emulator = QsbEmulator(Wheel(), lambda _: counts[0] * M_PER_COUNT)
    with closing(QsbCounter(desk.plug("qsb", emulator), Journal(time.monotonic_ns))) as counter:
        counter.open()
        for _ in range(2):
            assert counter.read().restarted
            counts[0] += 1234
            reading = counter.read()
            assert (reading.value, reading.restarted) == (1234, False)
            emulator.reset()


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({}, 0x12345678),
        ({"word_order": "low_first"}, 0x12345678),
        ({"table": "input", "register": 40, "words": 1, "address": 9}, 0x5678),
    ],
)
def test_a_modbus_register_map_is_configurable(desk: Desk, keys: dict[str, Any], value: int) -> None:
    settings = ModbusSettings(**keys)
    port = desk.plug("encoder", ModbusEmulator(Wheel(), lambda _: 0.0, settings, 0x12345678))
    with closing(ModbusCounter(port, settings, Journal(time.monotonic_ns))) as counter:
        counter.open()
        assert counter.read().value == value


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"register": 7}, "refuses to read holding register 7"), ({"address": 2}, "no answer from Modbus address 2")],
)
def test_a_wrong_modbus_map_is_named(desk: Desk, keys: dict[str, int], message: str) -> None:
    desk.controller()
    port = desk.plug("encoder", ModbusEmulator(Wheel(), cruising))
    with pytest.raises(DeviceError, match=f"encoder on {port}: .*{message}"):
        desk.open(encoder={"kind": "modbus", "port": port, "modbus": keys})


def test_a_flash_controller_is_set_up_and_read_back(desk: Desk) -> None:
    desk.controller()
    flash = GardasoftEmulator()
    keys = {"port": desk.plug("flash", flash), "channels": [1, 2], "brightness_percent": 300}
    desk.events += desk.open(flash={"gardasoft": [keys]}).poll(0)
    assert flash.pulses == dict.fromkeys((1, 2), FlashPulse(30, 20, 300))
    assert not {"flash_adjusted", "flash_unverified"} & set(desk.alarms)


def test_err_5_is_reported_with_the_adjusted_value_and_counts_towards_the_duty(desk: Desk) -> None:
    desk.controller()
    keys = {"port": desk.plug("flash", GardasoftEmulator()), "brightness_percent": 900}
    sync = desk.open(flash={"width_us": 10, "max_duty_percent": 0.1, "gardasoft": [keys]})
    desk.events += sync.poll(0)
    assert "10 µs at 900% after 20 µs to 20 µs at 500%" in desk.alarms["flash_adjusted"].text
    assert sync.limits.flash_triggers_per_s == pytest.approx(50)


def test_a_flash_channel_that_does_not_exist_is_named_and_the_ports_are_freed(desk: Desk) -> None:
    desk.controller()
    port = desk.plug("flash", GardasoftEmulator())
    with pytest.raises(DeviceError, match=f"flash1 on {port}, channel 3: it refused"):
        desk.open(flash={"gardasoft": [{"port": port, "channels": [3]}]})
    assert desk.open().limits.firmware == "tunnelrig-emulator 1.0"


def test_an_answer_that_goes_on_and_on_is_refused(desk: Desk, monkeypatch: pytest.MonkeyPatch) -> None:
    desk.controller()
    monkeypatch.setattr(GardasoftEmulator, "_status", lambda *_: "CH " + "1" * 5000 + ",MD 1,S 1,DL 1us,PU 1us")
    with pytest.raises(DeviceError, match="its answer to ST doesn't end"):
        desk.open(flash={"gardasoft": [{"port": desk.plug("flash", GardasoftEmulator())}]})


def test_a_port_that_cannot_be_used_is_named_with_its_fix(desk: Desk, tmp_path: Path) -> None:
    with pytest.raises(DeviceError, match=f"controller on {desk.port}: there is no such port. Plug it in"):
        desk.open()
    desk.controller()
    desk.open()
    with pytest.raises(DeviceError, match="another program is using it"):
        desk.open()
    (tmp_path / "notes").touch()
    for port, message in (
        ("", "no port is set"),
        (str(tmp_path / "notes"), "can't be set up as a serial port"),
        (desk.plug("flash", GardasoftEmulator()), "no answer in 0.2 s. Check that this is the controller's port"),
    ):
        desk.port = port
        with pytest.raises(DeviceError, match=message):
            desk.open(connect_s=0.2)


def test_a_missing_modbus_port_is_named_though_pymodbus_hides_why(desk: Desk, tmp_path: Path) -> None:
    desk.controller()
    with pytest.raises(DeviceError, match=r"encoder on .*absent: there is no such port"):
        desk.open(encoder={"kind": "modbus", "port": str(tmp_path / "absent")})


def test_firmware_of_another_protocol_is_refused(
    simavr_board: Board, desk: Desk, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(protocol, "VERSION", 2)
    desk.controller(simavr_board)
    with pytest.raises(DeviceError, match="its firmware speaks protocol 1"):
        desk.open()


def test_reading_the_configuration_imports_no_serial_library() -> None:
    check = "import sys, rig.config; assert not {'serial', 'pymodbus'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=Path(__file__).parents[3])
