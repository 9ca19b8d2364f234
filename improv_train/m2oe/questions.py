"""What an evaluation asks: the validation cases of seen and held-out classes, with their examples."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from improv_train.data.annotated import open_annotated
from improv_train.data.regions import Cases, Region
from improv_train.data.samples import CorruptSample
from improv_train.data.sources import open_source
from improv_train.errors import UsageError, require
from improv_train.m2oe.batches import spread
from improv_train.m2oe.run import Skills
from improv_train.m2oe.sequence import Episode
from improv_train.m2oe.settings import Task
from improv_train.m2oe.sources import ClassEpisodes, FigureEpisodes, task_of
from improv_train.storage import Location

log = logging.getLogger(__name__)

SEEN, HELD_OUT = "seen", "held-out"


@dataclass(frozen=True)
class Question:
    name: str
    episode: Episode  # whose last pair has its true output
    truths: Sequence[Region]


@dataclass(frozen=True)
class Part:
    """Some of the validation split: that of the seen classes or of the held-out ones, or the figures."""

    name: str
    split: ClassEpisodes | FigureEpisodes
    indices: Sequence[int]

    def questions(self, shots: int, other_class: bool, seed: int) -> Iterator[Question]:
        for index in self.indices:
            try:
                yield self._question(index, shots, other_class, np.random.default_rng((seed, index)))
            except CorruptSample as error:
                log.warning("Skipped: %s", error)

    def _question(self, index: int, shots: int, other_class: bool, rng: np.random.Generator) -> Question:
        if isinstance(self.split, FigureEpisodes):
            episode = self.split.episode(index, 0, rng)
            truth = episode.pairs[0].output
            assert isinstance(truth, Region)
            return Question("", episode, [truth])
        query = self.split.cases[index]
        category = query.category
        if other_class:
            others = [name for name in self.split.cases.by_class if name != category]
            category = others[rng.integers(len(others))]
        episode = self.split.episode(index, shots, rng, category)
        return Question(f"{query.photo.path.name}   {query.category}", episode, query.regions)


def open_parts(
    task: Task, data: Location, skills: Skills, image_px: int, cases: int, two_classes: bool
) -> list[Part]:
    annotated = open_annotated(data)
    held = task_of(annotated) if annotated else Task.FIGURE
    if not annotated and task is not Task.FIGURE:
        raise UsageError(f"{data} holds no annotations of COCO, LVIS or Visual Genome")
    require(held is task, f"{data} is a dataset for {held}, not {task}")
    if not annotated:
        require(not two_classes, "figures have no classes, and take no --examples")
        shards = open_source(data, None)
        figures = FigureEpisodes(shards, shards.validation, image_px)
        return [Part("", figures, spread(len(figures), cases))]
    # Much of what LVIS and Visual Genome validate on, COCO trains on.
    listed = annotated.validation()
    unseen = [case for case in listed if case.photo.coco_id not in skills.coco_ids]
    if len(unseen) < len(listed):
        log.info("%d cases left out, as the run trained on their photographs", len(listed) - len(unseen))
    split = ClassEpisodes(task, Cases(unseen), image_px)
    require(len(split), f"{data} has no class with two validation images that the run did not train on")
    require(
        not two_classes or len(split.cases.by_class) > 1, f"{data} has no other class to take examples of"
    )
    groups: dict[str, list[int]] = {SEEN: [], HELD_OUT: []}
    for index, case in enumerate(split.cases):
        groups[SEEN if case.category in skills.classes else HELD_OUT].append(index)
    return [
        Part(name, split, [own[i] for i in spread(len(own), cases)]) for name, own in groups.items() if own
    ]
