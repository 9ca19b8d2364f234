"""What M2oEGPT learns from: one task a step, and the weight of each token in the loss."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from improv_train.data.order import Order, Spans
from improv_train.data.samples import first_readable
from improv_train.m2oe.grammar import Grammar
from improv_train.m2oe.sequence import Episode, Role, lay_out
from improv_train.m2oe.settings import M2oeRecipe, Task
from improv_train.m2oe.sources import Source, Split

# Keep the random streams of a run apart.
SCHEDULE, TRAINING, VALIDATION = 1, 2, 3
CAPTIONING_INPUT_WEIGHT = 0.5


class Batch(NamedTuple):
    tokens: Tensor  # these four as in `Sequences`
    attributes: Tensor
    positions: Tensor
    pixels: Tensor
    scored: Tensor  # the places of the flattened batch whose next token is a target
    weights: Tensor  # [scored]: their weighted sum is the mean of the sequences' losses
    seed: int  # of the dropout
    skipped: int


class Batches:
    """Every random choice is seeded by its place in the run."""

    def __init__(
        self, sources: Sequence[Source], weights: Sequence[float | None], recipe: M2oeRecipe, grammar: Grammar
    ) -> None:
        self.sources, self.recipe, self.grammar = sources, recipe, grammar
        self.shares = _shares(sources, weights)
        usual = 0.0 if any(source.task is Task.SEGMENT for source in sources) else CAPTIONING_INPUT_WEIGHT
        self.input_weight = usual if recipe.input_weight is None else recipe.input_weight

        rng = np.random.default_rng((recipe.seed, SCHEDULE))
        self._source_at = rng.choice(len(sources), recipe.steps, p=self.shares)
        self._named_at = rng.random(recipe.steps) < recipe.named_share
        self._steps_of = [np.flatnonzero(self._source_at == number) for number in range(len(sources))]
        sizes = [len(source.train) for source in sources]
        self._orders = [Order(Spans([size]), size, recipe.seed, number) for number, size in enumerate(sizes)]
        self._validation = [
            (source, index)
            for source, share in zip(sources, self.shares, strict=True)
            for index in spread(len(source.validation), math.ceil(share * recipe.validation_images))
        ]

    @property
    def validation_size(self) -> int:
        return len(self._validation)

    def training(self, step: int, slots: range) -> Batch:
        number = self._source_at[step]
        source, examples = self.sources[number], 0 if self._named_at[step] else self.recipe.examples
        first = int(self._steps_of[number].searchsorted(step)) * self.recipe.batch_size
        draws = []
        for slot in slots:
            rng = np.random.default_rng((self.recipe.seed, step, slot, TRAINING))
            draws.append(_draw(source, source.train, self._orders[number][first + slot][1], examples, rng))
        return self._stack(draws, seed=int(rng.integers(2**62)))

    def validation(self, positions: range) -> Batch:
        return self._stack([self.validation_draw(position) for position in positions], seed=0)

    def validation_draw(self, position: int) -> tuple[Episode, int]:
        """The same at every step, and for every seed."""
        source, index = self._validation[position]
        rng = np.random.default_rng((position, VALIDATION))
        examples = 0 if rng.random() < self.recipe.named_share else self.recipe.examples
        return _draw(source, source.validation, index, examples, rng)

    def _stack(self, draws: Sequence[tuple[Episode, int]], seed: int) -> Batch:
        episodes, skipped = zip(*draws, strict=True)
        tokens, attributes, positions, roles, pixels = lay_out(episodes, self.grammar)
        targets = roles.roll(-1, 1)  # a sequence starts with a mark, which is no target
        outputs, inputs = (targets == Role.OUTPUT), (targets == Role.INPUT)
        weights = outputs / outputs.sum(1, True) + self.input_weight * inputs / inputs.sum(1, True)
        scored = weights.flatten().nonzero()[:, 0]
        weights = weights.flatten()[scored] / len(episodes)
        return Batch(tokens, attributes, positions, pixels, scored, weights, seed, sum(skipped))


def spread(size: int, count: int) -> list[int]:
    """At most `count` evenly spaced indices."""
    count = min(size, count)
    return [place * size // count for place in range(count)]


def _draw(
    source: Source, split: Split, index: int, examples: int, rng: np.random.Generator
) -> tuple[Episode, int]:
    episode = partial(split.episode, examples=examples, rng=rng)
    return first_readable(episode, index, range(len(split)), rng, source.dataset)


def _shares(sources: Sequence[Source], weights: Sequence[float | None]) -> list[float]:
    """Of the steps. With no weight at all, the paper's: by the square root of each dataset's size."""
    if all(weight is None for weight in weights):
        weights = [math.sqrt(len(source.train)) for source in sources]
    filled = [1.0 if weight is None else weight for weight in weights]
    return [weight / sum(filled) for weight in filled]
