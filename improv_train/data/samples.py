"""What every kind of dataset gives the trainer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from torch import Tensor

from improv_train.errors import ImprovError, one_line
from improv_train.storage import Location

MAX_CORRUPT_IN_A_ROW = 100

Item = TypeVar("Item")


class CorruptSample(Exception):
    """One sample cannot be read. A failure of the storage is not this, and stops the job."""


@dataclass(frozen=True)
class Draw:
    key: str
    caption: str
    pixels: Tensor  # [3, 224, 224]
    codes: Tensor | None  # [196], row by row; None where the trainer has to compute them


class Images(Protocol):
    """Random access to a dataset's images. It pickles into loader workers."""

    @property
    def sizes(self) -> Sequence[int]:
        """The images in each file."""

    def draw(self, file: int, row: int, crop: int | None, rng: np.random.Generator) -> Draw:
        """`crop` counts through the stored crops, and None asks for the whole image."""


def first_readable(
    read: Callable[[int], Item], index: int, others: range, rng: np.random.Generator, dataset: Location
) -> tuple[Item, int]:
    """The sample at `index` or else a random other, and how many corrupt ones it replaces."""
    for skipped in range(MAX_CORRUPT_IN_A_ROW):
        try:
            return read(index), skipped
        except CorruptSample as error:
            last = one_line(error)
        index = others[rng.integers(len(others))]
    raise ImprovError(
        f"{MAX_CORRUPT_IN_A_ROW} samples in a row of {dataset} cannot be read; the last: {last}"
    )
