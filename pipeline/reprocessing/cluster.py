"""The Dask cluster, ours or the user's. Orders go out, and answers come back."""

import logging
import operator
import os
import pkgutil
import queue
import signal
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
import msgspec
from dask.task_spec import Task
from distributed import Client, KilledWorker, LocalCluster

from pipeline.errors import JobError
from pipeline.method import release
from pipeline.reprocessing.orders import Answer, ClusterError, Order

_ENTRY = "pipeline.reprocessing.task:work"
_LOOPBACK = "127.0.0.1"
_CONNECT_S = 10
_COUNT_S = 2.0
_ORDERS_A_THREAD = 4  # enough to keep the workers busy while a finished run is merged

_LOCAL_SETTINGS = {
    # Dask opens an HTTP port even with no dashboard. This leaves it nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # Ctrl-C reaches the whole process group, and it is for the command to end its workers.
    "distributed.worker.preload": [f"import signal\nsignal.signal({signal.SIGINT:d}, signal.SIG_IGN)"],
}


class Cluster:
    """It starts or connects with the first order. With no `address` it is local, with `local_workers` processes."""

    def __init__(self, address: str | None, local_workers: int) -> None:
        self.threads: int | None = None  # of all the workers, at the last count
        self._address = address
        self._local_workers = local_workers
        self._stack = ExitStack()
        self._client: Any = None
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._futures: dict[str, Any] = {}
        self._count_at = 0.0

    @property
    def room(self) -> int:
        """How many orders should be out at once."""
        return _ORDERS_A_THREAD * (self.threads or 1)

    def submit(self, order: Order) -> str:
        """Gives the order's ticket."""
        self._client = self._client or self._connect()
        ticket = f"segment-{uuid.uuid4().hex}"
        # By name and in bytes, so that the scheduler needs no tunnelrig, and a worker with another can say so.
        entry = Task(None, pkgutil.resolve_name, _ENTRY)
        with self._connected():
            future = self._client.submit(operator.call, entry, release(), msgspec.msgpack.encode(order), key=ticket)
        self._futures[ticket] = future
        future.add_done_callback(lambda _: self._ended.put(ticket))
        self._count()
        return ticket

    def next_ended(self) -> str | None:
        """The ticket of an order that has been answered or has failed; None if there is none for a moment."""
        self._count()
        try:
            ticket = self._ended.get(timeout=_COUNT_S)
        except queue.Empty:
            return None
        return ticket if ticket in self._futures else None

    def answer(self, ticket: str) -> Answer:
        future = self._futures.pop(ticket)
        try:
            return msgspec.msgpack.decode(future.result(), type=Answer)
        except ImportError as error:
            fix = "Install that on every worker, and restart them"
            raise ClusterError(f"A worker doesn't have tunnelrig {release()} ({error}). {fix}.") from error
        except KilledWorker as error:
            raise JobError("One segment keeps killing its worker. Check the workers' memory and logs.") from error
        except (CancelledError, OSError) as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise self._lost() from error
        finally:
            future.release()

    def withdraw(self, ticket: str) -> None:
        self._futures.pop(ticket).release()

    def close(self) -> None:
        self._stack.close()

    def _count(self) -> None:
        if time.monotonic() >= self._count_at:
            with self._connected():
                self.threads = sum(self._client.nthreads().values())
            self._count_at = time.monotonic() + _COUNT_S

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except (OSError, CancelledError) as error:
            raise self._lost() from error

    def _lost(self) -> ClusterError:
        return ClusterError("The scheduler was lost. Once it is back, give the same command to resume.")

    def _connect(self) -> Any:
        if not os.environ.get("TUNNELRIG_DEBUG"):
            logging.disable()  # Dask logs a traceback for each fault, even one that it gets over
            self._stack.callback(logging.disable, logging.NOTSET)
        if self._address is None:
            return self._stack.enter_context(Client(self._start_local(), set_as_default=False))  # type: ignore[no-untyped-call]
        try:
            client = Client(self._address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except OSError as error:
            raise ClusterError(f"No scheduler answers at {self._address}. Start it, or correct --scheduler.") from error
        except (ValueError, TypeError) as error:
            raise ClusterError(f"--scheduler {self._address}: {error}. Give it as tcp://HOST:8786.") from error
        return self._stack.enter_context(client)

    def _start_local(self) -> Any:
        scratch = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="tunnelrig-"))
        self._stack.enter_context(dask.config.set({**_LOCAL_SETTINGS, "temporary-directory": scratch}))
        os.environ["PYTHONSAFEPATH"] = "1"  # or a worker would import the user's files from the current folder
        cluster = LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=self._local_workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            # Whoever can connect to a Dask port can run code, and every user of this machine can reach loopback.
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            memory_limit=0,  # a worker holds only a few frames, and one that Dask paused would never go on
            silence_logs=logging.WARNING if os.environ.get("TUNNELRIG_DEBUG") else logging.CRITICAL,
        )
        return self._stack.enter_context(cluster)
