"""Checks a dataset's index, tables and shards against each other, reading every byte once."""

import hashlib
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import msgspec
import pyarrow as pa

from s2cv_builder.dataset.folder import (
    INDEX_NAME,
    PAPERS_TABLE,
    Dataset,
    Shard,
    figure_table,
    open_for_reading,
    shard_name,
)
from s2cv_builder.dataset.staging import Staging
from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.tables import read_figures, read_papers
from s2cv_builder.errors import BuildError, UsageError, one_line
from s2cv_builder.inputs.files import PathLike
from s2cv_builder.records import DONE, SPLITS, FigureRow, Split

BLOCK_BYTES = 2**23
SUFFIXES = ("png", "txt", "json")
# What a damaged file can raise, depending on where the damage falls.
DAMAGE = (BuildError, OSError, ValueError, pa.ArrowException, msgspec.DecodeError, tarfile.TarError)


@dataclass(frozen=True)
class Problem:
    file: str  # from the dataset folder
    description: str


@dataclass(frozen=True)
class Verification:
    shards: int
    samples: int
    figures: int
    problems: tuple[Problem, ...]  # none if the dataset is sound


def verify_dataset(folder: PathLike) -> Verification:
    """Damage is returned, not raised, unless the index itself is unreadable. Nothing is written."""
    store = Store(folder)
    with store.reporting_errors():
        try:
            dataset = open_for_reading(store)
        except UsageError as error:
            if store.exists(INDEX_NAME):  # the call was right
                raise BuildError(str(error)) from None
            raise
        return _Audit(dataset).run()


class _Findings:
    """One problem for each file and kind, however many samples it affects."""

    def __init__(self) -> None:
        self._cases: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.unreadable: set[str] = set()

    def require(self, holds: bool, file: str, otherwise: str, case: str) -> None:
        if not holds:
            self._cases[file, otherwise].append(case)

    @contextmanager
    def reading(self, file: str) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            self.unreadable.add(file)
            cause = "it is missing" if isinstance(error, FileNotFoundError) else str(error)
            self._cases[file, "cannot be read"].append(cause)

    def problems(self) -> tuple[Problem, ...]:
        problems = []
        for (file, kind), (first, *others) in sorted(self._cases.items()):
            more = f" and {len(others):,} more" if others else ""
            problems.append(Problem(one_line(file), one_line(f"{kind}: {first}{more}")))
        return tuple(problems)


class _Audit:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._store = dataset.store
        self._shards = {shard.path: shard for shard in dataset.index.shards}
        self._findings = _Findings()
        self._keys: set[str] = set()
        self._rows_of_paper: Counter[str] = Counter()
        self._split_of_paper: dict[str, Split] = {}
        self._split_of_image: dict[str | None, Split] = {}

    def run(self) -> Verification:
        index = self._dataset.index
        self._check_files()
        for part in range(index.parts):
            self._check_part(part)
        if index.parts:  # else nothing has been packed yet
            self._check_papers()
        samples = sum(shard.samples for shard in index.shards)
        return Verification(len(index.shards), samples, len(self._keys), self._findings.problems())

    def _check_files(self) -> None:
        """Readers take `train/*.tar`, so a file too many does as much harm as one too few."""
        require, index = self._findings.require, self._dataset.index
        listed = {*self._shards, *self._dataset.figure_tables}
        for folder in *SPLITS, "figures":
            for name in self._store.names(folder):
                if name.endswith((".tar", ".parquet")) and not name.startswith("."):
                    file = f"{folder}/{name}"
                    require(file in listed, file, f"is not in {INDEX_NAME}", "readers would take it in")
        possible = {(shard_name(part, split), split) for part in range(index.parts) for split in SPLITS}
        for shard in index.shards:
            fits = (shard.path, shard.split) in possible
            require(fits, INDEX_NAME, "lists a shard of no part, or in the wrong split", shard.path)
        for path, times in Counter(shard.path for shard in index.shards).items():
            require(times == 1, INDEX_NAME, "lists a shard twice", path)

    def _check_part(self, part: int) -> None:
        table, rows = figure_table(part), None
        with self._findings.reading(table):
            rows = list(read_figures(self._store, [table]))
        for row in rows or ():
            self._check_row(row, table, shard_name(part, row.split))
        for split in SPLITS:
            if shard := self._shards.get(shard_name(part, split)):
                held = None if rows is None else [row for row in rows if row.shard == shard.path]
                with self._findings.reading(shard.path):
                    _check_shard(self._store, shard, held, self._findings)

    def _check_row(self, row: FigureRow, table: str, shard: str) -> None:
        def require(holds: bool, otherwise: str) -> None:
            self._findings.require(holds, table, otherwise, row.key)

        require(row.key not in self._keys, "repeats a key")
        self._keys.add(row.key)
        self._rows_of_paper[row.paper_id] += 1
        require(
            self._split_of_paper.setdefault(row.paper_id, row.split) == row.split,
            "puts a paper in both splits",
        )
        require(row.kept == (row.drop_reason is None), "has `kept` at odds with `drop_reason`")
        require(row.shard == (shard if row.kept else None), "has `shard` at odds with `kept` or `split`")
        if row.kept:
            require(shard in self._shards, f"points at {shard}, which is not in {INDEX_NAME}")
            if not self._dataset.keeps_duplicates:
                first = self._split_of_image.setdefault(row.sha256, row.split)
                require(first == row.split, "puts an image in both splits")

    def _check_papers(self) -> None:
        findings, rows_of_paper = self._findings, self._rows_of_paper.copy()
        every_row_counted = findings.unreadable.isdisjoint(self._dataset.figure_tables)
        staged = set(Staging(self._store).keys())  # a stopped pack has their rows still to write
        with findings.reading(PAPERS_TABLE):
            if not self._store.exists(PAPERS_TABLE):
                raise FileNotFoundError
            for paper in read_papers(self._store, PAPERS_TABLE):
                rows = rows_of_paper.pop(paper.paper_id, 0)
                expected = paper.figures if paper.status == DONE else 0
                agrees = rows == expected or not every_row_counted or (not rows and paper.key in staged)
                case = f"{paper.paper_id} ({rows} rows, not {expected})"
                findings.require(agrees, PAPERS_TABLE, "disagrees with figures/", case)
            for paper_id in rows_of_paper:
                findings.require(False, PAPERS_TABLE, "lacks a paper that has figures", paper_id)


class _HashingReader:
    """Lets one pass over a shard feed both its checksum and the tar reader."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._digest = hashlib.sha256()
        self._bytes = 0

    def read(self, size: int) -> bytes:
        block = self._file.read(size)
        self._digest.update(block)
        self._bytes += len(block)
        return block

    def finish(self) -> tuple[int, str]:
        while self.read(BLOCK_BYTES):
            pass
        return self._bytes, self._digest.hexdigest()


def _check_shard(store: Store, shard: Shard, rows: Sequence[FigureRow] | None, findings: _Findings) -> None:
    """Without `rows`, because their table is unreadable, it is checked against the index alone."""
    with store.open(shard.path, BLOCK_BYTES) as file:
        reader = _HashingReader(file)
        if rows is not None:
            count = f"{len(rows):,} in its table, {shard.samples:,} in {INDEX_NAME}"
            findings.require(len(rows) == shard.samples, shard.path, "has the wrong number of samples", count)
            with findings.reading(shard.path), tarfile.open(fileobj=reader, mode="r|") as tar:  # type: ignore[call-overload]
                _check_members(tar, shard.path, rows, findings)
        size, checksum = reader.finish()
    findings.require(
        size == shard.bytes, shard.path, "has the wrong size", f"{size:,} bytes, not {shard.bytes:,}"
    )
    findings.require(
        checksum == shard.sha256,
        shard.path,
        "has the wrong checksum",
        f"{checksum[:12]}…, not {shard.sha256[:12]}…",
    )


def _check_members(tar: tarfile.TarFile, path: str, rows: Sequence[FigureRow], findings: _Findings) -> None:
    awaited = {f"{row.key}.{suffix}": row for row in rows for suffix in SUFFIXES}
    for member in tar:
        row = awaited.pop(member.name, None)
        file = tar.extractfile(member) if member.isfile() else None
        findings.require(bool(row and file), path, "holds a file that its table does not list", member.name)
        if row and file:
            findings.require(
                _matches(member.name, file.read(), row), path, "differs from its table", member.name
            )
            if member.name.endswith(".png"):
                in_place = (member.offset_data, member.size) == (row.png_offset, row.png_bytes)
                findings.require(in_place, path, "has an image away from its table's offset", member.name)
    for name in awaited:
        findings.require(False, path, "lacks a file that its table lists", name)


class _SampleFields(msgspec.Struct):
    key: str
    paper_id: str
    caption: str
    split: str
    sha256: str | None


def _matches(name: str, content: bytes, row: FigureRow) -> bool:
    if name.endswith(".png"):
        return hashlib.sha256(content).hexdigest() == row.sha256
    if name.endswith(".txt"):
        return content == row.caption.encode()
    try:
        fields = msgspec.json.decode(content, type=_SampleFields)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return fields == msgspec.convert(row, _SampleFields, from_attributes=True)
