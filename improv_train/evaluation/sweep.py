"""Which settings an evaluation runs: example choice x grid x number of examples x text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from improv_train.errors import require
from improv_train.evaluation.benchmarks.benchmark import Benchmark
from improv_train.evaluation.report import Columns
from improv_train.improv.layout import GRIDS, ONE_BY_TWO, grid_named, layout_for
from improv_train.improv.templates import CLASS_FIELD, TEMPLATES, TEXT_LEVELS, template
from improv_train.settings import EXAMPLE_CHOICES, Sweep

Size = tuple[str, int]  # a grid, and its number of examples


@dataclass(frozen=True)
class Setting:
    examples: str
    grid: str
    shots: int
    text_name: str  # its level, or else the text itself
    text: str  # `{class}` stands for the query's class

    def columns(self) -> Columns:
        return {"examples": self.examples, "grid": self.grid, "shots": self.shots, "text": self.text_name}


def list_settings(sweep: Sweep, task: str, benchmark: Benchmark, reads_text: bool) -> list[Setting]:
    """What the sweep leaves open is the benchmark's main setting, or with `everything`, all that applies."""
    queries = [query for split in benchmark.splits for query in split.queries]
    texts = _texts(sweep, task, reads_text)
    require(
        all(query.subject for query in queries) or not any(CLASS_FIELD in text for text in texts.values()),
        f"a text has {CLASS_FIELD}, and not every image has a class",
    )
    sizes = _sizes(sweep)
    choices = _choices(sweep, benchmark, sizes, has_classes=any(query.label for query in queries))
    prompts = [("none", ONE_BY_TWO.name, 0)] if "none" in choices else []
    prompts += [(choice, *size) for choice in choices if choice != "none" for size in sizes]
    for grid in map(grid_named, sweep.grids):
        used = any(grid.name == name for _, name, _ in prompts)
        require(used, f"a {grid.name} grid suits none of these --examples and --shots")
    return [Setting(*prompt, *text) for prompt, text in product(prompts, texts.items())]


def _choices(sweep: Sweep, benchmark: Benchmark, sizes: Sequence[Size], has_classes: bool) -> Sequence[str]:
    bare = ONE_BY_TWO in map(grid_named, sweep.grids) or 0 in sweep.shots
    bare |= sweep.everything and not (sweep.examples or sweep.grids or sweep.shots)
    choices = [*(["none"] if bare else []), *sweep.examples]
    if sizes and not sweep.examples:
        if sweep.everything:
            choices += [*(["other-class", "same-class"] if has_classes else ["random"]), "clip"]
        if sweep.embeddings or not sweep.everything:
            choices.append("embeddings" if sweep.embeddings else benchmark.examples)
    for choice in choices:
        require(
            choice in EXAMPLE_CHOICES, f"unknown examples {choice}: choose from {', '.join(EXAMPLE_CHOICES)}"
        )
        require(
            has_classes or "class" not in choice, f"these images have no classes: for {choice}, use random"
        )
        require(sizes or choice == "none", "examples need a grid of 2x2 or more, and 1 shot or more")
    require(
        ("embeddings" in choices) == bool(sweep.embeddings),
        "--examples embeddings and --embeddings FILE need each other",
    )
    return list(dict.fromkeys(choices))


def _sizes(sweep: Sweep) -> list[Size]:
    """Each grid with each number of examples, above 0, that it holds. By default, as many as it can."""
    require(min(sweep.shots, default=0) >= 0, "shots must be 0 or more")
    if sweep.grids or sweep.everything:
        grids = list(dict.fromkeys(map(grid_named, sweep.grids or GRIDS)))
    else:
        grids = [grid_named(layout_for(max([1, *sweep.shots])).name)]
    layout_for(max(sweep.shots, default=0), max(grid.name for grid in grids))  # refuses too many
    return [
        (grid.name, shots)
        for grid in grids
        for shots in sorted(set(sweep.shots)) or [grid.examples]
        if 0 < shots <= grid.examples
    ]


def _texts(sweep: Sweep, task: str, reads_text: bool) -> dict[str, str]:
    levels = sweep.text_levels
    if not levels and not sweep.texts:
        worded = reads_text and task in TEMPLATES
        levels = ["none"] if not worded else TEXT_LEVELS if sweep.everything else ["class"]
    require(task in TEMPLATES or set(levels) <= {"none"}, f"{task} has no texts of its own: give --text")
    texts = {level: "" if level == "none" else template(task, level) for level in levels}
    texts |= {f'"{text}"': text for text in sweep.texts}
    require(reads_text or not any(texts.values()), "this model was trained without text, so it takes none")
    return texts
