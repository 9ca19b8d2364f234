"""Judges a built dataset again, into a new one."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from msgspec import structs

from s2cv_builder.clean.removals import REMOVALS_NAME
from s2cv_builder.dataset.folder import PAPERS_TABLE, Dataset, Shard
from s2cv_builder.dataset.lineage import note_copy, note_origin
from s2cv_builder.dataset.lock import locked
from s2cv_builder.dataset.pack import require_packed
from s2cv_builder.dataset.parts import Sample, write_part
from s2cv_builder.dataset.pictures import read_png
from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.summary import Summary, summarise
from s2cv_builder.dataset.tables import read_figures, read_papers, read_rows
from s2cv_builder.datasheet import write_datasheet
from s2cv_builder.errors import BuildError, UsageError
from s2cv_builder.filter.picture import Picture, dropped_as_no_image, may_hold_image
from s2cv_builder.filter.scorer import Scorer, load_scorer
from s2cv_builder.filter.stored import is_judged_by_pixels, stored_pictures
from s2cv_builder.filter_settings import CLIP, DEFAULT, FIXED_NAMES, REFITTED, FilterSettings
from s2cv_builder.records import FigureRow, Paper, Split

log = logging.getLogger(__name__)

NO_PIXELS = "this filter would keep it, but an earlier one dropped its pixels"


@dataclass(frozen=True)
class Refiltered:
    dataset: Summary
    newly_dropped: int
    admitted_without_pixels: int  # they pass now, and only a build from their papers can add them


def rejudged_parts(
    source: Dataset, settings: FilterSettings, on_progress: Callable[[int], None]
) -> Iterator[list[FigureRow]]:
    """Each part's rows with their new scores and verdicts. Another threshold alone reads no pixels."""
    store = source.store
    require_packed(source)
    scoring = {name: value for name, value in settings.fixed().items() if name != "threshold"}
    scorer = None if scoring.items() <= source.index.settings.items() else load_scorer(settings)
    if settings.name == DEFAULT and (earlier := source.index.settings.get("filter")) in (CLIP, REFITTED):
        log.warning(
            "%s was judged by the %s filter, and is now judged by the default one; --filter chooses another",
            store,
            earlier,
        )

    def rejudge(table: str) -> list[FigureRow]:
        rows = list(read_figures(store, [table]))
        scores = _new_scores(store, rows, scorer) if scorer else (row.score for row in rows)
        judged = []
        for row, score in zip(rows, scores, strict=True):
            has_image = None if score is None else score >= settings.threshold
            judged.append(structs.replace(row, score=score, has_image=has_image))
            on_progress(1)
        return judged

    return map(rejudge, source.figure_tables)


def refilter(
    source: Dataset, out: Store, settings: FilterSettings, on_progress: Callable[[int], None]
) -> Refiltered:
    if out.fs.isfile(out.root) or any(name[0] != "." for name in out.names()):
        raise UsageError(f"{out} exists: choose a new or empty folder")
    parts = rejudged_parts(source, settings, on_progress)
    papers = {paper.paper_id: paper for paper in read_papers(source.store, PAPERS_TABLE)}
    unrelated = {name: value for name, value in source.index.settings.items() if name not in FIXED_NAMES}
    with locked(out):
        _link(source.store, out)
        shards: list[Shard] = []
        for part, rows in enumerate(parts):
            split: Split = next((row.split for row in rows if row.kept), "train")
            if shard := write_part(out, part, split, _samples(source.store, rows, papers)):
                shards.append(shard)
        for name in filter(source.store.exists, (PAPERS_TABLE, REMOVALS_NAME)):
            out.save(name, source.store.read(name))
        fixed = unrelated | settings.fixed() | {"keep": "images"}
        dataset = Dataset(out, replace(source.index, settings=fixed, shards=tuple(shards)))
        dataset.save_index()  # only now is the folder a dataset
        write_datasheet(dataset, dataset.index.name)

    summary = summarise(dataset)
    noted = read_rows(out, dataset.figure_tables, ["error"], having="error")
    return Refiltered(
        dataset=summary,
        newly_dropped=sum(shard.samples for shard in source.index.shards) - summary.figures_kept,
        admitted_without_pixels=sum(row["error"] == NO_PIXELS for row in noted),
    )


def _link(source: Store, out: Store) -> None:
    note_origin(out, source)
    try:
        with source.reporting_errors():
            note_copy(source, out)
    except BuildError as error:  # such as somebody else's dataset
        log.warning("%s cannot be written to (%s), so a takedown there will not reach %s", source, error, out)


def _new_scores(store: Store, rows: list[FigureRow], scorer: Scorer) -> Iterator[float | None]:
    """None for a figure of which nothing is left to look at, such as a duplicate."""
    scores = scorer.scores(stored_pictures(store, filter(is_judged_by_pixels, rows)))
    for row in rows:
        if is_judged_by_pixels(row):
            yield next(scores)
        else:
            yield None if row.score is None or may_hold_image(row.panels) else 0.0


def _samples(store: Store, rows: list[FigureRow], papers: dict[str, Paper]) -> Iterator[Sample]:
    def sample(row: FigureRow) -> Sample:
        paper = papers[row.paper_id]
        if row.drop_reason == "no_image":
            return paper, structs.replace(row, error=NO_PIXELS if row.has_image else None), None
        if not row.kept:
            return paper, row, None
        png = read_png(store, structs.asdict(row))
        if row.has_image:
            return paper, row, png
        return paper, dropped_as_no_image(row, Picture.decode(png).pixels), None

    return store.map(sample, rows)
