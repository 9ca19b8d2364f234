"""Answers a stream of prompts in batches."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import TypeVar

import torch

from improv_train.errors import ImprovError

Prompt = TypeVar("Prompt")
Answer = TypeVar("Answer")


def in_batches(
    answer_batch: Callable[[list[Prompt]], list[Answer]],
    prompts: Iterable[Prompt],
    shape: Callable[[Prompt], object],
    size: int,
) -> Iterator[Answer]:
    """In order. Only neighbours of one shape share a batch."""
    for _, alike in groupby(prompts, shape):
        while batch := list(islice(alike, size)):
            try:
                yield from answer_batch(batch)
            except torch.OutOfMemoryError as error:
                raise ImprovError("the GPU ran out of memory: lower --batch-size") from error
