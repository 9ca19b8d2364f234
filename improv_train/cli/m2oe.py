"""What `train`, `prompt` and `eval` need for their other model, M2oEGPT."""

import os
from collections.abc import Sequence
from pathlib import Path

import improv_train as api
from improv_train.errors import UsageError
from improv_train.m2oe.settings import ARCHITECTURE, Description
from improv_train.progress import Progress

RegionOption = tuple[Path, str, str, str]


def is_m2oe_run(run: str) -> bool:
    from improv_train.checkpoint import Checkpoint

    checkpoint = Checkpoint(Path(run))
    return checkpoint.path.is_file() and checkpoint.config()["architecture"] == ARCHITECTURE


def class_list(names: str | None) -> tuple[str, ...] | None:
    """Names with commas between, or a dataset that has the classes meant."""
    from improv_train.data.annotated import open_annotated
    from improv_train.data.regions import class_name

    if names is None:
        return None
    if os.path.exists(names) and (dataset := open_annotated(Path(names))):  # noqa: PTH110 (it takes any length)
        return tuple(sorted({case.category for case in dataset.validation()}))
    return tuple(sorted({class_name(name) for name in names.split(",")} - {""}))


def prompt_m2oe(
    prompter: "api.M2oePrompter",
    query: Path,
    out: Path,
    masks: Sequence[tuple[Path, Path]],
    regions: Sequence[RegionOption],
    category: str,
    task: str | None,
    progress: Progress,
) -> str:
    """Returns what to tell the user."""
    examples: list[tuple[Path, Path | Description]] = [
        *masks,
        *((image, Description(name, _box(box), caption)) for image, name, box, caption in regions),
    ]
    if query.is_dir():
        answers = prompter.prompt_folder(query, out, examples, category, task, progress=progress)
        return f"{len(answers):,} answers in {out}"
    answer = prompter.prompt_file(query, out, examples, category, task)
    saved = f"Answer in {out}, and its prompt in {out.with_suffix('.canvas.png')}"
    return f"{answer.description}\n{saved}" if answer.description else saved


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, right, bottom = map(float, text.strip("[]() ").split(","))
    except ValueError:
        raise UsageError(f"a box is LEFT,TOP,RIGHT,BOTTOM in pixels, not {text}") from None
    return left, top, right, bottom
