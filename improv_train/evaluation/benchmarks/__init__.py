"""Reads each benchmark from its publisher's folder layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from improv_train.errors import require
from improv_train.evaluation.benchmarks.benchmark import Benchmark
from improv_train.evaluation.benchmarks.imagenet import colourisation
from improv_train.evaluation.benchmarks.maps import maps
from improv_train.evaluation.benchmarks.pairs import pairs
from improv_train.evaluation.benchmarks.pascal import detection, segmentation
from improv_train.improv.templates import MAPS


def read_benchmark(name: str, folder: Path, cases: int | None, metrics: Sequence[str] = ()) -> Benchmark:
    """`cases` and `metrics` replace those of its protocol."""
    readers: dict[str, Callable[[Path, int | None], Benchmark]] = {
        "segmentation": segmentation,
        "detection": detection,
        "colourisation": colourisation,
        **{f"image-to-{kind}": partial(maps, suffix, False) for kind, (suffix, _) in MAPS.items()},
        **{f"{kind}-to-image": partial(maps, suffix, True) for kind, (suffix, _) in MAPS.items()},
        "pairs": partial(pairs, metrics=metrics),
    }
    require(name in readers, f"unknown benchmark {name}: choose from {', '.join(readers)}")
    require(cases is None or cases > 0, f"cases must be above 0, not {cases}")
    benchmark = readers[name](folder, cases)
    return replace(benchmark, metrics=list(dict.fromkeys(metrics))) if metrics else benchmark
