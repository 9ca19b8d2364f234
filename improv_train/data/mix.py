"""Which dataset fills each place of a batch, with which image, and what a run validates on."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from improv_train.data.order import Order, Spans
from improv_train.data.papers import leaked_keys
from improv_train.data.samples import CorruptSample, Draw, first_readable
from improv_train.data.sources import Source, open_source
from improv_train.errors import ImprovError, require
from improv_train.settings import Recipe
from improv_train.storage import Location

log = logging.getLogger(__name__)


class Mix:
    """`vqgan` is the fingerprint of the tokens to read. With None, every dataset is encoded on the fly."""

    def __init__(self, weights: Mapping[Location, float | None], vqgan: str | None, recipe: Recipe) -> None:
        self.sources = [open_source(dataset, vqgan) for dataset in weights]
        self.per_batch = _share_batch(_fill_weights(weights, self.sources), recipe.batch_size)
        self.remote = not all(isinstance(dataset, Path) for dataset in weights)
        self._slots = Spans(self.per_batch)
        self._orders = [Order(s.files, len(s.train), recipe.seed, i) for i, s in enumerate(self.sources)]
        self._validation: list[tuple[Source, int]] = []
        for source, share, leaked in zip(
            self.sources, self.per_batch, leaked_keys(weights).values(), strict=True
        ):
            chosen = _choose_validation(source, recipe.validation_images * share / recipe.batch_size, leaked)
            self._validation += [(source, index) for index in chosen]
            log.info(
                f"{source.dataset}: {len(source.train):,} images to train on, "
                f"{len(chosen):,} to validate on; {share} of each batch of {recipe.batch_size}; "
                f"{recipe.steps * share / len(source.train):.1f} passes; "
                + ("stored tokens" if source.stored else "encoded on the fly")
            )
        if not self._validation:
            raise ImprovError("every validation image is corrupt, or from a paper that is trained on")

    def training_draw(self, step: int, slot: int, whole: bool, rng: np.random.Generator) -> tuple[Draw, int]:
        """An image, and how many corrupt ones it replaces."""
        number, nth = self._slots.find(slot)
        source = self.sources[number]
        epoch, index = self._orders[number][step * self.per_batch[number] + nth]

        def draw(image: int) -> Draw:
            return source.draw(image, None if whole else epoch + image, rng)  # each pass takes its next crop

        return first_readable(draw, index, source.train, rng, source.dataset)

    @property
    def validation_size(self) -> int:
        return len(self._validation)

    def validation_draw(self, position: int) -> Draw:
        return _fixed_draw(*self._validation[position])


def _fill_weights(given: Mapping[Location, float | None], sources: Sequence[Source]) -> dict[Location, float]:
    """With no weight at all, the paper's mix: as many figures as web images, and within a kind by size."""
    if any(weight is not None for weight in given.values()):
        return {dataset: 1.0 if weight is None else weight for dataset, weight in given.items()}
    return {
        source.dataset: len(source.train)
        / sum(len(other.train) for other in sources if other.kind == source.kind)
        for source in sources
    }


def _share_batch(weights: Mapping[Location, float], batch_size: int) -> list[int]:
    # Rounding the running total, rather than each share, makes the counts add up to the batch.
    ends = np.round(np.cumsum(list(weights.values())) / sum(weights.values()) * batch_size)
    counts = [int(count) for count in np.diff(ends, prepend=0)]
    for dataset, count in zip(weights, counts, strict=True):
        require(
            count, f"{dataset} gets no place in a batch of {batch_size}: raise its weight or the batch size"
        )
    return counts


def _choose_validation(source: Source, wanted: float, leaked: set[str]) -> list[int]:
    """Evenly spaced images. One that cannot serve gives way to the next that can."""
    indices = source.validation
    stride = math.ceil(len(indices) / max(1, int(wanted)))
    chosen, shared = [], 0
    for start in range(0, len(indices), stride):
        for index in indices[start : start + stride]:
            with suppress(CorruptSample):
                if _fixed_draw(source, index).key not in leaked:
                    chosen.append(index)
                    break
                shared += 1
    if shared:
        log.info(
            "%s: %d figures left out of validation, as their papers are trained on", source.dataset, shared
        )
    return chosen


def _fixed_draw(source: Source, index: int) -> Draw:
    return source.draw(index, crop=index, rng=np.random.default_rng(index))
