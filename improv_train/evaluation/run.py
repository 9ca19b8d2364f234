"""`improv eval` for IMProv: a model and a benchmark's folder, to results and sheets."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from improv_train.errors import require
from improv_train.evaluation.benchmarks import read_benchmark
from improv_train.evaluation.benchmarks.benchmark import Benchmark
from improv_train.evaluation.embeddings import Embed, clip_embeddings, stored_embeddings
from improv_train.evaluation.examples import Episode, choose_episodes
from improv_train.evaluation.published import OVERALL, published, source
from improv_train.evaluation.report import Report, Row
from improv_train.evaluation.results import Trial, run_trials, unfinished_results
from improv_train.evaluation.scores import MASK_METRICS, load_metric
from improv_train.evaluation.scoring import Outcome, Paints, Scorer, summarise
from improv_train.evaluation.sheet import SHEET_COLUMNS, Extremes, Shown
from improv_train.evaluation.sweep import Setting, list_settings
from improv_train.improv.painter import Painter
from improv_train.improv.templates import task_named
from improv_train.progress import Progress, no_progress
from improv_train.settings import Sweep

LEGEND = "± is half of the 95% confidence interval. Copy answers with the first example's output."
FEWER_CASES = "A query whose class has too few examples for a setting is left out of that setting's cases."

Episodes = list[list[Episode]]  # for each split


def evaluate(
    model: str | Path | Paints,
    task: str,
    data: str | Path,
    out: str | Path | None = None,
    sweep: Sweep | None = None,
    *,
    metrics: Sequence[str] = (),
    cases: int | None = None,
    seed: int = 0,
    position_scale: float | None = None,
    batch_size: int | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Scores `model` on the benchmark named `task`, whose files are in `data`.

    `out` gets the results so far after each setting, and the same call resumes from there. `metrics` and
    `cases` replace the protocol's.
    """
    task, sweep, folder = task_named(task), sweep or Sweep(), Path(out) if out else None
    require(seed >= 0, f"seed must be 0 or more, not {seed}")
    unfinished_results(folder)  # refuses a wrong folder before any work
    benchmark = read_benchmark(task, Path(data), cases, metrics)
    loaded = {name: load_metric(name) for name in benchmark.metrics}
    painter = Painter.load(model, position_scale, batch_size) if isinstance(model, str | Path) else model
    settings = list_settings(sweep, task, benchmark, painter.reads_text)
    plan = _plan(benchmark, settings, sweep, seed, progress)
    scorer = Scorer(painter, benchmark, loaded)
    inputs = {
        **(painter.identity() if isinstance(painter, Painter) else {}),
        "data": str(data),
        "episodes": scorer.read_all(each for splits in plan.values() for split in splits for each in split),
        "metrics": list(loaded),
        "settings": [asdict(setting) for setting in settings],
        "clip_model": sweep.clip_model if any(each.examples == "clip" for each in settings) else None,
        "embeddings": sweep.embeddings and str(sweep.embeddings),
    }
    name = type(model).__name__ if painter is model else str(model)
    notes = [LEGEND, *benchmark.notes, *([FEWER_CASES] if _lacks_cases(benchmark, plan) else [])]

    def run(setting: Setting) -> tuple[list[Row], Extremes]:
        outcomes, extremes = _run(scorer, plan[setting], setting, benchmark.metrics[0], progress)
        return _rows(task, benchmark, setting, plan[setting], outcomes, painter.reads_text), extremes

    trials = [
        Trial(each.columns(), _sheet_name(n, each), partial(run, each)) for n, each in enumerate(plan, 1)
    ]
    blank = Report(name, task, seed, [], notes, inputs)
    return run_trials(blank, trials, source(task, painter.reads_text), folder)


def _plan(
    benchmark: Benchmark, settings: Sequence[Setting], sweep: Sweep, seed: int, progress: Progress
) -> dict[Setting, Episodes]:
    """For every setting before the first runs, so that a choice that cannot be made costs no work."""
    embedders: dict[str, Embed] = {"clip": partial(clip_embeddings, sweep.clip_model, progress)}
    if sweep.embeddings:
        embedders["embeddings"] = partial(stored_embeddings, Path(sweep.embeddings))
    most = {setting.examples: setting.shots for setting in sorted(settings, key=lambda each: each.shots)}
    chosen = {
        choice: choose_episodes(benchmark.splits, choice, most[choice], seed, embedders.get(choice))
        for choice in sorted(most, key=lambda choice: choice == "clip")  # which is slow
    }
    plan = {}
    for setting in settings:
        plan[setting] = [
            [episode.cut(setting.shots) for episode in split if len(episode.examples) >= setting.shots]
            for split in chosen[setting.examples]
        ]
        require(
            all(plan[setting]),
            f"no query has {setting.shots} {setting.examples} examples: change --shots or --examples",
        )
    return plan


def _lacks_cases(benchmark: Benchmark, plan: dict[Setting, Episodes]) -> bool:
    queries = sum(len(split.queries) for split in benchmark.splits)
    return any(sum(map(len, splits)) < queries for splits in plan.values())


def _run(
    scorer: Scorer, splits: Episodes, setting: Setting, metric: str, progress: Progress
) -> tuple[dict[Episode, Outcome], Extremes]:
    # Where a list cycles and the examples are not drawn at random, most episodes are repeats.
    distinct = dict.fromkeys(episode for split in splits for episode in split)
    outcomes, extremes = {}, Extremes(metric, SHEET_COLUMNS, higher_is_better=metric in MASK_METRICS)
    for answered in scorer.answer(distinct, setting):
        query, outcomes[answered.episode] = answered.episode.query, answered.outcome
        extremes.add(
            Shown(answered.outcome.scores[metric], f"{query.name}   {query.subject}", answered.images)
        )
        progress(len(outcomes), len(distinct), "")
    return outcomes, extremes


def _rows(
    task: str,
    benchmark: Benchmark,
    setting: Setting,
    splits: Episodes,
    outcomes: dict[Episode, Outcome],
    reads_text: bool,
) -> list[Row]:
    parts = {split.name: episodes for split, episodes in zip(benchmark.splits, splits, strict=True)}
    if len(parts) > 1:  # each has as many episodes, so this is the mean of their means
        parts[OVERALL] = [episode for split in splits for episode in split]
    return [
        Row(
            setting.columns() | {"split": name},
            len(episodes),
            summarise(episodes, [outcomes[episode].scores for episode in episodes]),
            summarise(episodes, [outcomes[episode].copy for episode in episodes]),
            published(task, name, setting, benchmark.examples, reads_text),
        )
        for name, episodes in parts.items()
    ]


def _sheet_name(number: int, setting: Setting) -> str:
    text = setting.text_name if setting.text_name.isalpha() else "own"
    return f"{number:02}-{setting.examples}-{setting.grid}-{setting.shots}-shot-{text}-text"
