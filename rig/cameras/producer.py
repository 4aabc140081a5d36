"""A GenTL producer, loaded through harvesters, and the cameras that it opens."""

import logging
import re
import signal
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from genicam import genapi, gentl

from rig.cameras.descriptions import keep_in_memory
from rig.errors import DeviceError

with warnings.catch_warnings():  # Importing harvesters switches every warning on, for the whole process.
    from harvesters import core
    from harvesters.core import Harvester, ParameterKey, ParameterSet

keep_in_memory(core)

# The two libraries' exceptions have no base in common.
GENICAM_ERRORS = (gentl.GenericException, genapi.GenericException)

# A GigE Vision camera may take a second to answer a search.
SEARCH_MS = 1000

# harvesters logs tracebacks for faults that we report ourselves.
_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())

# A producer can be loaded only once in a process: a second Harvester would find no cameras.
_loaded: dict[Path, Any] = {}
_users: Counter[Path] = Counter()
_lock = threading.RLock()


def optional[T](read: Callable[[], T]) -> T | None:
    """What `read` gives, or None where the producer or camera doesn't offer it."""
    try:
        return read()
    except GENICAM_ERRORS:
        return None


def cause_of(error: Exception) -> str:
    """On one line, and without the bindings' own labels, as the crew reads it in an alarm."""
    text = re.sub(r"^GenTL exception: |Message from the source: ", "", " ".join(str(error).split()))
    return text.replace(". (", " (").rstrip(".") or type(error).__name__


@contextmanager
def loaded_producer(path: Path, search_ms: int = SEARCH_MS) -> Iterator[Any]:
    """This process's Harvester for `path`. Only its first user searches: that closes every open camera."""
    path = path.expanduser().resolve()
    with _lock:
        if path not in _loaded:
            _loaded[path] = _load(path, search_ms)
        _users[path] += 1
    try:
        yield _loaded[path]
    finally:
        with _lock:
            _users[path] -= 1
            if not _users[path]:
                optional(_loaded.pop(path).reset)


@contextmanager
def opened_camera(harvester: Any, serial: str) -> Iterator[Any]:
    """harvesters' ImageAcquirer for the camera with this serial number."""
    listed = cameras_by_serial(harvester)
    if serial not in listed:
        found = ", ".join(number for number in listed if number) or "none"
        raise DeviceError(f"not found (found: {found}). Check its power and cable, and `serial` in rig.toml.")
    try:
        with _lock, _sigint_kept():
            acquirer = harvester.create(listed[serial])
    except GENICAM_ERRORS as error:
        raise DeviceError(
            f"can't be opened: {cause_of(error)}. Close any other program that uses it, and check its cable."
        ) from error
    try:
        yield acquirer
    finally:
        if acquirer in harvester.image_acquirers:  # Unless harvesters has closed it, at the process's exit.
            harvester.image_acquirers.remove(acquirer)
            _destroy(acquirer)


def cameras_by_serial(harvester: Any) -> dict[str, Any]:
    """harvesters' DeviceInfo for each camera, once, though it may be seen on two network ports."""
    return {
        (info.property_dict["serial_number"] or info.property_dict["id_"] or "").strip(): info
        for info in harvester.device_info_list
    }


def _load(path: Path, search_ms: int) -> Any:
    if not path.is_file():
        raise DeviceError(f"the GenTL producer {path} doesn't exist. Give the path of the maker's .cti file.")
    options = {ParameterKey.LOGGER: _log, ParameterKey.TIMEOUT_PERIOD_ON_MODULE_ENUMERATION: search_ms}
    harvester = Harvester(config=ParameterSet(options))
    harvester.add_file(str(path))
    harvester.update()
    if not harvester.device_info_list:
        harvester.reset()
        _check_loads(path)
    return harvester


def _check_loads(path: Path) -> None:
    """harvesters treats a file that it can't load as a producer with no cameras."""
    trial = gentl.GenTLProducer.create_producer()
    try:
        trial.open(str(path))
        trial.close()
    except GENICAM_ERRORS as error:
        raise DeviceError(
            f"{path} can't be loaded as a GenTL producer: {cause_of(error)}. "
            "Give the maker's .cti file for this computer."
        ) from error


def _destroy(acquirer: Any) -> None:
    chunk_adapter = acquirer._chunk_adapter
    with suppress(*GENICAM_ERRORS), acquirer:  # Leaving the acquirer destroys it.
        _stop(acquirer)
    # Until this has run it holds the adapter, and so the node map and a buffer: a leak at each reconnect.
    optional(chunk_adapter._finalizer)


def _stop(acquirer: Any) -> None:
    try:
        acquirer.stop()
    except GENICAM_ERRORS:
        # With the camera gone, harvesters gives up before it stops the streams that fill our buffers.
        for stream in acquirer.data_streams:
            stream.stop_acquisition(gentl.ACQ_STOP_FLAGS_LIST.ACQ_STOP_FLAGS_KILL)


@contextmanager
def _sigint_kept() -> Iterator[None]:
    """Undoes the handler that harvesters installs, which would close the camera and swallow Ctrl-C."""
    ours = signal.getsignal(signal.SIGINT)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is not ours:
            signal.signal(signal.SIGINT, signal.SIG_DFL if ours is None else ours)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
