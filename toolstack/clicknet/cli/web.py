"""`clicknet web`."""

import asyncio
import gc
import secrets
import signal
import sys
import tempfile
import threading
import webbrowser
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from clicknet.cli import status
from clicknet.lab import Lab
from clicknet.web.server import Server


def web(options: Namespace) -> int:
    # Unlike most commands, it lasts.
    gc.enable()
    with Lab.attach(options.lab) as lab:
        asyncio.run(_serve(lab, options.port, options.open))
    return status.SUCCESS


async def _serve(lab: Lab, port: int, opens: bool) -> None:
    server = Server(lab, secrets.token_urlsafe(24))
    async with server.serving(port) as address:
        watching = asyncio.create_task(server.watch())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, watching.cancel)
        print(f"clicknet: showing {lab.name}; Ctrl-C ends the page and leaves the lab", file=sys.stderr)
        print(address, flush=True)
        with _opened(address) if opens else nullcontext(), suppress(asyncio.CancelledError):
            await watching


@contextmanager
def _opened(address: str) -> Iterator[None]:
    """Through a private file, since any user can read a browser's arguments."""
    with tempfile.NamedTemporaryFile("w", prefix="clicknet-", suffix=".html") as file:
        print(f'<meta http-equiv="refresh" content="0; url={address}">', file=file, flush=True)
        # Some browsers do not return until they are closed.
        threading.Thread(target=_browse, args=[f"file://{file.name}"], daemon=True).start()
        yield


def _browse(url: str) -> None:
    if not webbrowser.open(url):
        print("clicknet: found no browser to start; open the address yourself", file=sys.stderr)
