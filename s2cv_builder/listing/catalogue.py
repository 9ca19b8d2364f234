"""Every paper that a dataset knows, so that each is built once and keeps its id."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import aclosing
from itertools import takewhile

from msgspec.structs import replace

from s2cv_builder.errors import PASSING_CAUSES, Cause
from s2cv_builder.listing.identifiers import arxiv_id_of, parse_identifier
from s2cv_builder.listing.local import id_of_file
from s2cv_builder.listing.paging import Pages
from s2cv_builder.records import DONE, PENDING, Paper

SUFFIX_DIGITS = 8
MERGED_FIELDS = (
    "arxiv_id",
    "arxiv_version",
    "doi",
    "s2_id",
    "title",
    "venue",
    "year",
    "licence",
    "link_licence",
)
SETTLED = (DONE, Cause.REMOVED)  # never built again


class Catalogue:
    def __init__(self, known: Iterable[Paper] = (), retry_failed: bool = False) -> None:
        self.papers: dict[str, Paper] = {}
        self.listed: set[str] = set()  # the ids that this run's sources name
        self.statuses: Counter[str] = Counter()  # of those listed
        self._retry_failed = retry_failed
        self._ids: dict[str, dict[str, str]] = defaultdict(dict)  # by kind of identity, then by name
        for paper in known:
            self.papers[paper.paper_id] = paper
            self._index(paper.paper_id, _identities(paper))

    def admit(self, listed: Paper) -> Paper | None:
        """Take in a listed paper, and return it under its lasting id if it has to be built."""
        identities = _identities(listed)
        known = self._find_file(listed) if listed.path else self._find(listed, identities)
        must_build = known is None or self._must_build(known, listed)
        if known is None:
            paper = listed if listed.paper_id not in self.papers else self._renamed(listed)
        else:
            mentioned = known.paper_id in self.listed
            paper = known
            if must_build or known.status == PENDING:  # within a run, the first mention's facts count
                paper = _merged(known.paper_id, *((known, listed) if mentioned else (listed, known)))
            if identities != (known_as := _identities(known)) or paper is not known:
                paper = _also_known_as(paper, [*known_as, *identities])
        if known is None or paper is not known:
            self._index(paper.paper_id, identities)
        self._put(paper)
        return paper if must_build else None

    def named(self, names: Iterable[str]) -> dict[str, list[Paper]]:
        """By an id, or any identifier. One that is not known yet comes back as a new paper."""
        by_address = defaultdict(list)
        for paper in self.papers.values():
            for address in filter(None, (paper.url, arxiv_id_of(paper))):
                by_address[address].append(paper)

        def find(name: str) -> list[Paper]:
            exact = self.papers.get(name) or self.papers.get(id_of_file(name))
            wanted = parse_identifier(name)
            if wanted is None:
                return [exact] if exact else []
            known = self._find(wanted, _identities(wanted))
            found = (exact, known, *by_address[name], *by_address[wanted.arxiv_id or name])
            return list(filter(None, found)) or [wanted]

        return {name: find(name) for name in names}

    def with_later_mentions(self, paper: Paper) -> Paper:
        """A paper that is under way, with the routes that the listing has found for it since."""
        latest = self.papers[paper.paper_id]
        return replace(latest, route=paper.route, url=paper.url, sha256=paper.sha256)

    def record(self, outcome: Paper) -> Paper:
        """Note what became of a paper; it keeps the names that it gained while it was under way."""
        paper = _also_known_as(outcome, _identities(self.papers[outcome.paper_id]))
        if paper.paper_id in self.listed:
            self._put(paper)
        self.papers[paper.paper_id] = paper
        return paper

    def _put(self, paper: Paper) -> None:
        if paper.paper_id in self.listed:
            self.statuses[self.papers[paper.paper_id].status] -= 1
        self.listed.add(paper.paper_id)
        self.papers[paper.paper_id] = paper
        self.statuses[paper.status] += 1

    def _index(self, paper_id: str, identities: list[tuple[str, str]]) -> None:
        for kind, name in identities:
            self._ids[kind].setdefault(name, paper_id)

    def _must_build(self, known: Paper, listed: Paper) -> bool:
        mentioned = known.paper_id in self.listed
        if known.status in SETTLED or (mentioned and known.status == PENDING):
            return False
        if listed.arxiv_id and not known.arxiv_id:  # new routes
            return True
        if mentioned:
            return known.status == Cause.NO_OPEN_COPY and bool(listed.links)
        return self._retry_failed or known.status == PENDING or known.status in PASSING_CAUSES

    def _find(self, listed: Paper, identities: list[tuple[str, str]]) -> Paper | None:
        for kind, name in identities:
            known = self.papers.get(self._ids[kind].get(name, ""))
            # Authors do enter a whole volume's DOI, but two arXiv ids are two papers.
            if known and (kind == "arxiv" or not (known.arxiv_id and listed.arxiv_id)):
                return known
        return None

    def _find_file(self, listed: Paper) -> Paper | None:
        namesakes = (self.papers.get(name) for name in (listed.paper_id, _suffixed(listed)))
        return next((known for known in namesakes if known and _same_file(known, listed)), None)

    def _renamed(self, listed: Paper) -> Paper:
        holder = self.papers[listed.paper_id]
        # A file that failed in an earlier run gives its name up to its mended copy.
        if (
            listed.path
            and holder.status not in SETTLED
            and not (holder.paper_id in self.listed or _identities(holder))
        ):
            return listed
        return replace(listed, paper_id=_suffixed(listed))


async def admitted(pages: Pages, catalogue: Catalogue, limit: int | None) -> Pages:
    """The papers to build. The limit counts distinct papers, finished ones too, so a rerun adds none."""
    async with aclosing(pages):
        async for page in pages:
            below_limit = takewhile(lambda _: len(catalogue.listed) != limit, page)
            yield [paper for listed in below_limit if (paper := catalogue.admit(listed))]
            if len(catalogue.listed) == limit:
                return


def _identities(paper: Paper) -> list[tuple[str, str]]:
    """The names under which services know a paper, each with its kind. A local file has none."""
    url = paper.paper_id if "://" in paper.paper_id else None
    own = ("arxiv", paper.arxiv_id), ("doi", paper.doi), ("s2", paper.s2_id), ("url", url)
    identities = [(kind, name) for kind, name in own if name]
    for alias in paper.aliases:
        kind, _, name = alias.partition(":")
        identities.append((kind, name))
    return identities


def _also_known_as(paper: Paper, identities: list[tuple[str, str]]) -> Paper:
    further = sorted(map(":".join, set(identities) - set(_identities(paper))))
    return replace(paper, aliases=(*paper.aliases, *further)) if further else paper


def _merged(paper_id: str, first: Paper, second: Paper) -> Paper:
    """A paper to build, with the facts and routes of two mentions."""
    facts = {name: getattr(second, name) for name in MERGED_FIELDS if getattr(first, name) is None}
    gains_arxiv = second.arxiv_id and not first.arxiv_id
    return replace(
        first,
        **facts,
        paper_id=paper_id,
        links=tuple(dict.fromkeys(first.links + second.links)),
        prefer_latex=second.prefer_latex if gains_arxiv else first.prefer_latex,
        status=PENDING,
        error=None,
    )


def _same_file(known: Paper, listed: Paper) -> bool:
    if listed.sha256:
        return known.sha256 == listed.sha256
    return known.sha256 is None and known.path in (None, listed.path) and not _identities(known)


def _suffixed(paper: Paper) -> str:
    mark = paper.sha256 or hashlib.sha256(os.fsencode(paper.path or paper.paper_id)).hexdigest()
    return f"{paper.paper_id}-{mark[:SUFFIX_DIGITS]}"
