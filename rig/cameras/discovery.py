"""The cameras that a producer can see, and a first rig.toml for them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from rig.cameras.nodes import Limits, Nodes
from rig.cameras.producer import GENICAM_ERRORS, cameras_by_serial, cause_of, loaded_producer, opened_camera
from rig.cameras.settings import CameraSettings, NodeRename
from rig.errors import DeviceError

# The nodes that the driver insists on, with the names that older cameras have for them.
EXPOSURE_NODES = {"ExposureTime": "ExposureTimeAbs", "Gain": "GainAbs"}
TRIGGER_NODES = ("TriggerSelector", "TriggerActivation")
DEFAULTS = CameraSettings()

HEADER = """\
# A starter rig.toml. docs/cameras.md explains each camera key.
#
# Put the [[camera]] tables in the order in which the cameras are mounted, clockwise as seen facing
# the direction of travel. They are then spread evenly about the crown; `angle_deg` in a camera's
# table places it elsewhere.

[controller]
port = "/dev/ttyUSB0"  # The sync controller. A name under /dev/serial/by-id/ survives replugging.

[all_cameras]  # Keys here hold for every camera that doesn't give its own.
producer = {producer}
exposure_us = {exposure_us}  # Long enough to hold the flash and its delay.
gain_db = {gain_db}
"""


class FoundCamera(msgspec.Struct, frozen=True):
    """Where the camera can't be opened, `problem` says why, and only its first three fields are known."""

    vendor: str
    model: str
    serial: str
    width: int | None = None
    height: int | None = None
    has_trigger: bool | None = None
    trigger_lines: tuple[str, ...] = ()
    exposure_us: Limits | None = None
    gain_db: Limits | None = None
    missing_nodes: tuple[str, ...] = ()
    renamed_nodes: tuple[NodeRename, ...] = ()
    problem: str = ""


def find_cameras(producer: Path) -> list[FoundCamera]:
    """In order of serial number. It changes no camera's settings."""
    with loaded_producer(producer) as harvester:
        return [
            _inspect(harvester, FoundCamera(_detail(info, "vendor"), _detail(info, "model"), serial))
            for serial, info in sorted(cameras_by_serial(harvester).items())
        ]


def starter_config(producer: Path, found: Sequence[FoundCamera]) -> str:
    if not found:
        raise DeviceError(f"{producer} finds no cameras to write a rig.toml for. Check their power and cables.")
    header = HEADER.format(
        producer=_quoted(str(producer.expanduser().absolute())),
        exposure_us=DEFAULTS.exposure_us,
        gain_db=DEFAULTS.gain_db,
    )
    return "\n".join([header, *("\n".join(_table(camera)) + "\n" for camera in found)])


def _detail(info: Any, key: str) -> str:
    return str(info.property_dict[key] or "")


def _inspect(harvester: Any, camera: FoundCamera) -> FoundCamera:
    try:
        with opened_camera(harvester, camera.serial) as acquirer:
            return _with_abilities(camera, acquirer.remote_device.node_map)
    except (DeviceError, *GENICAM_ERRORS) as error:
        return msgspec.structs.replace(camera, problem=cause_of(error))


def _with_abilities(camera: FoundCamera, node_map: Any) -> FoundCamera:
    own = Nodes(node_map)
    renames = tuple(NodeRename(new, old) for new, old in EXPOSURE_NODES.items() if own.first(new, old) == old)
    nodes = Nodes(node_map, renames)
    lines = tuple(source for source in nodes.choices("TriggerSource") if source.startswith("Line"))
    has_trigger = nodes.has("TriggerMode") and bool(lines)
    wanted = (*EXPOSURE_NODES, *(TRIGGER_NODES if has_trigger else ()))
    return msgspec.structs.replace(
        camera,
        width=_full_size(nodes, "Width", "OffsetX"),
        height=_full_size(nodes, "Height", "OffsetY"),
        has_trigger=has_trigger,
        trigger_lines=lines,
        exposure_us=nodes.limits("ExposureTime") if nodes.has("ExposureTime") else None,
        gain_db=nodes.limits("Gain") if nodes.has("Gain") else None,
        missing_nodes=tuple(name for name in wanted if not nodes.has(name)),
        renamed_nodes=renames,
    )


def _full_size(nodes: Nodes, size: str, offset: str) -> int:
    limits = nodes.limits(size)
    largest = limits.high + (nodes.read_if_present(offset) or 0)
    return int(largest - (largest - limits.low) % (limits.step or 1))


def _table(camera: FoundCamera) -> list[str]:
    lines = [
        f"[[camera]]  # {_escaped(f'{camera.vendor} {camera.model}')}",
        f"serial = {_quoted(camera.serial)}",
    ]
    if camera.problem:
        return [*lines, f"# Add its width and height: it {_escaped(camera.problem)}."]
    lines += [f"width = {camera.width}", f"height = {camera.height}"]
    if camera.has_trigger:
        choices = ", ".join(camera.trigger_lines)
        lines.append(f"trigger_line = {_quoted(camera.trigger_lines[0])}  # As wired: {choices}.")
    else:
        lines.append("free_running = true  # It has no trigger input, so it can't follow the wheel.")
    for key, limits in (("exposure_us", camera.exposure_us), ("gain_db", camera.gain_db)):
        usual = getattr(DEFAULTS, key)
        if limits and not limits.low <= usual <= limits.high:
            lines.append(f"{key} = {min(max(usual, limits.low), limits.high)}  # The nearest that it allows.")
    if camera.missing_nodes:
        lines.append(f"skip_nodes = [{', '.join(map(_quoted, camera.missing_nodes))}]  # It has no such nodes.")
    if camera.renamed_nodes:
        pairs = (f"[{_quoted(name.standard)}, {_quoted(name.own)}]" for name in camera.renamed_nodes)
        lines.append(f"rename_nodes = [{', '.join(pairs)}]")
    return lines


def _quoted(text: str) -> str:
    return '"' + _escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _escaped(text: str) -> str:
    """Safe on one line of TOML. Bytes that weren't UTF-8 have no spelling there."""
    readable = text.encode(errors="replace").decode()
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in readable)
