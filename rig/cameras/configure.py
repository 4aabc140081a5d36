"""Puts a camera's settings into its nodes, in an order that cameras accept."""

from rig.cameras.nodes import NodeError, Nodes
from rig.cameras.settings import CameraSettings

PIXEL_FORMAT = "Mono8"
RESULTING_RATE_NODES = ("ResultingFrameRate", "AcquisitionResultingFrameRate", "ResultingFrameRateAbs")


def configure(nodes: Nodes, settings: CameraSettings) -> None:
    for setting in settings.first_nodes:
        nodes.apply(setting)
    nodes.offer("AcquisitionMode", "Continuous")
    _set_image(nodes, settings)
    _set_trigger(nodes, settings)
    _set_exposure(nodes, settings)
    if settings.strobe_line:
        nodes.set("LineSelector", settings.strobe_line)
        nodes.set("LineMode", "Output")
        nodes.set("LineSource", settings.strobe_source)
    _set_counter(nodes, settings)
    for setting in settings.nodes:
        nodes.apply(setting)
    _check_image(nodes, settings)


def highest_rate_hz(nodes: Nodes) -> float | None:
    """At the size and exposure that are set."""
    if resulting := nodes.first(*RESULTING_RATE_NODES):
        return float(nodes.read_if_present(resulting) or 0) or None
    if nodes.read_if_present("AcquisitionFrameRate") is not None:
        return nodes.limits("AcquisitionFrameRate").high
    return None


def _set_image(nodes: Nodes, settings: CameraSettings) -> None:
    nodes.set("PixelFormat", PIXEL_FORMAT)
    for size, offset, pixels in (
        ("Width", "OffsetX", settings.width),
        ("Height", "OffsetY", settings.height),
    ):
        movable = nodes.offer(offset, 0)  # An old offset would limit the size.
        nodes.set(size, pixels)
        if movable:
            # The geometry takes the lens's axis to pass through the middle of the image.
            room = nodes.limits(offset)
            middle = int(room.high) // 2
            nodes.offer(offset, middle - middle % (room.step or 1))


def _set_trigger(nodes: Nodes, settings: CameraSettings) -> None:
    if settings.free_running:
        nodes.offer("TriggerSelector", "FrameStart")
        nodes.offer("TriggerMode", "Off")
        return
    nodes.offer("AcquisitionFrameRateEnable", False)  # It would make the camera ignore early triggers.
    nodes.set("TriggerSelector", "FrameStart")
    nodes.set("TriggerMode", "On")
    nodes.set("TriggerSource", settings.trigger_line)
    nodes.set("TriggerActivation", settings.trigger_edge)


def _set_exposure(nodes: Nodes, settings: CameraSettings) -> None:
    nodes.offer("ExposureMode", "Timed")
    nodes.offer("ExposureAuto", "Off")
    nodes.set("ExposureTime", settings.exposure_us)
    nodes.offer("GainAuto", "Off")
    nodes.set("Gain", settings.gain_db)


def _set_counter(nodes: Nodes, settings: CameraSettings) -> None:
    """A counter that the configuration names must work; "auto" takes the first, if the camera can."""
    if settings.free_running or settings.counter == "off" or not nodes.has("ChunkCounterValue"):
        if settings.counter not in ("auto", "off") and not settings.free_running:
            raise NodeError('ChunkCounterValue: the camera has no such node. Set `counter = "auto"`.')
        return
    automatic = settings.counter == "auto"
    counter = next(iter(nodes.choices("CounterSelector")), "") if automatic else settings.counter
    put = nodes.offer if automatic else nodes.set
    put("CounterSelector", counter)
    put("CounterEventSource", settings.trigger_line)
    nodes.offer("CounterEventActivation", settings.trigger_edge)
    nodes.offer("CounterResetSource", "Off")
    put("ChunkModeActive", True)
    put("ChunkSelector", "CounterValue")
    put("ChunkEnable", True)
    nodes.offer("ChunkCounterSelector", counter)


def _check_image(nodes: Nodes, settings: CameraSettings) -> None:
    """The configuration's own nodes, such as binning, may have changed what was set."""
    if (found := nodes.read_if_present("PixelFormat")) not in (None, PIXEL_FORMAT):
        raise NodeError(
            f"PixelFormat: {found} can't be recorded; only {PIXEL_FORMAT} can, and no packed or deeper "
            "format. Remove it from `nodes`."
        )
    for name, pixels in (("Width", settings.width), ("Height", settings.height)):
        if (found := nodes.read_if_present(name)) not in (None, pixels):
            raise NodeError(
                f"{name}: `nodes` changed it to {found}, but `{name.lower()}` is {pixels}. "
                "Move what changes the size to `first_nodes`."
            )
