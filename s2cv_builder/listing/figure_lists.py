"""The published CVF figure lists: which graphics files of which arXiv papers make up each split."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.tabular import read_records
from s2cv_builder.listing.identifiers import parse_arxiv, why_no_arxiv_id
from s2cv_builder.records import Split

ID_COLUMN, NAME_COLUMN, SPLIT_COLUMN = "paper_id", "img_name", "split"


@dataclass
class ListedFiles:
    split: Split
    names: set[str] = field(default_factory=set)  # paths in the archive, with `_` for `/`


def read_figure_lists(paths: Iterable[Path]) -> dict[str, ListedFiles]:
    """By arXiv id, in the order of the lists."""
    papers: dict[str, ListedFiles] = {}
    for path in paths:
        row = None
        for line_number, row in read_records(path, (ID_COLUMN, NAME_COLUMN)):
            try:
                _add_row(papers, row, path)
            except ValueError as error:
                raise UsageError(f"{path}, line {line_number}: {error}") from None
        if row is None:
            raise UsageError(f"{path} lists no figure")
    return papers


def _add_row(papers: dict[str, ListedFiles], row: dict[str, str], path: Path) -> None:
    paper = parse_arxiv(row[ID_COLUMN])
    if paper is None:
        raise ValueError(why_no_arxiv_id(row[ID_COLUMN]) or f"{row[ID_COLUMN]!r} is no arXiv id")
    if not row[NAME_COLUMN]:
        raise ValueError(f"`{NAME_COLUMN}` is empty")
    split = _split_named(row.get(SPLIT_COLUMN) or path.name)
    listed = papers.setdefault(paper.paper_id, ListedFiles(split))
    if listed.split != split:
        raise ValueError(f"paper {paper.paper_id} is in both splits")
    listed.names.add(row[NAME_COLUMN])


@cache
def _split_named(text: str) -> Split:
    words = set(re.findall("[a-z]+", text.lower()))
    train, val = words & {"train", "training"}, words & {"val", "valid", "validation"}
    if bool(train) == bool(val):
        raise ValueError(f"the split is not clear from {text!r}: put train or val in the file's name")
    return "train" if train else "val"
