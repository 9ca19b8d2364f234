"""The filter's own jobs as Python calls. A wrong call raises UsageError, and a failed job BuildError."""

import os
from collections.abc import Callable, Iterable, Iterator

from s2cv_builder.dataset.folder import INDEX_NAME, open_for_reading
from s2cv_builder.dataset.store import Store, file_at
from s2cv_builder.errors import UsageError
from s2cv_builder.filter.loose import loose_images
from s2cv_builder.filter.refilter import Refiltered, refilter, rejudged_parts
from s2cv_builder.filter.refit import Refit, refit_model
from s2cv_builder.filter.scorer import load_scorer
from s2cv_builder.filter.table import WRITERS, Scored, ScoreRow, score_rows, table_suffix, write_scores
from s2cv_builder.filter_settings import FilterSettings
from s2cv_builder.inputs.files import PathLike, one_or_many
from s2cv_builder.inputs.labels import read_corrections


def score_images(
    source: PathLike,
    table: PathLike,
    settings: FilterSettings = FilterSettings(),
    *,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Scored:
    """Write a .csv or .parquet table of verdicts on images, WebDataset shards or a built dataset.

    `on_progress` is given the number of images judged since it was last called.
    """
    if not is_table(table):
        raise UsageError(f"{table} is not a table's name: end it in {' or '.join(WRITERS)}")
    store = Store(source)
    out, name = _new_file(table)

    def rows() -> Iterator[ScoreRow]:
        with store.reporting_errors():
            if store.exists(INDEX_NAME):
                for part in rejudged_parts(open_for_reading(store), settings, on_progress):
                    yield from (ScoreRow(row.key, row.shard, row.score, row.has_image) for row in part)
                return
            for row in score_rows(loose_images(store), load_scorer(settings), settings.threshold):
                on_progress(1)
                yield row

    with out.reporting_errors():
        return write_scores(out, name, rows())


def filter_dataset(
    folder: PathLike,
    out: PathLike,
    settings: FilterSettings = FilterSettings(),
    *,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Refiltered:
    """Write a new dataset of the figures that pass another threshold or filter.

    `folder` gains only a note of the new one, which `remove` follows.
    """
    store, new = Store(folder), Store(out)
    with store.reporting_errors():
        if store.fs.exists(store.root) and not store.exists(INDEX_NAME):
            raise UsageError(f"{store} is not a built dataset, so its verdicts need a .csv or .parquet table")
        source = open_for_reading(store)
    with new.reporting_errors():
        return refilter(source, new, settings, on_progress)


def refit_filter(folder: PathLike, corrections: PathLike | Iterable[PathLike], model: PathLike) -> Refit:
    """Write a model file, for FilterSettings, that follows corrections to a dataset's verdicts."""
    verdicts = read_corrections(one_or_many(corrections))
    store = Store(folder)
    out, name = _new_file(model)
    with store.reporting_errors():
        fitted, result = refit_model(open_for_reading(store), verdicts)
    with out.reporting_errors():
        out.save(name, fitted.encode())
    return result


def is_table(path: PathLike) -> bool:
    return table_suffix(os.fspath(path)) in WRITERS


def _new_file(path: PathLike) -> tuple[Store, str]:
    store, name = file_at(path)
    with store.reporting_errors():
        if store.exists(name):
            raise UsageError(f"{path} exists: choose a new name")
    return store, name
