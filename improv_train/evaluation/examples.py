"""Chooses the examples of each query. A query's own image is never among them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from improv_train.evaluation.benchmarks.benchmark import Item, Split
from improv_train.evaluation.embeddings import Embed, Vector
from improv_train.improv.layout import FOUR_BY_FOUR

MAX_EXAMPLES = FOUR_BY_FOUR.examples


@dataclass(frozen=True)
class Episode:
    query: Item
    examples: tuple[Item, ...]  # the first choice first

    def cut(self, shots: int) -> "Episode":
        return Episode(self.query, self.examples[:shots])


def choose_episodes(
    splits: Sequence[Split], choice: str, shots: int, seed: int, embed: Embed | None = None
) -> list[list[Episode]]:
    """For each split, with up to `shots` examples. Fewer shots take the first of the same examples."""
    if not shots:
        return [[Episode(query, ()) for query in split.queries] for split in splits]
    vectors = _unit_vectors(splits, embed) if embed else None
    return [
        list(_episodes(split, choice, shots, np.random.default_rng((seed, number)), vectors))
        for number, split in enumerate(splits)
    ]


def _episodes(
    split: Split, choice: str, shots: int, rng: np.random.Generator, vectors: dict[str, Vector] | None
) -> Iterator[Episode]:
    names, labels = (_Strings([getattr(item, key) for item in split.pool]) for key in ("name", "label"))
    matrices: dict[str, Vector] = {}  # of each class
    for query in split.queries:
        same_class, itself = labels.equal(query.label), names.equal(query.name)
        allowed = ~same_class if choice == "other-class" else same_class | (choice == "random")
        candidates = np.flatnonzero(allowed & ~itself)
        if vectors is None or not len(candidates):
            chosen = rng.choice(candidates, min(MAX_EXAMPLES, len(candidates)), replace=False)
        else:
            if query.label not in matrices:
                members = np.flatnonzero(same_class).tolist()
                matrices[query.label] = np.stack([vectors[split.pool[index].name] for index in members])
            likeness = (matrices[query.label] @ vectors[query.name])[~itself[same_class]]
            chosen = candidates[np.argsort(-likeness, kind="stable")]
        yield Episode(query, tuple(split.pool[index] for index in chosen[:shots]))


class _Strings:
    """Strings that can be compared with one more at the speed of integers."""

    def __init__(self, strings: Sequence[str]) -> None:
        self._numbers: dict[str, int] = defaultdict(lambda: len(self._numbers))
        self._array = np.array([self._numbers[string] for string in strings])

    def equal(self, string: str) -> np.typing.NDArray[np.bool_]:
        return np.asarray(self._array == self._numbers[string])


def _unit_vectors(splits: Sequence[Split], embed: Embed) -> dict[str, Vector]:
    """Of the queries, and of the images that share a class with one."""
    needed: dict[str, Item] = {}
    for split in splits:
        labels = {query.label for query in split.queries}
        needed |= {item.name: item for item in (*split.queries, *split.pool) if item.label in labels}
    vectors = embed(list(needed.values()))
    return {name: vector / np.linalg.norm(vector) for name, vector in zip(needed, vectors, strict=True)}
