"""Pages through a listing, saving each page so that no run asks for it twice."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from s2cv_builder.dataset.store import Store
from s2cv_builder.errors import Cause, ListingError, PaperError
from s2cv_builder.fetch.client import Client
from s2cv_builder.records import Paper

log = logging.getLogger(__name__)

Pages = AsyncGenerator[list[Paper], None]
Years = tuple[int, int] | None

FOLDER = "listings"
MAX_RESTARTS = 5


class Cursor(msgspec.Struct, frozen=True):
    received: int = 0
    token: str | None = None


class Page(msgspec.Struct, frozen=True):
    papers: list[Paper]
    next: Cursor | None  # none after the last page
    lasting: bool = True  # else the next run asks again


class TokenExpired(Exception):
    """The service no longer knows where the listing had got to."""


def in_years(year: int | None, years: Years) -> bool:
    return years is None or (year is not None and years[0] <= year <= years[1])


def next_batch(papers: Sequence[Paper], cursor: Cursor, size: int) -> tuple[Sequence[Paper], Cursor | None]:
    end = cursor.received + size
    return papers[cursor.received : end], Cursor(end) if end < len(papers) else None


@dataclass(frozen=True)
class Listings:
    client: Client
    store: Store

    def forget(self) -> None:
        self.store.remove(*(f"{FOLDER}/{name}" for name in reversed(self.store.names(FOLDER))))

    async def pages(self, name: str, fetch_page: Callable[..., Awaitable[Page]], *question: object) -> Pages:
        """What `fetch_page(client, *question, cursor)` returns. After a restart, papers come twice."""
        digest = hashlib.sha256(msgspec.json.encode((fetch_page.__name__, question))).hexdigest()[:16]
        files: list[str] = []
        cursor: Cursor | None = Cursor()
        restarts, resumed = 0, False
        ask = partial(fetch_page, self.client, *question)
        while cursor:
            file = f"{FOLDER}/{digest}-{len(files):05d}.json"
            try:
                if page := await asyncio.to_thread(self._saved, file):
                    resumed = True
                else:
                    has_old_token = resumed and cursor.token
                    page = await (_ask_with_old_token(ask, cursor) if has_old_token else ask(cursor))
                    resumed = False
                    if page.lasting:
                        await asyncio.to_thread(self.store.save, file, msgspec.json.encode(page))
            except PaperError as error:
                raise ListingError(name, error) from None
            except TokenExpired:
                if (restarts := restarts + 1) > MAX_RESTARTS:
                    raise ListingError(
                        name, PaperError(Cause.NETWORK, "its paging token keeps expiring")
                    ) from None
                log.warning("%s: the paging token expired, so the listing starts again", name)
                for stale in reversed(files):  # from the end, so that a kill leaves no gap
                    self.store.remove(stale)
                files, cursor, resumed = [], Cursor(), False
                continue
            files.append(file)
            cursor = page.next
            yield page.papers

    def _saved(self, file: str) -> Page | None:
        try:
            return msgspec.json.decode(self.store.read(file), type=Page)
        except (FileNotFoundError, msgspec.DecodeError):
            return None


async def _ask_with_old_token(ask: Callable[[Cursor], Awaitable[Page]], cursor: Cursor) -> Page:
    """Services do not all say when a token has expired. If the first page still comes, that is why."""
    try:
        return await ask(cursor)
    except PaperError:
        await ask(Cursor())
        raise TokenExpired from None
