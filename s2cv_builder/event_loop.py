"""Runs async work from plain code."""

import asyncio
import sys
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def run_to_end(job: Coroutine[None, None, T]) -> T:
    """On a thread of its own, since a notebook's thread already has an event loop. Ctrl-C cancels it."""
    if sys.platform == "win32":  # where a notebook makes the default a loop that cannot start processes
        loop = asyncio.ProactorEventLoop()
    else:
        loop = asyncio.new_event_loop()
    task = loop.create_task(job)

    def drive() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(drive).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
    return task.result()
