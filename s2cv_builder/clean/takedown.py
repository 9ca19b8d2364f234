"""Removes papers from a dataset, and from the datasets that were filtered from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from s2cv_builder.clean.removals import read_removals, request_removal
from s2cv_builder.dataset.folder import INDEX_NAME, Dataset, open_for_writing
from s2cv_builder.dataset.lineage import is_copy_of, noted_copies, origin_of, whereabouts
from s2cv_builder.dataset.pack import known_papers, pack_staged
from s2cv_builder.dataset.store import Store
from s2cv_builder.errors import Cause, UsageError
from s2cv_builder.listing.catalogue import Catalogue
from s2cv_builder.listing.identifiers import parse_identifier
from s2cv_builder.records import DONE, Paper


@dataclass(frozen=True)
class Removed:
    papers: tuple[str, ...]
    not_held: tuple[str, ...]  # those of them that the dataset did not know, and now never takes
    figures: int
    copies: int  # of those figures, in other papers
    filtered: tuple[str, ...]  # the datasets made from this one, from which they went too
    not_reached: tuple[str, ...]  # where such datasets were, before they were moved or deleted
    origin: str | None  # the dataset that this one was filtered from, which keeps them


def take_down(store: Store, names: Iterable[str]) -> Removed:
    with open_for_writing(store, None) as dataset:
        catalogue = Catalogue(known_papers(dataset))
        named = catalogue.named(names)
        if unknown := [name for name, found in named.items() if not found]:
            raise UsageError(f"{store} has no paper {unknown[0]}, so nothing was removed")
        papers = [paper for found in named.values() for paper in found]
        chosen = _with_same_files(papers, catalogue, _checksums(papers))
        copies_before = len(read_removals(store).copies)
        _remove(dataset, chosen.values(), catalogue)
        reached = dict(_reach_filtered(store, list(chosen.values()), {whereabouts(store)}))
        origin = origin_of(store)
        return Removed(
            papers=tuple(chosen),
            not_held=tuple(sorted(chosen.keys() - catalogue.papers.keys())),
            figures=sum(paper.figures for paper in chosen.values()),
            copies=len(read_removals(store).copies) - copies_before,
            filtered=tuple(folder for folder, done in reached.items() if done),
            not_reached=tuple(folder for folder, done in reached.items() if not done),
            origin=str(origin) if origin else None,
        )


def _reach_filtered(origin: Store, papers: list[Paper], visited: set[str]) -> Iterator[tuple[str, bool]]:
    """Each noted folder, and whether it was still there to remove the papers from."""
    for copy in noted_copies(origin):
        if whereabouts(copy) in visited:
            continue
        with copy.reporting_errors():
            is_there = copy.exists(INDEX_NAME) and is_copy_of(copy, origin)
        if is_there:
            visited.add(whereabouts(copy))
            with open_for_writing(copy, None) as dataset:
                catalogue = Catalogue(known_papers(dataset))
                _remove(dataset, _counterparts(papers, catalogue).values(), catalogue)
            yield from _reach_filtered(copy, papers, visited)
        yield str(copy), is_there


def _counterparts(papers: list[Paper], catalogue: Catalogue) -> dict[str, Paper]:
    """Either dataset may have gained papers since, so a local file's name alone does not identify it."""
    named = catalogue.named(paper.paper_id for paper in papers)
    found = []
    for paper in papers:
        is_namesake = paper.sha256 and not parse_identifier(paper.paper_id)
        own = named[paper.paper_id] or [paper]
        found += [each for each in own if not is_namesake or each.sha256 == paper.sha256]
    return _with_same_files(found, catalogue, _checksums([*papers, *found]))


def _checksums(papers: list[Paper]) -> set[str]:
    return {paper.sha256 for paper in papers if paper.status in (DONE, Cause.REMOVED) and paper.sha256}


def _with_same_files(papers: list[Paper], catalogue: Catalogue, checksums: set[str]) -> dict[str, Paper]:
    """The same file under another name is the same paper."""
    same_files = (paper for paper in catalogue.papers.values() if paper.sha256 in checksums)
    return {paper.paper_id: paper for paper in (*papers, *same_files)}


def _remove(dataset: Dataset, papers: Iterable[Paper], catalogue: Catalogue) -> None:
    request_removal(dataset.store, list(papers))
    pack_staged(dataset, catalogue.papers.values())
