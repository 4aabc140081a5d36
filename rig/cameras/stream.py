"""Frames out of the producer's buffers, without waiting and with one copy.

harvesters' own `fetch` holds the GIL while it waits, times out by the wall clock, and hands an
incomplete buffer back before its timestamp can be read. So this takes buffers from the acquirer's
event itself, which needs two of harvesters' private members.
"""

import time
from typing import Any

import msgspec
import numpy as np
from genicam import gentl

from rig.cameras.nodes import Nodes
from rig.cameras.offset import Span
from rig.cameras.producer import optional
from rig.cameras.settings import CameraSettings
from rig.devices import Pixels
from rig.errors import DeviceError

MONO8 = 0x01080001


class Delivery(msgspec.Struct, frozen=True):
    """What came with a frame. It reached the host within `arrived`; timestamps that it lacks are 0."""

    arrived: Span
    ticks: int = 0
    timestamp_ns: int = 0
    chunk_counter: int | None = None
    fault: str = ""


class FrameStream:
    def __init__(self, acquirer: Any, nodes: Nodes, settings: CameraSettings) -> None:
        if not acquirer.data_streams:
            raise DeviceError("has no image stream. Check that `serial` in rig.toml names a camera.")
        self._acquirer = acquirer
        self._nodes = nodes
        self._settings = settings
        self._stream = acquirer.data_streams[0].module
        self._event = acquirer._new_buffer_event_monitor_dict[acquirer.data_streams[0]]
        # Asking is cheaper than a timeout's exception, but producers needn't answer.
        self._tells_queue = optional(lambda: self._event.num_in_queue) is not None
        self._empty_ns = time.monotonic_ns()

    def start(self) -> None:
        self._acquirer.num_buffers = max(self._settings.buffers, self._acquirer.min_num_buffers)
        self._acquirer.start()

    def underruns(self) -> int:
        """Frames dropped for want of a buffer, where the producer counts them."""
        return int(optional(lambda: self._stream.num_underrun) or 0)

    def take(self, into: Pixels, with_counter: bool) -> Delivery | None:
        asked_ns = time.monotonic_ns()
        buffer = self._next_buffer()
        if buffer is None:
            self._empty_ns = asked_ns
            return None
        arrived = Span(self._empty_ns, time.monotonic_ns())
        try:
            fault = copy_rows(buffer, into, self._settings.width, self._settings.height)
            return Delivery(
                arrived,
                ticks=optional(lambda: buffer.timestamp) or 0,
                timestamp_ns=optional(lambda: buffer.timestamp_ns) or 0,
                chunk_counter=optional(lambda: self._counter(buffer)) if with_counter and not fault else None,
                fault=fault,
            )
        finally:
            self._stream.queue_buffer(buffer, False)  # True would spend a pass over memory on zeroing it.

    def _next_buffer(self) -> Any:
        if self._tells_queue and not self._event.num_in_queue:
            return None
        try:
            self._event.update_event_data(0)
        except gentl.TimeoutException:
            return None
        return self._event.buffer

    def _counter(self, buffer: Any) -> int | None:
        if optional(buffer.is_containing_chunk_data) is False:
            return None  # The node would still show an earlier frame's chunk.
        self._acquirer._update_chunk_data(buffer=buffer, is_manual=True)
        return int(self._nodes.read("ChunkCounterValue"))


def copy_rows(buffer: Any, into: Pixels, width: int, height: int) -> str:
    """Copies a GenTL buffer's image without its row padding, or says what is wrong with it."""
    if not optional(buffer.is_complete):
        return "incomplete frame"
    if optional(lambda: buffer.pixel_format) not in (None, MONO8):
        return "frame not in Mono8"
    rows = optional(lambda: buffer.delivered_image_height) or optional(lambda: buffer.height) or height
    columns = optional(lambda: buffer.width) or width
    if (columns, rows) != (width, height):
        return f"frame of {columns} × {rows}, not {width} × {height}"
    stride = width + (optional(lambda: buffer.padding_x) or 0)
    start = optional(lambda: buffer.image_offset) or 0
    memory = buffer.raw_buffer
    filled = min(optional(lambda: buffer.size_filled) or len(memory), len(memory))
    if start + stride * (height - 1) + width > filled:
        return "incomplete frame"
    image = np.ndarray((height, width), np.uint8, memory, start, (stride, 1))
    np.copyto(into[: width * height].reshape(height, width), image)
    return ""
