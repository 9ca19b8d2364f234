"""Asks a model the episodes of one setting, and scores its answers and the copy baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from statistics import fmean
from typing import Protocol
from zlib import crc32

from PIL import Image

from improv_train.evaluation.benchmarks.benchmark import SCORED_PX, Benchmark, Item
from improv_train.evaluation.examples import Episode
from improv_train.evaluation.metrics import Estimate, estimate
from improv_train.evaluation.scores import Metric
from improv_train.evaluation.sweep import Setting
from improv_train.improv.layout import layout_for
from improv_train.improv.painter import Canvas
from improv_train.improv.templates import fill

CACHED_ITEMS = 4096  # 400 MB; the settings of a sweep ask for the same ones
EPISODES_AT_ONCE = 128

Scores = dict[str, float]


class Paints(Protocol):
    @property
    def reads_text(self) -> bool: ...

    def paint(self, canvases: Iterable[Canvas]) -> Iterator[Image.Image]: ...


@dataclass(frozen=True)
class Outcome:
    scores: Scores
    copy: Scores  # empty without an example


@dataclass(frozen=True)
class Answered:
    episode: Episode
    outcome: Outcome
    images: list[Image.Image | None]  # the first example's two, the query, the answer and the target


class Scorer:
    def __init__(self, painter: Paints, benchmark: Benchmark, metrics: Mapping[str, Metric]) -> None:
        self._painter, self._metrics = painter, metrics
        self._cells: Callable[[Item], tuple[Image.Image, Image.Image]] = lru_cache(CACHED_ITEMS)(
            benchmark.cells
        )

    def read_all(self, episodes: Iterable[Episode]) -> str:
        """Finds a bad file before any painting. Returns a hash of the episodes' pixels and words."""
        used = [item for episode in episodes for item in (episode.query, *episode.examples)]
        distinct = dict.fromkeys(used)
        with ThreadPoolExecutor() as threads:
            checksums = dict(zip(distinct, threads.map(self._checksum, distinct), strict=True))
        return sha256(str([checksums[item] for item in used]).encode()).hexdigest()[:16]

    def _checksum(self, item: Item) -> int:
        return crc32(
            b"".join([item.subject.encode(errors="replace"), *(c.tobytes() for c in self._cells(item))])
        )

    def answer(self, episodes: Iterable[Episode], setting: Setting) -> Iterator[Answered]:
        remaining = iter(episodes)
        with ThreadPoolExecutor() as threads:

            def prepare() -> tuple[list[Episode], Iterator[Canvas]]:
                part = list(islice(remaining, EPISODES_AT_ONCE))
                return part, threads.map(lambda episode: self._canvas(episode, setting), part)

            upcoming = prepare()
            while upcoming[0]:
                # The next images are decoded while the model works on these.
                (part, canvases), upcoming = upcoming, prepare()
                yield from self._score(part, self._painter.paint(canvases), setting)

    def _canvas(self, episode: Episode, setting: Setting) -> Canvas:
        layout = layout_for(setting.shots, setting.grid)
        # The first choice lies next to the query.
        shown = [cell for example in episode.examples[::-1] for cell in self._cells(example)]
        image = layout.compose([*shown, self._cells(episode.query)[0]])
        return Canvas(image, layout.patches(), fill(setting.text, episode.query.subject))

    def _score(
        self, episodes: list[Episode], paintings: Iterable[Image.Image], setting: Setting
    ) -> Iterator[Answered]:
        hole = layout_for(setting.shots, setting.grid).hole
        answers = [
            painted.crop(hole).resize((SCORED_PX, SCORED_PX), Image.Resampling.BICUBIC)
            for painted in paintings
        ]
        queries, targets = zip(*(self._cells(episode.query) for episode in episodes), strict=True)
        firsts = [self._cells(episode.examples[0]) for episode in episodes if episode.examples]
        scores = self._measure(answers, targets)
        copies = self._measure([output for _, output in firsts], targets) if firsts else None
        for i, episode in enumerate(episodes):
            outcome = Outcome(scores[i], copies[i] if copies else {})
            example = firsts[i] if firsts else (None, None)
            yield Answered(episode, outcome, [*example, queries[i], answers[i], targets[i]])

    def _measure(self, answers: Sequence[Image.Image], targets: Sequence[Image.Image]) -> list[Scores]:
        columns = (metric(answers, targets) for metric in self._metrics.values())
        return [dict(zip(self._metrics, row, strict=True)) for row in zip(*columns, strict=True)]


def summarise(episodes: Sequence[Episode], scores: Sequence[Scores]) -> dict[str, Estimate]:
    """The mean is over episodes. A query that comes round again is no new evidence, so it counts once in the
    width of the interval."""
    estimates = {}
    for metric in scores[0]:
        by_query = defaultdict(list)
        for episode, own in zip(episodes, scores, strict=True):
            by_query[episode.query].append(own[metric])
        spread = estimate([fmean(repeats) for repeats in by_query.values()])
        mean = fmean(own[metric] for own in scores)
        margin = None if spread.high is None else spread.high - spread.mean
        estimates[metric] = Estimate(mean) if margin is None else Estimate(mean, mean - margin, mean + margin)
    return estimates
