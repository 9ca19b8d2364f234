"""Lists of papers: one to a line, or one to a row of a CSV file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.tabular import column_name, read_text_rows
from s2cv_builder.listing.identifiers import parse_identifier, why_no_arxiv_id
from s2cv_builder.listing.local import PAPER_SUFFIX, local_paper
from s2cv_builder.records import Paper

# A first line like this is a mistyped paper, and no title or header.
ATTEMPTED_ID = re.compile(r"\d{4}\.\d{3}|/\d{6}|\b10\.\d{3,}/|^\w+:/")
ID_COLUMN = re.compile(r"(?:paper_?|arxiv_?|pdf_)?(?:id|url|link)s?|arxiv|eprint|doi|file|path|pdf")
AS_TEXT = re.compile(r"""^'|^="(.*)"$""")  # the two ways to keep a spreadsheet from making a number of it


def read_paper_list(path: Path) -> list[Paper]:
    """Every line below the header, or below the first paper, must name a paper."""
    papers: list[Paper] = []
    id_columns: list[int] = []  # by the header
    for line_number, row in read_text_rows(path):
        cells = [AS_TEXT.sub(r"\1", cell) for cell in row if cell]
        try:
            if paper := _paper_of_row(cells, path.parent, bool(id_columns)):
                if not paper.arxiv_id:  # or a link to its code would stand in for it
                    _refuse_rounded(row[column] for column in id_columns if column < len(row))
                papers.append(paper)
            else:
                named = [column for column, cell in enumerate(row) if ID_COLUMN.fullmatch(column_name(cell))]
                _require_heading(cells, may_be_one=bool(named) or not (papers or id_columns))
                id_columns = named
        except ValueError as error:
            raise UsageError(f"{path}, line {line_number}: {error}") from None
    if not papers:
        raise UsageError(f"{path} names no paper: it should hold arXiv ids, DOIs, URLs or files")
    return papers


def _paper_of_row(cells: list[str], folder: Path, below_header: bool) -> Paper | None:
    paths = (folder / os.path.expanduser(cell) for cell in cells if PAPER_SUFFIX.search(cell))  # noqa: PTH111
    if files := list(filter(os.path.isfile, paths)):
        _require_one(files)
        return local_paper(files[0])
    named = [paper for cell in cells if (paper := parse_identifier(cell))]
    if not named:
        return None
    _require_one(paper.arxiv_id for paper in named)
    if not below_header:  # a database's export may add the DOI of the book, or of the data
        _require_one(paper.doi for paper in named)
    # The row's other cells are further names and copies of the same paper.
    best = min(named, key=lambda paper: (paper.arxiv_id is None, paper.doi is None))
    doi = next((paper.doi for paper in named if paper.doi), None)
    return replace(best, doi=doi, links=tuple(link for paper in named for link in paper.links))


def _require_one(names: Iterable[Path | str | None]) -> None:
    if (count := len(set(names) - {None})) > 1:
        raise ValueError(f"it names {count} papers: give one to a line")


def _refuse_rounded(cells: Iterable[str]) -> None:
    for cell in cells:
        if rounded := why_no_arxiv_id(cell):
            raise ValueError(rounded)


def _require_heading(cells: list[str], may_be_one: bool) -> None:
    _refuse_rounded(cells)
    for cell in cells:
        if PAPER_SUFFIX.search(cell):
            raise ValueError(f"there is no file {cell}")
    if not may_be_one or any(map(ATTEMPTED_ID.search, cells)):
        raise ValueError(f"{' '.join(cells)[:80]!r} is not an arXiv id, a DOI, a URL or a paper's file")
