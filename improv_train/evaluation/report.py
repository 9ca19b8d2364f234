"""The results of an evaluation, and their table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from improv_train.evaluation.metrics import Estimate
from improv_train.files import Header

Columns = dict[str, str | int]


@dataclass(frozen=True)
class Row:
    """One setting's scores, by metric. IoUs are fractions, the published ones too."""

    setting: Columns
    cases: int
    scores: dict[str, Estimate]
    copy: dict[str, Estimate] = field(default_factory=dict)  # of answering with the example's output
    published: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    model: str
    benchmark: str
    seed: int
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    inputs: Header = field(default_factory=dict)  # all else that decides the scores
    complete: bool = True

    def table(self) -> str:
        """Markdown, aligned so that it also reads in a terminal. Empty columns are left out."""
        records = [_cells(row) for row in self.rows]
        settings = (name for row in self.rows for name in row.setting)
        names = list(dict.fromkeys([*settings, *(name for record in records for name in record)]))
        names = [name for name in names if any(record.get(name) for record in records)]
        lines = [names, *([record.get(name, "") for name in names] for record in records)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        table = "\n".join(_line(cells, widths) for cells in lines)
        return "\n\n".join([table, *self.notes])


def _cells(row: Row) -> dict[str, str]:
    cells = {name: _plain(str(value)) for name, value in row.setting.items()} | {"cases": str(row.cases)}
    for metric, score in row.scores.items():
        margin = "" if score.high is None else f" ± {score.high - score.mean:.3f}"
        cells[metric] = f"{score.mean:.3f}{margin}"
        cells[f"copy {metric}"] = f"{row.copy[metric].mean:.3f}" if metric in row.copy else ""
        cells[f"published {metric}"] = f"{row.published[metric]:.3f}" if metric in row.published else ""
    return cells


def _plain(text: str) -> str:
    """A user's text stays one cell, and no markup."""
    return re.sub(r"[\\|<>*`\[]", r"\\\g<0>", " ".join(text.split()))


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)) + " |"
