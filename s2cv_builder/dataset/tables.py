"""The Parquet tables of papers and figures."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from s2cv_builder.dataset.store import Store
from s2cv_builder.errors import BuildError
from s2cv_builder.records import FigureRow, Paper

ROWS_PER_GROUP = 10_000
_TEXT, _TEXTS, _BOX = pa.string(), pa.list_(pa.string()), pa.list_(pa.float64())

PAPERS = pa.schema(
    {
        "paper_id": _TEXT,
        "arxiv_id": _TEXT,
        "doi": _TEXT,
        "s2_id": _TEXT,
        "aliases": _TEXTS,
        "title": _TEXT,
        "venue": _TEXT,
        "year": pa.int32(),
        "licence": _TEXT,
        "route": _TEXT,
        "url": _TEXT,
        "sha256": _TEXT,
        "status": _TEXT,
        "error": _TEXT,
        "figures": pa.int32(),
        "notes": _TEXTS,
    }
)
FIGURES = pa.schema(
    {
        "key": _TEXT,
        "paper_id": _TEXT,
        "number": _TEXT,
        "caption": _TEXT,
        "subcaptions": _TEXTS,
        "mentions": _TEXTS,
        "page": pa.int32(),
        "box": _BOX,
        "graphics": _TEXTS,
        "panels": pa.list_(_BOX),
        "has_image": pa.bool_(),
        "score": pa.float64(),
        "kept": pa.bool_(),
        "drop_reason": _TEXT,
        "error": _TEXT,
        "duplicate_of": _TEXT,
        "split": _TEXT,
        "shard": _TEXT,
        "png_offset": pa.int64(),
        "png_bytes": pa.int64(),
        "width": pa.int32(),
        "height": pa.int32(),
        "sha256": _TEXT,
        "phash": _TEXT,
        "panel_hash": _TEXT,
        "thumbnail": pa.binary(),
    }
)


def write_table(store: Store, name: str, schema: pa.Schema, records: Sequence[msgspec.Struct]) -> None:
    store.save(name, table_bytes(schema, records))


def table_bytes(schema: pa.Schema, records: Sequence[msgspec.Struct]) -> bytes:
    file = io.BytesIO()
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for start in range(0, len(records), ROWS_PER_GROUP):
            group = records[start : start + ROWS_PER_GROUP]
            columns = {column: list(map(attrgetter(column), group)) for column in schema.names}
            writer.write_table(pa.table(columns, schema))
    return file.getvalue()


@contextmanager
def _opened(store: Store, name: str) -> Iterator[pq.ParquetFile]:
    try:
        with store.open(name) as file:
            yield pq.ParquetFile(file)
    except pa.ArrowInvalid as error:
        raise BuildError(f"{store}/{name} is damaged: {error}") from None


def _batches(store: Store, names: Sequence[str], columns: list[str] | None) -> Iterator[pa.RecordBatch]:
    for name in names:
        with _opened(store, name) as table:
            yield from table.iter_batches(ROWS_PER_GROUP, columns=columns, use_threads=False)


def count_rows(store: Store, name: str) -> int:
    with _opened(store, name) as table:
        return int(table.metadata.num_rows)


def read_rows(
    store: Store, names: Sequence[str], columns: list[str] | None = None, having: str | None = None
) -> Iterator[dict[str, Any]]:
    """With `having`, only the rows where that column is not null."""
    for batch in _batches(store, names, columns):
        yield from (batch.filter(batch[having].is_valid()) if having else batch).to_pylist()


def value_counts(store: Store, names: Sequence[str], column: str) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    for batch in _batches(store, names, [column]):
        values, times = batch[column].value_counts().flatten()
        counts.update(dict(zip(values.to_pylist(), times.to_pylist(), strict=True)))
    return counts


def count_items(store: Store, names: Sequence[str], column: str) -> int:
    """In all the lists of a column."""
    return sum(len(batch[column].flatten()) for batch in _batches(store, names, [column]))


def read_papers(store: Store, name: str) -> Iterator[Paper]:
    for batch in _batches(store, [name] if store.exists(name) else [], None):
        yield from msgspec.convert(batch.to_pylist(), list[Paper])


def read_figures(store: Store, names: Sequence[str]) -> Iterator[FigureRow]:
    return (msgspec.convert(row, FigureRow) for row in read_rows(store, names))
