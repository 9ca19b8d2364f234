"""What a dataset holds, counted from its tables."""

from dataclasses import dataclass

from s2cv_builder.dataset.folder import Dataset, Shard
from s2cv_builder.dataset.tables import count_items, read_rows, value_counts
from s2cv_builder.records import DONE


@dataclass(frozen=True)
class Summary:
    folder: str
    papers_done: int
    papers_without_figures: int  # among those done
    notes: int  # of captions with no graphics, missing files and the like
    papers_failed: dict[str, int]  # by cause, the commonest first
    figures_found: int
    figures_kept: int
    figures_dropped: dict[str, int]  # by reason, the commonest first
    examples: dict[str, str]  # for a cause or reason, one paper and its message
    shards: tuple[Shard, ...]


def summarise(dataset: Dataset) -> Summary:
    store = dataset.store
    papers = dataset.paper_tables
    statuses = value_counts(store, papers, "status")
    reasons = value_counts(store, dataset.figure_tables, "drop_reason")
    examples: dict[str, str] = {}
    for tables, cause in (papers, "status"), (dataset.figure_tables, "drop_reason"):
        for row in read_rows(store, tables, ["paper_id", cause, "error"], having="error"):
            examples.setdefault(row[cause], f"{row['paper_id']}: {row['error']}")
    with_figures = sum(
        papers for figures, papers in value_counts(store, papers, "figures").items() if figures
    )
    return Summary(
        folder=store.location,
        papers_done=statuses[DONE],
        papers_without_figures=statuses[DONE] - with_figures,
        notes=count_items(store, papers, "notes"),
        papers_failed={status: count for status, count in statuses.most_common() if status != DONE},
        figures_found=reasons.total(),
        figures_kept=reasons[None],
        figures_dropped={reason: count for reason, count in reasons.most_common() if reason},
        examples=examples,
        shards=dataset.index.shards,
    )
