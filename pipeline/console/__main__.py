"""The web server's process during a job. `pipeline.console.host` starts it."""

import os
import socket
import sys
import threading
from multiprocessing.connection import Connection

from setproctitle import setproctitle

_NICENESS = 5  # behind recording, and ahead of a live run's analysis


def main() -> None:
    os.nice(_NICENESS)
    setproctitle("tunnelrig console")
    threading.Thread(target=_follow_command, daemon=True).start()
    listener, pipe = socket.socket(fileno=int(sys.argv[1])), Connection(int(sys.argv[2]))

    def ask(order: bytes) -> bytes:
        pipe.send_bytes(order)
        return pipe.recv_bytes()

    from pipeline.console.server import Server

    Server(ask, token=pipe.recv_bytes().decode(), picture_threads=1).run(listener)


def _follow_command() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


main()
