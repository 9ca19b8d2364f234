"""Takedowns. The folder remembers them, by ids and hashes alone, so that later builds honour them."""

import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product
from typing import Any

import msgspec
import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from s2cv_builder.clean.likeness import HASH_BYTES
from s2cv_builder.dataset.folder import Dataset, figure_table, shard_name
from s2cv_builder.dataset.parts import Sample, write_part
from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.tables import FIGURES, read_figures, read_rows, write_table
from s2cv_builder.errors import BuildError, Cause
from s2cv_builder.fetch.cache import caches_of
from s2cv_builder.link_release.write import CSV_NAME, PARQUET_NAME, write_release
from s2cv_builder.listing.identifiers import arxiv_id_of
from s2cv_builder.records import DONE, FigureRow, Paper

REMOVALS_NAME = "removals.json"
TOKENS_FOLDER = "tokens"  # tokens/VQGAN/SHARD_SHA256.arrow, which hold a copy of the pixels
MAX_HASH_DISTANCE = 24  # the pixels are gone, so a later copy is known by its hash alone


@dataclass(frozen=True)
class Removals:
    papers: list[Paper] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)  # of their figures
    copies: list[str] = field(default_factory=list)  # the keys of those figures in other papers
    unfinished_parts: list[int] = field(default_factory=list)  # that may still hold any of them
    requested: list[Paper] = field(default_factory=list)  # whose figures have yet to be looked for

    @property
    def unfinished(self) -> bool:
        return bool(self.requested or self.unfinished_parts)

    def marking(self, papers: Iterable[Paper]) -> list[Paper]:
        """The papers and the removed ones, with any that is one of those under another name marked too."""
        by_id = {paper.paper_id: paper for paper in chain(papers, self.papers)}
        if not self.papers:
            return list(by_id.values())
        names = {name for paper in self.papers for name in (paper.sha256, arxiv_id_of(paper)) if name}
        return [
            _as_removed(paper) if paper.sha256 in names or arxiv_id_of(paper) in names else paper
            for paper in by_id.values()
        ]

    def covers(self, *figure_hashes: str | None) -> bool:
        hashes = list(filter(None, figure_hashes)) if self.hashes else []
        return any(
            np.bitwise_count(self._bits ^ _as_bits([each])).sum(1).min() <= MAX_HASH_DISTANCE
            for each in hashes
        )

    @cached_property
    def _bits(self) -> NDArray[np.uint8]:
        return _as_bits(self.hashes)


def read_removals(store: Store) -> Removals:
    try:
        return msgspec.json.decode(store.read(REMOVALS_NAME), type=Removals)
    except FileNotFoundError:
        return Removals()
    except msgspec.DecodeError as error:
        raise BuildError(f"{store}/{REMOVALS_NAME} is damaged: {error}") from None


def request_removal(store: Store, papers: Sequence[Paper]) -> None:
    """Each step of a takedown is noted before it is taken, so that the next pack can always finish it."""
    earlier = read_removals(store)
    requested = [structs.replace(paper, path=None, links=()) for paper in (*earlier.requested, *papers)]
    store.save(REMOVALS_NAME, msgspec.json.encode(replace(earlier, requested=requested)))


def trace_requested(dataset: Dataset) -> None:
    """Find the figures of the requested papers and their copies. Packing has made the duplicates known."""
    store, earlier = dataset.store, read_removals(dataset.store)
    papers = list({paper.paper_id: paper for paper in earlier.requested}.values())
    for cache, paper in product(caches_of(store), papers):
        cache.remove(paper)
    ids = {paper.paper_id for paper in papers}
    columns = ["key", "paper_id", "duplicate_of", "sha256", "phash", "panel_hash"]
    own = [row for row in read_rows(store, dataset.figure_tables, columns) if row["paper_id"] in ids]

    # Where a figure was dropped as a duplicate, the print that stayed is its copy.
    keys = {row[column] for row in own for column in ("key", "duplicate_of")} - {None}
    checksums = {row["sha256"] for row in own} - {None}
    # A dataset that keeps its duplicates has not looked for them.
    unsought = Removals(hashes=list(_hashes(own)) if dataset.keeps_duplicates else [])
    parts, found = set(earlier.unfinished_parts), []
    for part, table in enumerate(dataset.figure_tables):
        for row in read_rows(store, [table], columns):
            linked = row["key"] in keys or row["duplicate_of"] in keys or row["sha256"] in checksums
            if linked or unsought.covers(row["phash"], row["panel_hash"]):
                parts.add(part)
                found.append(row)

    removed = [_as_removed(paper) for paper in papers]
    removals = Removals(
        papers=[paper for paper in earlier.papers if paper.paper_id not in ids] + removed,
        hashes=sorted(_hashes(found).union(earlier.hashes)),
        copies=sorted({row["key"] for row in found if row["paper_id"] not in ids}.union(earlier.copies)),
        unfinished_parts=sorted(parts),
    )
    store.save(REMOVALS_NAME, msgspec.json.encode(removals))


def _hashes(rows: list[dict[str, Any]]) -> set[str]:
    return {row[column] for row in rows for column in ("phash", "panel_hash") if row[column]}


def removed_copy(row: FigureRow) -> FigureRow:
    return structs.replace(row.dropped("removed"), caption="", subcaptions=(), mentions=())


def finish_removals(dataset: Dataset, removals: Removals, papers: Iterable[Paper]) -> None:
    if not removals.unfinished_parts:
        return
    store, by_id = dataset.store, {paper.paper_id: paper for paper in papers}
    for part in removals.unfinished_parts:
        _rewrite_part(dataset, part, by_id, set(removals.copies))
    current = {shard.sha256 for shard in dataset.index.shards}
    for vqgan in (f"{TOKENS_FOLDER}/{name}" for name in store.names(TOKENS_FOLDER)):
        if store.fs.isdir(store.path(vqgan)):
            names = (
                name
                for name in store.names(vqgan)
                if (of := re.search("[0-9a-f]{64}", name)) and of[0] not in current
            )
            store.remove(*(f"{vqgan}/{name}" for name in names))
    if store.exists(CSV_NAME) or store.exists(PARQUET_NAME):
        write_release(dataset)
    store.save(REMOVALS_NAME, msgspec.json.encode(replace(removals, unfinished_parts=[])))


def _rewrite_part(dataset: Dataset, part: int, papers: dict[str, Paper], copies: set[str]) -> None:
    store = dataset.store
    rows = [
        removed_copy(row) if row.key in copies else row
        for row in read_figures(store, [figure_table(part)])
        if papers[row.paper_id].status != Cause.REMOVED
    ]
    write_table(store, figure_table(part), FIGURES, rows)  # first, so that no row points at a deleted sample
    old = next((shard for shard in dataset.index.shards if shard.path == shard_name(part, shard.split)), None)
    if old is None:
        return

    def samples() -> Iterator[Sample]:
        # By name: a run that was killed here may have left the offsets behind the shard.
        with store.open(old.path) as file, tarfile.TarFile(fileobj=file) as tar:
            members = {member.name: member for member in tar}
            for row in rows:
                png = tar.extractfile(members[f"{row.key}.png"]) if row.kept else None
                yield papers[row.paper_id], row, png.read() if png else None

    new = write_part(store, part, old.split, samples()) if any(row.kept for row in rows) else None
    if new is None:
        store.remove(old.path)
    dataset.replace_shard(old, new)


def _as_removed(paper: Paper) -> Paper:
    # A failed paper's checksum may be that of a login page, which many other papers share.
    checksum = paper.sha256 if paper.status in (DONE, Cause.REMOVED) else None
    return structs.replace(
        paper, sha256=checksum, status=Cause.REMOVED, error=None, figures=0, notes=(), path=None, links=()
    )


def _as_bits(hashes: list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(-1, HASH_BYTES)
