"""Moves the default filter towards a user's corrections, and as little as it can elsewhere."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from s2cv_builder.clean.removals import read_removals
from s2cv_builder.dataset.folder import Dataset
from s2cv_builder.dataset.tables import read_figures
from s2cv_builder.errors import UsageError
from s2cv_builder.filter.features import network
from s2cv_builder.filter.model import Model, default_model
from s2cv_builder.filter.regression import Lessons, fit
from s2cv_builder.filter.stored import is_judged_by_pixels, stored_pictures
from s2cv_builder.filter_settings import FilterSettings
from s2cv_builder.records import FigureRow

# Uncorrected figures, asked to keep their scores. Without them, ten figures to drop would teach "drop all".
MAX_ANCHORS = 2000
CORRECTION_IMPORTANCE = 20.0  # in anchors
PULL_TO_DEFAULT = 100.0


@dataclass(frozen=True)
class Refit:
    corrections: int  # those that were learnt from
    without_picture: int  # of figures that were never rendered, left no thumbnail, or were taken down
    followed_before: int  # corrections that the default filter agrees with
    followed_after: int
    others: int  # uncorrected figures that were looked at
    others_changed: int  # those of them whose verdict the new model changes


def refit_model(dataset: Dataset, corrections: Mapping[str, bool]) -> tuple[Model, Refit]:
    corrected, anchors = _choose_rows(dataset, corrections)
    default, rows, count = default_model(), [*corrected, *anchors], len(corrected)
    features = np.array([network().features(picture) for picture in stored_pictures(dataset.store, rows)])
    hints = np.array([default.hint(row.caption) for row in rows])
    wanted = np.array([corrections[row.key] for row in corrected])

    scores = default.probabilities(features, hints)
    lessons = Lessons(
        features,
        targets=np.concatenate([wanted, scores[count:]]),
        importances=np.repeat([CORRECTION_IMPORTANCE, 1.0], [count, len(anchors)]),
        hints=hints,
    )
    model = fit(lessons, default, np.full_like(default.weights, PULL_TO_DEFAULT))

    before, after = np.array([scores, model.probabilities(features, hints)]) >= FilterSettings.threshold
    return model, Refit(
        corrections=count,
        without_picture=len(corrections) - count,
        followed_before=int(np.sum(before[:count] == wanted)),
        followed_after=int(np.sum(after[:count] == wanted)),
        others=len(anchors),
        others_changed=int(np.sum(before[count:] != after[count:])),
    )


def _choose_rows(
    dataset: Dataset, corrections: Mapping[str, bool]
) -> tuple[list[FigureRow], list[FigureRow]]:
    named: list[FigureRow] = []

    def uncorrected() -> Iterator[FigureRow]:
        for row in read_figures(dataset.store, dataset.figure_tables):
            if row.key in corrections:
                named.append(row)
            elif is_judged_by_pixels(row):
                yield row

    # A key starts with a hash of its paper, so the lowest ones are a fair sample, and always the same.
    anchors = heapq.nsmallest(MAX_ANCHORS, uncorrected(), key=lambda row: row.key)
    # The rows of a paper that was taken down are gone, and the gallery can no longer take its labels back.
    removed = tuple(paper.key for paper in read_removals(dataset.store).papers)
    missing = corrections.keys() - {row.key for row in named}
    if unknown := [key for key in missing if not key.startswith(removed)]:
        raise UsageError(
            f"{dataset.store} has no figure {min(unknown)}; "
            f"{len(unknown):,} of the {len(corrections):,} corrected keys are unknown"
        )
    if not (corrected := list(filter(is_judged_by_pixels, named))):
        raise UsageError("no corrected figure has a picture to learn from: vector figures are never rendered")
    return corrected, anchors
