"""Reads a link release as a source of papers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.tables import count_rows, read_rows
from s2cv_builder.errors import BuildError, UsageError, plainly
from s2cv_builder.inputs.tabular import MAX_LINES, column_name, read_records, read_text_rows
from s2cv_builder.link_release.rows import COLUMNS, FORMAT_VERSION, ReleaseRow, from_cell
from s2cv_builder.listing.identifiers import parse_arxiv
from s2cv_builder.records import Paper, ReleasedFigure

TELLTALE_COLUMNS = frozenset({"paper_sha256", "phash"})
MAX_TITLE_LINES = 20


def is_release(path: Path) -> bool:
    """Of a file that is Parquet or a text table."""
    if path.suffix.lower() == ".parquet":
        return True
    with closing(read_text_rows(path)) as lines:
        return any(
            TELLTALE_COLUMNS.intersection(map(column_name, cells))
            for _, cells in islice(lines, MAX_TITLE_LINES)
        )


def read_release(path: Path) -> list[ReleaseRow]:
    rows: dict[str, ReleaseRow] = {}
    try:
        for place, fields in (
            _parquet_fields(path) if path.suffix.lower() == ".parquet" else _csv_fields(path)
        ):
            try:
                row = _row(fields)
                if rows.setdefault(row.key, row) != row:
                    raise ValueError(f"the key {row.key} comes twice")
            except (ValueError, RecursionError) as error:
                raise UsageError(f"{path}, {place}: {plainly(error)}") from None
    except BuildError as error:
        raise UsageError(str(error)) from None
    except (OSError, UnicodeDecodeError) as error:  # Arrow's, for damage inside a column
        raise UsageError(f"{path} cannot be read: {error}") from None
    if not rows:
        raise UsageError(f"{path} is a release of no figures")
    return list(rows.values())


def _row(fields: dict[str, Any]) -> ReleaseRow:
    if float(fields.get("format_version") or 0) > FORMAT_VERSION:
        raise ValueError(f"it has format {fields['format_version']}: upgrade to a release that knows it")
    row = msgspec.convert(fields, ReleaseRow, strict=False)
    if not row.key.startswith(Paper(row.paper_id).key):
        raise ValueError(f"the key is not one of paper {row.paper_id}; a spreadsheet may have changed the id")
    if row.arxiv_id and not parse_arxiv(row.arxiv_id):
        raise ValueError(f"{row.arxiv_id} is no arXiv id")
    if not row.graphics and (row.page is None or row.box is None):
        raise ValueError("it needs a page and a box, or graphics")
    return row


def _parquet_fields(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    store = Store(path.parent)
    if count_rows(store, path.name) > MAX_LINES:
        raise UsageError(f"{path}: a release may hold at most {MAX_LINES:,} rows")
    for number, row in enumerate(read_rows(store, [path.name]), 1):
        if number == 1 and TELLTALE_COLUMNS.isdisjoint(map(column_name, row)):
            raise UsageError(f"{path} is no link release: save a list of papers as CSV")
        yield f"row {number}", {column_name(name): value for name, value in row.items() if value is not None}


def _csv_fields(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, row in read_records(path, COLUMNS):
        try:
            fields = {name: from_cell(name, row[name]) for name in COLUMNS if row[name]}
        except (ValueError, RecursionError):
            raise UsageError(f"{path}, line {number}: `box` and `graphics` must be JSON lists") from None
        yield f"line {number}", fields


def released_papers(rows: list[ReleaseRow]) -> Iterator[Paper]:
    by_paper = defaultdict(list)
    for row in {row.key: row for row in rows}.values():  # the CSV and the Parquet file may both be given
        by_paper[row.paper_id].append(row)
    for first, *_ in by_paper.values():
        # arXiv's copies are fetched by its routes for harvesters, whichever of them the release names.
        name = re.escape((first.arxiv_id or "").rpartition("/")[2])
        on_arxiv = (
            re.search(rf"/(src|pdf)/(?:[\w-]+/)?{name}(?:v(\d{{1,3}}))?(?:\.pdf)?$", first.url)
            if name
            else None
        )
        yield Paper(
            first.paper_id,
            **{
                field: getattr(first, field)
                for field in ("arxiv_id", "doi", "s2_id", "title", "venue", "year")
            },
            licence=first.licence,
            links=() if on_arxiv else (first.url,),
            link_licence=first.licence,
            arxiv_version=int(on_arxiv[2]) if on_arxiv and on_arxiv[2] else None,
            prefer_latex=bool(first.graphics),
            listed_split=first.split,
            released=tuple(
                ReleasedFigure(
                    row.key,
                    row.number,
                    row.page,
                    row.box,
                    row.graphics,
                    row.caption,
                    row.phash,
                    row.paper_sha256,
                )
                for row in by_paper[first.paper_id]
            ),
        )
