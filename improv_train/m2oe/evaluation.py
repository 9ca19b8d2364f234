"""`improv eval` for M2oEGPT: a run and a dataset's validation split, to results and sheets."""

from collections.abc import Sequence
from functools import partial
from itertools import product, tee
from pathlib import Path

from improv_train.checkpoint import Checkpoint
from improv_train.errors import ImprovError, require
from improv_train.evaluation.report import Columns, Report, Row
from improv_train.evaluation.results import Trial, run_trials, unfinished_results
from improv_train.evaluation.sheet import Extremes
from improv_train.m2oe.caption_metrics import CaptionScorer
from improv_train.m2oe.questions import SEEN, Part, open_parts
from improv_train.m2oe.run import load_answerer
from improv_train.m2oe.settings import Task, task_named
from improv_train.m2oe.tally import CaptionTally, MaskTally
from improv_train.progress import Progress, no_progress
from improv_train.storage import Location, locate

CASES = 2000  # the size of the paper's test set of captions
SAME_CLASS, OTHER_CLASS = "same-class", "other-class"
LEGEND = "± is half of the 95% confidence interval. With 0 shots, the class is named."
# For 0 to 3 examples, from "Towards More Unified In-context Visual Understanding".
PUBLISHED = {
    "miou": (0.4570, 0.5804, 0.6165, 0.6233),
    "mae": (0.094, 0.110, 0.101, 0.098),
    "bleu4": (0.028, 0.053, 0.023, 0.023),
    "cider": (0.657, 0.869, 0.609, 0.622),
    "map": (0.002, 0.109, 0.008, 0.015),
}
SOURCE = "The published figures are of the full-size model, on the authors' cases of COCO and Visual Genome."


def evaluate_m2oe(
    run: str | Path,
    task: str,
    data: str | Location,
    out: str | Path | None = None,
    *,
    shots: Sequence[int] = (),
    examples: Sequence[str] = (),
    cases: int | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    progress: Progress = no_progress,
) -> Report:
    """A row for each number of `shots` and choice of `examples`, on seen and on held-out classes.

    By default, with every number that the model has learnt, of examples of the query's class. `out` gets
    the results so far after each row, and the same call resumes from there.
    """
    asked, folder, cases = task_named(task), Path(out) if out else None, CASES if cases is None else cases
    require(seed >= 0, f"seed must be 0 or more, not {seed}")
    require(cases > 0, f"cases must be above 0, not {cases}")
    for choice in examples:
        require(
            choice in (SAME_CLASS, OTHER_CLASS),
            f"M2oEGPT's examples are {SAME_CLASS} or {OTHER_CLASS}, not {choice}",
        )
    unfinished_results(folder)  # refuses a wrong folder before any work
    answerer, skills = load_answerer(Path(run), batch_size)
    shots = list(dict.fromkeys(shots)) or skills.shots(asked)
    for count in shots:
        skills.require(asked, count)
    parts = open_parts(
        asked, locate(data), skills, answerer.model.config.image_px, cases, OTHER_CLASS in examples
    )
    scorer = None if asked is Task.SEGMENT else CaptionScorer(answerer.grammar.has_box(asked))

    plan = list(product(parts, dict.fromkeys(examples or [SAME_CLASS]), shots))
    inputs = {
        "losses": [losses.validation for losses in Checkpoint(Path(run)).history()],  # these tell runs apart
        "benchmark": asked,
        "data": str(data),
        "seed": seed,
        "rows": [(part.name, len(part.indices), choice, count) for part, choice, count in plan],
    }

    def score(part: Part, choice: str, count: int) -> tuple[list[Row], Extremes]:
        tally = CaptionTally(answerer, scorer) if scorer else MaskTally(answerer)
        asking, ahead = tee(part.questions(count, choice == OTHER_CLASS, seed))
        for question, reply in zip(asking, answerer.answer(each.episode for each in ahead), strict=True):
            tally.add(question, reply)
            progress(len(tally.cases), len(part.indices), f"{part.name} {choice} {count}-shot")
        if not tally.cases:
            raise ImprovError(f"no validation image of {data} can be read")
        scores, comparable = tally.scores(), (part.name, choice) == (SEEN, SAME_CLASS)
        published = {name: PUBLISHED[name][count] for name in scores if comparable and name in PUBLISHED}
        row = Row(_columns(part, choice, count), len(tally.cases), scores, published=published)
        return [row], tally.extremes

    trials = [Trial(_columns(*each), _sheet_name(*each), partial(score, *each)) for each in plan]
    notes = [] if asked is Task.FIGURE else [LEGEND]
    return run_trials(Report(str(run), asked, seed, [], notes, inputs), trials, SOURCE, folder)


def _columns(part: Part, choice: str, shots: int) -> Columns:
    return {"classes": part.name, "examples": choice, "shots": shots} if part.name else {}


def _sheet_name(part: Part, choice: str, shots: int) -> str:
    return f"{part.name}-{choice}-{shots}-shot" if part.name else "figures"
