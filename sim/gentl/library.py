"""The cameras' shared state, reached through the functions of bench.c."""

import ctypes
import mmap
from ctypes import c_bool, c_char, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

from sim.gentl.model import MAX_TEXT_BYTES, BenchCamera, Outcome


class Spec(ctypes.Structure):
    """Mirrors Spec in camera.h."""

    _fields_ = (
        ("width", c_int64),
        ("height", c_int64),
        ("size_step", c_int64),
        ("counter_max", c_int64),
        ("has_latch", c_int64),
        ("old_names", c_int64),
        ("tick_hz", c_int64),
        ("max_rate_hz", c_double),
        ("counter_start", c_int64),
        ("has_timestamps", c_int64),
        ("clock_offset_ns", c_int64),
        ("clock_drift", c_double),
        ("frame_id_start", c_int64),
        ("row_padding", c_int64),
        ("latency_ns", c_int64),
        ("serial", c_char * (MAX_TEXT_BYTES + 1)),
        ("model", c_char * (MAX_TEXT_BYTES + 1)),
    )


class SharedState:
    """C trusts the camera indices that it is given, so callers check them."""

    def __init__(self, library: Path, path: Path) -> None:
        self._c = _load(library)
        self._file = path.open("w+b")
        self._file.truncate(self._c.bench_bytes())
        self._memory = mmap.mmap(self._file.fileno(), 0)
        self._address = ctypes.addressof(c_char.from_buffer(self._memory))

    def close(self) -> None:
        self._memory.close()
        self._file.close()

    def add(self, camera: BenchCamera) -> None:
        spec = Spec(
            width=camera.width,
            height=camera.height,
            size_step=camera.size_step,
            counter_max=2**camera.counter_bits - 1 if camera.counter else 0,
            has_latch=camera.timestamp_latch,
            old_names=camera.old_names,
            tick_hz=camera.tick_hz,
            max_rate_hz=camera.max_rate_hz or 0.0,
            counter_start=camera.counter_start,
            has_timestamps=camera.timestamps,
            clock_offset_ns=camera.clock_offset_ns,
            clock_drift=camera.clock_drift_ppm / 1e6,
            frame_id_start=camera.frame_id_start,
            row_padding=camera.row_padding,
            latency_ns=round(camera.latency_ms * 1e6),
            serial=camera.serial.encode(),
            model=camera.model.encode(),
        )
        self._c.bench_add(self._bench, ctypes.byref(spec))

    def list_at(self, position: int, camera: int) -> None:
        self._c.bench_list_at(self._bench, position, camera)

    def plug(self, camera: int, plugged: bool) -> None:
        self._c.bench_plug(self._bench, camera, plugged)

    def armed(self, camera: int) -> bool:
        return bool(self._c.bench_armed(self._bench, camera, self._file.fileno()))

    def waiting(self, camera: int) -> int:
        return int(self._c.bench_waiting(self._bench, camera))

    def pulse(self, camera: int, time_ns: int, fate: Outcome, offset: int, stamp: int | None) -> Outcome:
        return Outcome(
            self._c.bench_pulse(
                self._bench, camera, self._file.fileno(), time_ns, fate, offset, stamp is not None, stamp or 0
            )
        )

    @property
    def _bench(self) -> int:
        if self._memory.closed:
            raise ValueError("the bench is closed")
        return self._address


def _load(library: Path) -> ctypes.CDLL:
    # PyDLL keeps the GIL: these calls take microseconds, and winning it back can take milliseconds.
    c = ctypes.PyDLL(str(library))
    c.bench_bytes.restype = c_size_t
    c.bench_add.argtypes = (c_void_p, c_void_p)
    c.bench_list_at.argtypes = (c_void_p, c_int, c_int)
    c.bench_plug.argtypes = (c_void_p, c_int, c_bool)
    c.bench_armed.argtypes = (c_void_p, c_int, c_int)
    c.bench_armed.restype = c_bool
    c.bench_waiting.argtypes = (c_void_p, c_int)
    c.bench_waiting.restype = c_int64
    c.bench_pulse.argtypes = (c_void_p, c_int, c_int, c_int64, c_int, c_int64, c_bool, c_uint64)
    return c
