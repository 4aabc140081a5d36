"""The console's web server. Its loop only passes requests on: to the job, the desk's thread or the picture threads."""

import asyncio
import gc
import socket
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from calibration.errors import InputError
from pipeline.console.desk import Desk, Ruling
from pipeline.console.guard import Guard
from pipeline.console.joining import joined
from pipeline.console.status import Order
from pipeline.coverage.proof import Coverage, coverage
from pipeline.errors import describe
from pipeline.machine import collect_seldom, reuse_large_buffers
from pipeline.register.result import Result
from rig.devices import Pixels

Metres = Annotated[float, msgspec.Meta(ge=-1e8, le=1e8)]
Side = Annotated[int, msgspec.Meta(ge=1, le=2048)]

_JPEG_QUALITY = 92
_PAGE = Path(__file__).with_name("page")


class _Status(msgspec.Struct, frozen=True):
    result: str | None


class _Reply(msgspec.Struct, frozen=True):
    status: _Status


class _Size(msgspec.Struct, frozen=True):
    width: Side
    height: Side


class _Picture(_Size, frozen=True):
    along: Metres
    round: Metres
    m_per_px: Annotated[float, msgspec.Meta(ge=1e-7, le=1e4)]
    tile: bool = False


class _Stretch(msgspec.Struct, frozen=True):
    start: Metres
    end: Metres
    ticks: Annotated[int, msgspec.Meta(ge=1, le=200)]


class Server:
    """`ask` takes an Order to the job and returns its Reply, both as JSON."""

    def __init__(self, ask: Callable[[bytes], bytes], token: str, picture_threads: int) -> None:
        self._ask = ask
        self._token = token
        self._asking, self._reading, self._proving = (ThreadPoolExecutor(1) for _ in range(3))
        self._painting = ThreadPoolExecutor(picture_threads)
        self._result: str | None = None
        self._desk = lru_cache(1)(Desk)
        self._coverage = lru_cache(1)(_coverage)

    def prepare(self, result: Path) -> None:
        """Reads what the map needs first, while the user reaches for the link."""

        def read() -> None:
            gc.disable()  # nearly all that is made here is kept, so looking through it for garbage is wasted
            try:
                self._desk(result).register()
                self._desk(result).mosaic().overview(1, 1)
            finally:
                gc.freeze()
                gc.enable()

        self._reading.submit(read)

    def run(self, listener: socket.socket) -> None:
        cv2.setNumThreads(1)
        reuse_large_buffers()
        collect_seldom()
        gets = (self.status, self.revision, self.register, self.extent, self.window, self.detail, self.coverage)
        routes = [Route(f"/api/{each.__name__}", each) for each in (*gets, self.picture, self.overview)]
        routes += [
            Route(f"/api/{each.__name__}", each, methods=["POST"]) for each in (self.order, self.rule, self.export)
        ]
        routes.append(Route("/main.js", _script))
        page = Mount("/", StaticFiles(directory=_PAGE, html=True))
        failures = (InputError, msgspec.DecodeError, OSError, sqlite3.Error, Exception)
        app = Starlette(routes=[*routes, page], exception_handlers=dict.fromkeys(failures, _refusal))
        guarded = Guard(app, self._token, listener.getsockname()[1])
        config = uvicorn.Config(
            guarded, lifespan="off", ws="none", log_config=None, access_log=False, proxy_headers=False
        )
        config.timeout_graceful_shutdown = 1
        uvicorn.Server(config).run([listener])

    async def status(self, request: Request) -> Response:
        return await self._relay(Order("look", tiles="tiles" in request.query_params))

    async def order(self, request: Request) -> Response:
        return await self._relay(msgspec.json.decode(await request.body(), type=Order))

    async def revision(self, _: Request) -> Response:
        return _json(await self._at_desk(Desk.revision))

    async def register(self, _: Request) -> Response:
        return _json(await self._at_desk(Desk.register))

    async def extent(self, _: Request) -> Response:
        return _json(await self._at_desk(Desk.extent))

    async def window(self, request: Request) -> Response:
        asked = _query(request, _Stretch)
        return _json(await self._at_desk(lambda desk: desk.window(asked.start, asked.end, asked.ticks)))

    async def detail(self, request: Request) -> Response:
        return _json(await self._at_desk(lambda desk: desk.detail(request.query_params.get("id", ""))))

    async def rule(self, request: Request) -> Response:
        ruling = msgspec.json.decode(await request.body(), type=Ruling)
        return _json(await self._at_desk(lambda desk: desk.rule(ruling)))

    async def export(self, _: Request) -> Response:
        return _json(await self._at_desk(Desk.export))

    async def coverage(self, _: Request) -> Response:
        folder, version = await self._folder(), await self._at_desk(Desk.data_version)
        return _json(await _on(self._proving, lambda: self._coverage(folder, version)))

    async def picture(self, request: Request) -> Response:
        asked, mosaic = _query(request, _Picture), await self._at_desk(Desk.mosaic)
        low = np.array([asked.along, asked.round])
        return await self._jpeg(lambda: mosaic.picture(low, asked.m_per_px, asked.width, asked.height, asked.tile))

    async def overview(self, request: Request) -> Response:
        size, mosaic = _query(request, _Size), await self._at_desk(Desk.mosaic)
        return await self._jpeg(lambda: mosaic.overview(size.width, size.height))

    async def _relay(self, order: Order) -> Response:
        reply = await _on(self._asking, lambda: self._ask(msgspec.json.encode(order)))
        self._result = msgspec.json.decode(reply, type=_Reply).status.result
        return Response(reply, media_type="application/json")

    async def _folder(self) -> Path:
        if self._result is None:
            await self._relay(Order("look"))
        if self._result is None:
            raise InputError("This job has no result to show.")
        return Path(self._result)

    async def _at_desk[T](self, work: Callable[[Desk], T]) -> T:
        folder = await self._folder()
        return await _on(self._reading, lambda: work(self._desk(folder)))

    async def _jpeg(self, paint: Callable[[], Pixels]) -> Response:
        """It says what it cost, so that a live page can ration its pictures."""

        def encode() -> Response:
            began = time.thread_time()
            encoded = cv2.imencode(".jpg", paint(), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
            cost = {"Server-Timing": f"cpu;dur={(time.thread_time() - began) * 1000:.1f}"}
            return Response(encoded, media_type="image/jpeg", headers=cost)

        return await _on(self._painting, encode)


async def _script(_: Request) -> Response:
    return Response(joined(_PAGE / "main.js"), media_type="text/javascript")


def _coverage(folder: Path, _version: int) -> Coverage:
    with closing(Result.open(folder)) as result:
        return coverage(result)


async def _on[T](threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(threads.submit(work))


def _query[T](request: Request, shape: type[T]) -> T:
    return msgspec.convert(dict(request.query_params), shape, strict=False)


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, InputError | msgspec.DecodeError):
        return Response(str(error), 400, media_type="text/plain")
    return Response(describe(error), 500, media_type="text/plain")
