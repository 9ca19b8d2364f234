"""Times work that may be queued on a GPU."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from improv_train.device import best_device, synchronize

Item = TypeVar("Item")


def time_items(
    items: Iterator[Item], warmup: int, timed: int, clock: Callable[[], float] = time.perf_counter
) -> tuple[list[Item], float]:
    """The items that follow the warm-up, and the seconds that they took."""
    list(islice(items, warmup))
    synchronize(best_device())
    started = clock()
    results = list(islice(items, timed))
    synchronize(best_device())
    return results, clock() - started


def fastest_round(items: Iterator[Item], warmup: int, timed: int, rounds: int) -> tuple[list[Item], float]:
    """Other work on the machine can only slow a round down."""
    timings = [time_items(items, 0 if number else warmup, timed) for number in range(rounds)]
    return min(timings, key=lambda timing: timing[1])
