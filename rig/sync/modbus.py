"""A Modbus RTU encoder."""

import logging
import termios
import time

from pymodbus.client import ModbusSerialClient
from pymodbus.exceptions import ModbusException

from rig.errors import DeviceError
from rig.sync.encoder import Reading, since
from rig.sync.journal import ENCODER, Journal
from rig.sync.link import SerialLink
from rig.sync.settings import ModbusSettings

_TURNAROUND_S = 0.15
_EXCHANGE_BITS = 220


class ModbusCounter:
    def __init__(self, port: str, settings: ModbusSettings, journal: Journal) -> None:
        self.modulus = settings.wraps_at
        self._name = f"{ENCODER} on {port}"
        self._settings = settings
        self._journal = journal
        self._probe = SerialLink(ENCODER, port, settings.baud)
        self._timeout_s = _TURNAROUND_S + _EXCHANGE_BITS / settings.baud
        self._overdue = False
        self._unfinished = b""
        self._client = ModbusSerialClient(
            port,
            baudrate=settings.baud,
            parity=settings.parity,
            timeout=self._timeout_s,
            retries=0,
            trace_packet=self._tape,
        )
        # pymodbus logs each failure, with a dump of frames. Ours become errors and alarms.
        logging.getLogger("pymodbus.logging").setLevel(logging.CRITICAL)

    def open(self) -> None:
        if not self._client.connect():
            # pymodbus swallows the reason, so find it again.
            self._probe.open()
            self._probe.close()
            raise DeviceError(f"{self._name}: the port refuses these settings. Check `baud` and `parity`.")

    def read(self) -> Reading:
        settings, client = self._settings, self._client
        request = client.read_holding_registers if settings.table == "holding" else client.read_input_registers
        overdue, self._overdue = self._overdue, True
        if overdue:
            # An answer doesn't say which request it is for. pymodbus discards a late one that is in by then.
            time.sleep(self._timeout_s)
        sent_ns = time.monotonic_ns()
        try:
            answer = request(settings.register, count=settings.words, device_id=settings.address)
        except (ModbusException, OSError, termios.error) as error:
            raise DeviceError(
                f"{self._name}: no answer from Modbus address {settings.address} at {settings.baud} baud. "
                "Check its power, its A and B wires, and [encoder.modbus] in rig.toml."
            ) from error
        self._overdue = False
        if answer.isError() or len(answer.registers) != settings.words:
            raise DeviceError(
                f"{self._name}: it refuses to read {settings.table} register {settings.register}. "
                "Correct `table`, `register` and `words` from its manual."
            )
        value = 0
        for word in answer.registers[:: 1 if settings.word_order == "high_first" else -1]:
            value = value << 16 | word
        return Reading(value, since(sent_ns))

    def close(self) -> None:
        self._client.close()

    def _tape(self, sent: bool, data: bytes) -> bytes:
        # pymodbus shows an unfinished answer again each time that more of it comes.
        self._journal.tape(ENCODER, sent, data if sent else data.removeprefix(self._unfinished))
        self._unfinished = b"" if sent else data
        return data
