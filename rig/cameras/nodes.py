"""A camera's GenApi nodes: validated, written, read back, and named when that fails."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec
from genicam import genapi

from rig.cameras.producer import GENICAM_ERRORS, cause_of, optional
from rig.cameras.settings import NodeRename, NodeSetting, NodeValue
from rig.errors import DeviceError

# Cameras round exposure to whole line times, and gain to steps of their amplifier.
RELATIVE_TOLERANCE = 0.1
ABSOLUTE_TOLERANCE = 0.1


class NodeError(DeviceError):
    """The message starts with the node's name."""


class Limits(msgspec.Struct, frozen=True):
    low: float
    high: float
    step: int | None = None


class Nodes:
    """Takes the standard's names, and knows which of them this camera spells otherwise or must be spared."""

    def __init__(self, node_map: Any, renames: Iterable[NodeRename] = (), skip: Iterable[str] = ()) -> None:
        self._map = node_map
        self._renames = {rename.standard: rename.own for rename in renames}
        self._skip = frozenset(skip)
        self.read_back: list[NodeSetting] = []

    def has(self, name: str) -> bool:
        own = self._own(name)
        return name not in self._skip and self._map.has_node(own) and genapi.is_implemented(self._node(name))

    def first(self, *names: str) -> str | None:
        return next((name for name in names if self.has(name)), None)

    def read(self, name: str) -> Any:
        """The value in the camera now, never a cached one."""
        return self._node(name).get_value(False, True)

    def read_if_present(self, name: str) -> Any:
        return optional(lambda: self.read(name)) if self.has(name) else None

    def execute(self, name: str) -> None:
        self._node(name).execute()

    def choices(self, name: str) -> tuple[str, ...]:
        return tuple(self._node(name).symbolics) if self.has(name) else ()

    def limits(self, name: str) -> Limits:
        return _limits(self._node(name))

    def set(self, name: str, value: NodeValue) -> None:
        """Sets a standard node, unless the configuration skips it."""
        if name in self._skip:
            return
        if not self.has(name):
            raise NodeError(
                f"{self._own(name)}: the camera has no such node. List {name} in `rename_nodes` or "
                "`skip_nodes`, or set `free_running = true` if the camera has no trigger."
            )
        self.apply(NodeSetting(self._own(name), value))

    def offer(self, name: str, value: NodeValue) -> bool:
        """Sets a standard node that cameras may lack or keep fixed, and tells whether it has that value."""
        if not self.has(name):
            return False
        try:
            self.set(name, value)
        except NodeError as error:
            if error.__cause__ and not isinstance(error.__cause__, genapi.GenericException):
                raise  # The link failed, which says nothing about what the camera can do.
            return False
        return True

    def apply(self, setting: NodeSetting) -> None:
        """Sets a node by the camera's own name for it."""
        try:
            if not (self._map.has_node(setting.name) and genapi.is_implemented(self._map.get_node(setting.name))):
                raise NodeError(f"{setting.name}: the camera has no such node. Correct it in rig.toml.")
            self.read_back.append(NodeSetting(setting.name, _write(self._map.get_node(setting.name), setting)))
        except GENICAM_ERRORS as error:
            raise NodeError(
                f"{setting.name}: {setting.value!r} can't be set: {cause_of(error)}. "
                "Check the value, and the camera's cable."
            ) from error

    def _own(self, name: str) -> str:
        return self._renames.get(name, name)

    def _node(self, name: str) -> Any:
        return self._map.get_node(self._own(name))


def _write(node: Any, setting: NodeSetting) -> NodeValue:
    name, value = setting.name, setting.value
    if need := _unmet_need(node, value):
        raise NodeError(f"{name}: {value!r} won't do; it takes {need}. Correct it in rig.toml.")
    if isinstance(node, genapi.ICommand):
        node.execute()
        return value
    if genapi.is_writable(node):
        node.value = float(value) if isinstance(node, genapi.IFloat) else value
        if not genapi.is_readable(node):
            return value
    elif not (genapi.is_readable(node) and node.value == value):
        raise NodeError(f"{name}: the camera doesn't let it be set now. Set the nodes it depends on first.")
    found: NodeValue = node.get_value(False, True)
    if not _agrees(found, value):
        raise NodeError(f"{name}: set to {value!r}, but it reads back as {found!r}. Correct it in rig.toml.")
    return found


def _unmet_need(node: Any, value: NodeValue) -> str | None:
    if isinstance(node, genapi.ICommand):
        return None if value is True else "no value, being a command"
    if isinstance(node, genapi.IBoolean):
        return None if isinstance(value, bool) else "true or false"
    if isinstance(node, genapi.IString):
        return None if isinstance(value, str) else "text in quotes"
    if isinstance(node, genapi.IEnumeration):
        return None if value in node.symbolics else f"one of {', '.join(node.symbolics)}"
    if not isinstance(node, genapi.IInteger | genapi.IFloat):
        return "no value of a kind that rig.toml can give"
    limits = _limits(node)
    span = f"from {limits.low:.12g} to {limits.high:.12g}"
    fits = not isinstance(value, bool | str) and limits.low <= value <= limits.high
    if limits.step is None:
        return None if fits else f"a number {span}"
    if fits and isinstance(value, int) and (value - limits.low) % limits.step == 0:
        return None
    return f"a whole number {span}" + (f" in steps of {limits.step}" if limits.step > 1 else "")


def _limits(node: Any) -> Limits:
    return Limits(node.min, node.max, max(node.inc, 1) if isinstance(node, genapi.IInteger) else None)


def _agrees(found: NodeValue, wanted: NodeValue) -> bool:
    if isinstance(found, float):
        return math.isclose(found, float(wanted), rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return found == wanted
