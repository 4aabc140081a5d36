"""The command's side of a console. The web server is another process, so that no page can slow the job.

That process starts only when someone connects, and again if it dies. It asks for the status when a page does.
"""

import contextlib
import os
import select
import subprocess
import sys
import threading
import time
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import msgspec

from calibration.errors import InputError
from pipeline.console.address import Address
from pipeline.console.status import Order, Reply, Subject

_RETRY_S = 1.0
_OPEN_S = 3.0  # a page that has asked within this time is taken to be open
_FAREWELL_S = 1.5
_DELIVERY_S = 0.3


class Host:
    def __init__(self, address: Address, subject: Subject) -> None:
        self.subject = subject
        self._address = address
        self._asked_at = -_OPEN_S
        self._told_the_end = threading.Event()
        self._closed = threading.Event()
        self._server: subprocess.Popen[bytes] | None = None
        threading.Thread(target=self._keep_server, daemon=True).start()

    def close(self) -> None:
        """An open page is first given the time to fetch how the job ended."""
        watched = time.monotonic() - self._asked_at < _OPEN_S and self.subject.status().phase == "ended"
        if watched and self._told_the_end.wait(_FAREWELL_S):
            time.sleep(_DELIVERY_S)
        self._closed.set()
        if server := self._server:
            server.kill()
            server.wait()

    def _keep_server(self) -> None:
        with self._address.socket as listener:
            while not self._closed.is_set():
                if select.select([listener], [], [], _RETRY_S)[0] and not self._closed.is_set():
                    with contextlib.suppress(OSError, EOFError):
                        self._serve()
                    self._closed.wait(_RETRY_S)

    def _serve(self) -> None:
        ours, theirs = Pipe()
        descriptors = (self._address.socket.fileno(), theirs.fileno())
        with ours, theirs:
            self._server = server = subprocess.Popen(
                [sys.executable, "-P", "-m", "pipeline.console", *map(str, descriptors)],
                stdin=subprocess.PIPE,  # it ends when this closes, however we end
                stdout=subprocess.DEVNULL,
                stderr=None if os.environ.get("TUNNELRIG_DEBUG") else subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,  # Ctrl-C ends the run, and the page goes on to show how it went
            )
            theirs.close()
            with server:
                ours.send_bytes(self._address.token.encode())  # other users can read a command line
                self._answer(ours)

    def _answer(self, pipe: Connection) -> None:
        while True:
            order = msgspec.json.decode(pipe.recv_bytes(), type=Order)
            self._asked_at = time.monotonic()
            pipe.send_bytes(msgspec.json.encode(reply := _reply(self.subject, order)))
            if reply.status.phase == "ended":
                self._told_the_end.set()


def _reply(subject: Subject, order: Order) -> Reply:
    try:
        if order.action != "look":
            subject.obey(order)
    except InputError as error:
        return Reply(subject.status(), str(error))
    return Reply(subject.status(), tiles=subject.tiles() if order.tiles else [])
