"""Turns a dataset into episodes: COCO and LVIS for masks, Visual Genome for regions, shards for figures."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

import numpy as np
from PIL import Image
from torch import Tensor

from improv_train.data.annotated import Annotated, open_annotated
from improv_train.data.papers import leaked_keys
from improv_train.data.regions import Case, Cases, Region
from improv_train.data.samples import CorruptSample
from improv_train.data.sources import Source as Shards
from improv_train.data.sources import open_source
from improv_train.errors import require
from improv_train.images import to_image, to_pixels
from improv_train.m2oe.sequence import Episode, Pair
from improv_train.m2oe.settings import M2oeRecipe, Task
from improv_train.settings import IMAGE_PX
from improv_train.storage import Location

log = logging.getLogger(__name__)

EXAMPLE_REDRAWS = 20
SAMPLED_CAPTIONS = 2000  # of figures, to fit a tokenizer to


class Split(Protocol):
    def __len__(self) -> int: ...

    def episode(self, index: int, examples: int, rng: np.random.Generator) -> Episode: ...

    def texts(self) -> Iterator[str]: ...


@dataclass(frozen=True)
class Source:
    dataset: Location
    task: Task
    train: Split
    validation: Split
    classes: list[str]  # those trained on
    fingerprint: str
    coco_ids: frozenset[int] = frozenset()  # of the photographs trained on


@dataclass(frozen=True)
class ClassEpisodes:
    """A query follows other images of its class, or else the name of the class."""

    task: Task
    cases: Cases
    image_px: int
    crop_share: float | None = None  # None shows every image whole and unmirrored

    def __len__(self) -> int:
        return len(self.cases)

    def episode(self, index: int, examples: int, rng: np.random.Generator, category: str = "") -> Episode:
        """`category` is shown or named in place of the query's own."""
        query = self.cases[index]
        category = category or query.category
        shown = [
            self._example(case, query, rng) for case in self.cases.examples(category, query, examples, rng)
        ]
        return Episode(self.task, [*shown, self._pair(query, rng)], "" if examples else category)

    def _example(self, case: Case, query: Case, rng: np.random.Generator) -> Pair:
        """Another replaces one that cannot be shown, or more examples would mean fewer queries."""
        for _ in range(EXAMPLE_REDRAWS):
            with suppress(CorruptSample):
                return self._pair(case, rng)
            (case,) = self.cases.examples(case.category, query, 1, rng)
        return self._pair(case, rng)

    def _pair(self, case: Case, rng: np.random.Generator) -> Pair:
        if self.task is Task.CAPTION:  # a crop or a flip could make the caption untrue
            return Pair(case.pixels(self.image_px), case.regions[rng.integers(len(case.regions))])
        if self.crop_share is None:
            if not (mask := case.mask(self.image_px)).any():  # a black answer would match it perfectly
                raise CorruptSample(
                    f"the {case.category} in {case.photo.path} vanishes at {self.image_px} pixels"
                )
            return Pair(case.pixels(self.image_px), mask)
        box = case.draw_crop(rng) if rng.random() < self.crop_share else None
        image, mask = case.pixels(self.image_px, box), case.mask(self.image_px, box)
        return Pair(image.flip(-1), mask.flip(-1)) if rng.random() < 0.5 else Pair(image, mask)

    def texts(self) -> Iterator[str]:
        return (f" {case.category} {region.caption}" for case in self.cases for region in case.regions)


@dataclass(frozen=True)
class FigureEpisodes:
    """A whole figure and its caption. Other figures would be no example of anything."""

    shards: Shards
    indices: range
    image_px: int
    left_out: Collection[str] = ()

    def __len__(self) -> int:
        return len(self.indices)

    def episode(self, index: int, examples: int, rng: np.random.Generator) -> Episode:
        draw = self.shards.draw(self.indices[index], None, rng)
        if draw.key in self.left_out:
            raise CorruptSample(f"the paper of {draw.key} is trained on")
        image = resized(to_image(draw.pixels), self.image_px) if draw.codes is None else draw.codes
        return Episode(Task.FIGURE, [Pair(image, Region("", None, draw.caption))])

    def texts(self) -> Iterator[str]:
        for index in self.indices[:: -(-len(self) // SAMPLED_CAPTIONS)]:
            with suppress(CorruptSample):
                yield " " + self.shards.draw(index, None, np.random.default_rng(index)).caption


def resized(image: Image.Image, side_px: int) -> Tensor:
    return to_pixels(image.resize((side_px, side_px), Image.Resampling.BICUBIC))


def task_of(dataset: Annotated) -> Task:
    return Task.SEGMENT if dataset.has_masks else Task.CAPTION


def open_sources(
    datasets: Collection[Location], recipe: M2oeRecipe, image_px: int, vqgan: str | None
) -> list[Source]:
    """`vqgan` is the fingerprint of the stored tokens to read, which serve figures of their own size."""
    annotated = {dataset: found for dataset in datasets if (found := open_annotated(dataset))}
    sources = _class_sources(annotated, recipe, image_px)
    for dataset, leaked in leaked_keys([d for d in datasets if d not in annotated]).items():
        shards = open_source(dataset, vqgan if image_px == IMAGE_PX else None)
        train = FigureEpisodes(shards, shards.train, image_px)
        validation = FigureEpisodes(shards, shards.validation, image_px, leaked)
        sources[dataset] = Source(dataset, Task.FIGURE, train, validation, [], shards.fingerprint)
    return [sources[dataset] for dataset in datasets]


def _class_sources(
    datasets: dict[Location, Annotated], recipe: M2oeRecipe, image_px: int
) -> dict[Location, Source]:
    splits = {dataset: (found.train(), found.validation()) for dataset, found in datasets.items()}
    known = {case.category for train, _ in splits.values() for case in train}
    # A list of classes may be another dataset's, but a misspelt held-out class would be trained on.
    _require_classes([*recipe.held_out, *(recipe.classes if known.isdisjoint(recipe.classes) else ())], known)
    if absent := sorted(set(recipe.classes) - known):
        log.warning("No dataset has these classes: %s", ", ".join(absent))
    wanted = set(recipe.classes or known) - set(recipe.held_out)
    # LVIS and Visual Genome annotate COCO's photographs, and split them in their own ways.
    tested = {case.photo.coco_id for _, validation in splits.values() for case in validation} - {None}
    sources = {}
    for dataset, (all_train, all_validation) in splits.items():
        unseen = [case for case in all_train if len(splits) == 1 or case.photo.coco_id not in tested]
        if len(unseen) < len(all_train):
            count = len(all_train) - len(unseen)
            log.info("%s: %d cases left out, as another dataset validates on their images", dataset, count)
        train = Cases(case for case in unseen if case.category in wanted)
        validation = Cases(case for case in all_validation if case.category in train.by_class)
        for name, cases in ("training", train), ("validation", validation):
            require(len(cases), f"{dataset} has no class with two {name} images among the classes chosen")
        task = task_of(datasets[dataset])
        sources[dataset] = Source(
            dataset,
            task,
            ClassEpisodes(task, train, image_px, recipe.crop_share),
            ClassEpisodes(task, validation, image_px),
            sorted(train.by_class),
            train.fingerprint(),
            frozenset(id_ for case in train if (id_ := case.photo.coco_id) is not None and id_ not in tested),
        )
    return sources


def _require_classes(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        near = get_close_matches(name, known, n=1)
        require(
            name in known, f"no dataset has the class {name!r}" + (f": is it {near[0]!r}?" if near else "")
        )
