"""Runs the gallery on a thread of its own, so that a script or a notebook can go on meanwhile."""

import asyncio
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from aiohttp import web

from s2cv_builder.dataset.folder import open_for_reading
from s2cv_builder.dataset.store import Store, file_at
from s2cv_builder.errors import BuildError, UsageError
from s2cv_builder.gallery.corrections import Corrections
from s2cv_builder.gallery.routes import make_app
from s2cv_builder.inputs.files import PathLike

LOOPBACK = "127.0.0.1"
CORRECTIONS_NAME = "corrections.csv"
SHUTDOWN_S = 2.0


@contextmanager
def serve_gallery(folder: PathLike, port: int = 0, corrections: PathLike | None = None) -> Iterator[str]:
    """Serve a dataset's gallery on loopback for the length of a `with` block. Yields its URL.

    Port 0 is any free one. Each correction is saved at once, by default to corrections.csv in the folder.
    """
    store = Store(folder)
    with store.reporting_errors():
        dataset = open_for_reading(store)
    saved = Corrections(*file_at(corrections)) if corrections else Corrections(store, CORRECTIONS_NAME)
    saved.read()  # a wrong file is refused now, and not at the first click
    with _listen(port) as listener, _serving(make_app(dataset, saved), listener):
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/"


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise UsageError(f"the port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise BuildError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None


@contextmanager
def _serving(app: web.Application, listener: socket.socket) -> Iterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_S)
    with closing(asyncio.new_event_loop()) as loop:
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
            asyncio.run_coroutine_threadsafe(web.SockSite(runner, listener).start(), loop).result()
            yield
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
