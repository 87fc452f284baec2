"""Serves the page and its calls."""

import asyncio
import inspect
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from threading import Event
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from clicknet import ClicknetError, InputError, Lab
from clicknet.web import jobs
from clicknet.web.editor import Editor
from clicknet.web.guard import add_headers, guard
from clicknet.web.inspector import Inspector

T = TypeVar("T")

_PAGE = os.path.join(os.path.dirname(__file__), "page")
_MOST_JOBS = 64


class Server:
    def __init__(self, lab: Lab, token: str) -> None:
        self._lab, self._token = lab, token
        self._calls = {
            name: method
            for part in (Editor(lab), Inspector(lab))
            for name, method in inspect.getmembers(part, inspect.ismethod)
            if not name.startswith("_")
        }
        # A Lab is for one thread at a time.
        self._lab_thread, self._job_threads = ThreadPoolExecutor(1), ThreadPoolExecutor(_MOST_JOBS)

    @asynccontextmanager
    async def serving(self, port: int) -> AsyncIterator[str]:
        """Gives the page's address."""
        app = web.Application(middlewares=[guard(self._token), _faults_as_text])
        app.on_response_prepare.append(add_headers)
        root = f"/{self._token}"
        app.router.add_get(root, self._redirect)
        app.router.add_get(root + "/", self._index)
        app.router.add_post(root + "/call/{name}", self._call)
        app.router.add_get(root + "/traffic", self._traffic)
        app.router.add_get(root + "/capture", self._capture)
        app.router.add_static(root, _PAGE)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
            yield f"http://127.0.0.1:{runner.addresses[0][1]}{root}/"
        finally:
            await runner.cleanup()

    async def watch(self) -> None:
        """Raises LabError when the lab has ended."""
        while True:
            await asyncio.sleep(1)
            await self._on_lab(partial(iter, self._lab))

    async def _redirect(self, request: web.Request) -> web.StreamResponse:
        raise web.HTTPFound(f"{request.path}/")

    async def _index(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(os.path.join(_PAGE, "index.html"))

    async def _call(self, request: web.Request) -> web.StreamResponse:
        if (method := self._calls.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        try:
            arguments = inspect.signature(method).bind(**await request.json()).arguments
        except (TypeError, ValueError) as error:
            raise InputError(f"a faulty call: {error}") from None
        return web.json_response(await self._on_lab(partial(method, **arguments)))

    async def _traffic(self, request: web.Request) -> web.StreamResponse:
        """Over a WebSocket, whose closing stops it. A browser has only six plain requests open at a time."""
        socket = web.WebSocketResponse()
        await socket.prepare(request)

        async def play(entry: dict[str, Any]) -> None:
            try:
                await socket.send_json({"result": await self._job(partial(jobs.play, self._lab.name, entry))})
            except ClicknetError as error:
                await socket.send_json({"error": str(error)})

        playing = asyncio.create_task(play(await socket.receive_json()))
        try:
            await socket.receive()
        finally:
            playing.cancel()
        return socket

    async def _capture(self, request: web.Request) -> web.StreamResponse:
        try:
            link, seconds = request.query["link"], float(request.query["seconds"])
        except (KeyError, ValueError):
            raise InputError("a capture needs a link and a number of seconds") from None

        def capture(stop: Event) -> bytes:
            with tempfile.TemporaryDirectory(prefix="clicknet-") as folder:
                path = os.path.join(folder, "capture.pcap")
                jobs.capture(self._lab.name, link, seconds, path, stop)
                with open(path, "rb") as file:
                    return file.read()

        return web.Response(body=await self._job(capture), content_type="application/vnd.tcpdump.pcap")

    async def _on_lab(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._lab_thread, work)

    async def _job(self, work: Callable[[Event], T]) -> T:
        stop = Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._job_threads, work, stop)
        finally:
            stop.set()


@web.middleware
async def _faults_as_text(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ClicknetError as error:
        return web.Response(status=400 if isinstance(error, InputError) else 409, text=str(error))
