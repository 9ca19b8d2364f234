"""Semantic Scholar's bulk search and batch look-up."""

import logging
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from http import HTTPStatus
from itertools import repeat
from typing import TypeVar

import msgspec
from msgspec.structs import replace
from yarl import URL

from s2cv_builder.errors import BuildError
from s2cv_builder.fetch.client import Client, Reply, Request, Transient
from s2cv_builder.listing.identifiers import parse_arxiv
from s2cv_builder.listing.paging import Cursor, Page, TokenExpired, Years, in_years, next_batch
from s2cv_builder.records import Paper

T = TypeVar("T")
log = logging.getLogger(__name__)

FIELDS = "externalIds,title,venue,publicationVenue,journal,year,openAccessPdf"
BATCH_IDS = 500
# Half of a maths letter, in a title that was cut short, would cost the whole page.
LONE_SURROGATE = re.compile(rb"(?i)\\ud(?:[89ab]\w\w(?!\\ud[c-f])|(?<!\\ud[89ab]\w\w\\ud)[c-f]\w\w)")
PREPRINT_LEAD_YEARS = 2  # `year` is often the preprint's, so the search starts this much earlier
COMPLETE_SHARE = 0.9  # of `total`, which is only an estimate
EMPTY_END_RETRIES = 5


class _Ids(msgspec.Struct):
    arxiv: str | None = msgspec.field(default=None, name="ArXiv")
    doi: str | None = msgspec.field(default=None, name="DOI")


class _Named(msgspec.Struct):
    name: str | None = None
    alternate_names: list[str] | None = None


class _OpenCopy(msgspec.Struct):
    url: str | None = None  # "" where there is none
    license: str | None = None


class _Record(msgspec.Struct, rename="camel"):
    paper_id: str | None = None
    external_ids: _Ids | None = None
    title: str | None = None
    venue: str | None = None
    publication_venue: _Named | None = None
    journal: _Named | None = None
    year: int | None = None
    open_access_pdf: _OpenCopy | None = None


class _Page(msgspec.Struct):
    total: int
    token: str | None = None
    data: list[_Record] = []


async def search_page(
    client: Client, query: str | None, spellings: Sequence[str], years: Years, cursor: Cursor
) -> Page:
    """The papers of one venue, or of any where there are no spellings; those with no open copy too."""
    parameters = {"fields": FIELDS}
    if query:
        parameters["query"] = query
    if spellings:  # a comma separates venues, and has no escape
        parameters["venue"] = ",".join(spelling.replace(",", "") for spelling in spellings)
    if years:
        parameters["year"] = f"{years[0] - PREPRINT_LEAD_YEARS}-{years[1]}"
    if cursor.token:
        parameters["token"] = cursor.token
    read = partial(read_search, cursor, doubts=repeat(True, EMPTY_END_RETRIES))
    page = await client.fetch(_request(client, "search/bulk", parameters), read)

    received = cursor.received + len(page.data)
    short = not page.token and received < page.total * (COMPLETE_SHARE if page.data else 1)
    if short:
        log.warning("Semantic Scholar announced %d papers and sent %d", page.total, received)
    # The venue filter is loose: a name that it does not know can return unrelated papers.
    wanted = set(map(_plain, spellings))
    papers = (paper_of(record) for record in page.data if not wanted or wanted & _venue_names(record))
    return Page(
        [paper for paper in papers if paper.paper_id and in_years(paper.year, years)],
        Cursor(received, page.token) if page.token else None,
        lasting=not short,
    )


async def dois_page(client: Client, papers: Sequence[Paper], cursor: Cursor) -> Page:
    """Each paper with its metadata and open copies, or as it was if its DOI is unknown."""
    batch, following = next_batch(papers, cursor, BATCH_IDS)
    request = _request(client, "batch", {"fields": FIELDS}, {"ids": [f"DOI:{each.doi}" for each in batch]})
    records = await client.fetch(request, partial(read_batch, len(batch)))
    return Page([_completed(given, record) for given, record in zip(batch, records, strict=True)], following)


def _completed(given: Paper, record: _Record | None) -> Paper:
    if record is None:
        return given
    found = paper_of(record)
    return replace(found, paper_id=found.arxiv_id or given.paper_id, doi=given.doi)


def _request(client: Client, path: str, parameters: dict[str, str], json: object = None) -> Request:
    services = client.services
    return Request(
        URL(f"{services.semantic_scholar_url}/graph/v1/paper/{path}").with_query(parameters),
        services.semantic_scholar_pace,
        headers={"x-api-key": services.api_key} if services.api_key else {},
        json=json,
        expected=frozenset({HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN}),
        is_listing=True,
    )


def read_search(cursor: Cursor, reply: Reply, doubts: Iterator[bool] | None = None) -> _Page:
    """Near the estimated total, an empty page may be the true end: it is believed once `doubts` run out."""
    if reply.status == HTTPStatus.BAD_REQUEST and cursor.token:
        raise TokenExpired
    page = _decode(reply, _Page)
    is_early = cursor.received < COMPLETE_SHARE * page.total
    if not page.data and (is_early or (cursor.token and doubts and next(doubts, False))):
        raise Transient(f"Semantic Scholar sent an empty page after {cursor.received} of {page.total} papers")
    return page


def read_batch(asked: int, reply: Reply) -> list[_Record | None]:
    if reply.status == HTTPStatus.BAD_REQUEST and b"No valid paper ids" in reply.body:
        return [None] * asked
    records = _decode(reply, list[_Record | None])
    if len(records) != asked:
        raise Transient(f"Semantic Scholar sent {len(records)} records for {asked} ids")
    return records


def _decode(reply: Reply, shape: type[T]) -> T:
    if reply.status == HTTPStatus.FORBIDDEN:
        raise BuildError("Semantic Scholar denied access: check the key in S2_API_KEY")
    if reply.status == HTTPStatus.BAD_REQUEST:
        raise BuildError(f"Semantic Scholar refused the search: {reply.body.decode(errors='replace')[:200]}")
    try:
        return msgspec.json.decode(LONE_SURROGATE.sub(rb"\\ufffd", reply.body), type=shape)
    except msgspec.DecodeError as error:
        raise Transient(f"Semantic Scholar sent a broken reply: {error}") from None


def paper_of(record: _Record) -> Paper:
    ids, copy = record.external_ids or _Ids(), record.open_access_pdf or _OpenCopy()
    # A link into arXiv is taken as its id, so that arXiv's routes for harvesters serve it.
    linked = parse_arxiv(copy.url or "")
    on_arxiv = parse_arxiv(ids.arxiv or "") or linked or parse_arxiv(ids.doi or "")
    arxiv_id = on_arxiv.arxiv_id if on_arxiv else None
    doi = ids.doi.lower() if ids.doi else None
    return Paper(
        arxiv_id or doi or record.paper_id or "",
        arxiv_id=arxiv_id,
        doi=doi,
        s2_id=record.paper_id,
        title=record.title,
        venue=sys.intern(record.venue) if record.venue else None,
        year=_publication_year(record),
        link_licence=copy.license,
        links=(copy.url,) if copy.url and not linked else (),
    )


def _publication_year(record: _Record) -> int | None:
    """Proceedings are named for their year, as in "2019 IEEE/CVF Conference on ..."."""
    for name in (record.journal and record.journal.name, record.venue):
        if name and (match := re.match(r"((?:19|20)\d\d) ", name)):
            return int(match[1])
    return record.year


def _venue_names(record: _Record) -> set[str]:
    venue = record.publication_venue or _Named()
    return {_plain(name) for name in (record.venue, venue.name, *(venue.alternate_names or ())) if name}


@cache
def _plain(venue: str) -> str:
    """A venue's name without its year, edition, bracketed acronym, case and punctuation."""
    return re.sub(r"\b(?:19|20)\d\d\b|\b\d+(?:st|nd|rd|th)\b|\([^()]*\)|\W", "", venue.casefold())
