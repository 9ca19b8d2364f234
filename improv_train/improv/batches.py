"""What IMProv learns from: views with their captions, and which of their patches are hidden."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from improv_train.data.mix import Mix
from improv_train.data.samples import Draw
from improv_train.improv.layout import ONE_BY_TWO, TWO_BY_TWO, Patches
from improv_train.improv.text import TextConfig, tokenize_texts
from improv_train.settings import PATCHES, Recipe

# Keep the random streams of a run apart.
TRAINING, VALIDATION = 1, 2
REQUESTS_AT_ONCE = 32  # to an object store, whose latency would otherwise add up
NO_CODES = torch.zeros(PATCHES, dtype=torch.int16)
PROMPT_MASKS = (ONE_BY_TWO.patches(), TWO_BY_TWO.patches())


class Batch(NamedTuple):
    pixels: Tensor  # [batch, 3, 224, 224]
    text_tokens: Tensor  # [batch, length]
    visible: Tensor  # [batch, visible]
    hidden: Tensor  # [batch, hidden]
    codes: Tensor  # [batch, 196], of the whole view
    unencoded: Tensor  # the rows whose codes are still to be computed
    skipped: int


class _Example(NamedTuple):
    draw: Draw
    caption: str
    patches: Patches
    skipped: int = 0


@dataclass(frozen=True)
class Batches:
    """Every random choice is seeded by the sample's place in the run."""

    mix: Mix
    recipe: Recipe
    text: TextConfig | None

    @property
    def validation_size(self) -> int:
        return self.mix.validation_size

    def training(self, step: int, slots: range) -> Batch:
        return self._stack(partial(self._training_example, step), slots)

    def validation(self, positions: range) -> Batch:
        """The paper's objective on the same crops and masks at every step, and for every seed."""
        return self._stack(self._validation_example, positions)

    def _training_example(self, step: int, slot: int) -> _Example:
        # Whole steps take one kind of mask, so that their samples stack; the kinds alternate evenly.
        holes = int(step * self.recipe.hole_share)
        hole = int((step + 1) * self.recipe.hole_share) > holes
        rng = np.random.default_rng((self.recipe.seed, step, slot, TRAINING))
        dropped = rng.random() < self.recipe.text_drop
        mask = PROMPT_MASKS[holes % len(PROMPT_MASKS)] if hole else self._random_mask(rng)
        draw, skipped = self.mix.training_draw(step, slot, whole=hole, rng=rng)
        return _Example(draw, "" if dropped else draw.caption, mask, skipped)

    def _validation_example(self, position: int) -> _Example:
        draw = self.mix.validation_draw(position)
        return _Example(draw, draw.caption, self._random_mask(np.random.default_rng((position, VALIDATION))))

    def _random_mask(self, rng: np.random.Generator) -> Patches:
        order = rng.permutation(PATCHES)
        hidden = round(self.recipe.mask_ratio * PATCHES)
        return Patches(order[hidden:], order[:hidden])

    def _stack(self, example: Callable[[int], _Example], places: Sequence[int]) -> Batch:
        examples = [example(places[0])]  # alone, so that a new worker connects once and not once a thread
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
            examples += threads.map(example, places[1:]) if self.mix.remote else map(example, places[1:])
        codes = [e.draw.codes for e in examples]
        return Batch(
            # Stacked as they lie in memory, channels last; the device reorders them.
            pixels=torch.stack([e.draw.pixels.permute(1, 2, 0) for e in examples]).permute(0, 3, 1, 2),
            text_tokens=tokenize_texts([e.caption for e in examples], self.text),
            visible=torch.from_numpy(np.stack([e.patches.visible for e in examples])),
            hidden=torch.from_numpy(np.stack([e.patches.hidden for e in examples])),
            codes=torch.stack([NO_CODES if own is None else own for own in codes]).long(),
            unencoded=torch.tensor([row for row, own in enumerate(codes) if own is None], dtype=torch.long),
            skipped=sum(e.skipped for e in examples),
        )
