"""Writes a verdict for each image or figure into a CSV or Parquet table."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.tables import ROWS_PER_GROUP
from s2cv_builder.errors import RenderError
from s2cv_builder.filter.loose import LooseImage
from s2cv_builder.filter.picture import Picture
from s2cv_builder.filter.scorer import Scorer

WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pyarrow.parquet.ParquetWriter}
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "shard": pa.string(),
        "score": pa.float64(),
        "has_image": pa.bool_(),
        "error": pa.string(),
    }
)


@dataclass(frozen=True)
class ScoreRow:
    key: str
    shard: str | None
    score: float | None = None
    has_image: bool | None = None
    error: str | None = None


@dataclass(frozen=True)
class Scored:
    with_image: int
    without_image: int
    unjudged: int  # unreadable files, or figures that left no picture


def score_rows(images: Iterable[LooseImage], scorer: Scorer, threshold: float) -> Iterator[ScoreRow]:
    """An image that cannot be read gets a row with the error."""
    decoded, ahead = tee(map(_decoded, images))
    scores = scorer.scores(picture for _, picture in ahead if isinstance(picture, Picture))
    for image, picture in decoded:
        key, shard = _as_text(image.key), image.shard and _as_text(image.shard)
        if isinstance(picture, Picture):
            yield ScoreRow(key, shard, score := next(scores), score >= threshold)
        else:
            yield ScoreRow(key, shard, error=picture)


def write_scores(store: Store, name: str, rows: Iterator[ScoreRow]) -> Scored:
    counts: dict[bool | None, int] = {True: 0, False: 0, None: 0}
    with store.write(name) as file, WRITERS[table_suffix(name)](file, SCHEMA) as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            table = pa.Table.from_pylist(list(map(vars, group)), SCHEMA)
            writer.write_table(_without_formulas(table) if table_suffix(name) == ".csv" else table)
            for row in group:
                counts[row.has_image] += 1
    return Scored(counts[True], counts[False], counts[None])


def table_suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def _without_formulas(table: pa.Table) -> pa.Table:
    """A name that a spreadsheet would run gets an apostrophe. All others stay fit for a join."""
    for column in "key", "shard":
        marked = pc.replace_substring_regex(table[column], r"^(\s*[=+@'-])", r"'\1")
        table = table.set_column(SCHEMA.get_field_index(column), column, marked)
    return table


def _decoded(image: LooseImage) -> tuple[LooseImage, Picture | str]:
    try:
        return image, image.error or Picture.decode(image.content)
    except RenderError as error:
        return image, str(error)


def _as_text(name: str) -> str:
    """A file's name need not be UTF-8, but a table's text must."""
    return os.fsencode(name).decode(errors="backslashreplace")
