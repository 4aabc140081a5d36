"""Where the console listens, and the links that reach it."""

import contextlib
import errno
import fcntl
import ipaddress
import os
import re
import secrets
import socket
import struct
from collections.abc import Iterator

from calibration.errors import InputError

TOKEN_VARIABLE = "TUNNELRIG_TOKEN"

_GET_ADDRESS = 0x8915  # SIOCGIFADDR, in netdevice(7)


class Address:
    """It takes another port if that one is in use. Beyond loopback it has a `token`."""

    def __init__(self, host: str, port: int) -> None:
        try:
            self._host = ipaddress.IPv4Address("127.0.0.1" if host == "localhost" else host)
        except ValueError as error:
            raise InputError(
                f"--listen {host} isn't an IPv4 address. Give 0.0.0.0, or one of this computer's."
            ) from error
        self.token = "" if self._host.is_loopback else _token()
        try:
            self.socket = _listening(str(self._host), port)
        except OSError as error:
            raise InputError(
                f"The console can't listen on {host}, port {port}: {os.strerror(error.errno or 0)}. "
                "Give another --listen or --port."
            ) from error
        self.port: int = self.socket.getsockname()[1]

    def links(self) -> list[str]:
        hosts = (list(_network_addresses()) or ["127.0.0.1"]) if self._host.is_unspecified else [str(self._host)]
        return [f"http://{host}:{self.port}/" + (f"?token={self.token}" if self.token else "") for host in hosts]


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        listener = socket.create_server((host, 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # each connection inherits it
    return listener


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or secrets.token_urlsafe(16)
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,200}", token):
        raise InputError(f"{TOKEN_VARIABLE} must be 16 or more letters, digits, - and _. Change it, or unset it.")
    return token


def _network_addresses() -> Iterator[str]:
    """Asked of the kernel, since a tunnel has no name service and no route out."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):  # it has no address
                found = ipaddress.IPv4Address(
                    fcntl.ioctl(handle, _GET_ADDRESS, struct.pack("40s", name.encode()))[20:24]
                )
                if not found.is_loopback:
                    yield str(found)
