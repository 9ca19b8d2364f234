"""Bounds the downloads from the thousands of hosts that links lead to."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import TypeVar

T = TypeVar("T")

BRISK_AT_ONCE = 64
ALL_AT_ONCE = 512
OPEN_FILES = 4096  # for those, and the connections that are kept alive; macOS starts a process with 256
SLOW_AFTER_S = 3.0


class LinkSlots:
    """A finished download keeps its slot until a worker takes it, which bounds memory.

    A slow one gives its slot up, so that dead hosts cannot crowd out the healthy ones.
    """

    def __init__(self) -> None:
        _allow_open_files(OPEN_FILES)
        self._brisk = asyncio.Semaphore(BRISK_AT_ONCE)
        self._all = asyncio.Semaphore(ALL_AT_ONCE)

    @asynccontextmanager
    async def holding(self, download: Callable[[], Awaitable[T]]) -> AsyncIterator[T]:
        async with self._all:
            await self._brisk.acquire()
            with ExitStack() as slot:
                slot.callback(self._brisk.release)
                timer = asyncio.get_running_loop().call_later(SLOW_AFTER_S, slot.close)
                try:
                    result = await download()
                finally:
                    timer.cancel()
                yield result


def _allow_open_files(count: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:  # no limit is -1
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < count else count, hard))
