"""`improv prompt`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import improv_train as api
from improv_train.cli.common import BatchSize, Model, PositionScale, job, refuse
from improv_train.cli.m2oe import is_m2oe_run, prompt_m2oe
from improv_train.errors import require
from improv_train.improv.templates import TEMPLATES, TEXT_LEVELS, fill, task_text
from improv_train.m2oe.settings import Task


def prompt(
    run: Model,
    query: Annotated[Path, Option(metavar="IMAGE|DIR", help="The image to answer for, or a folder of them.")],
    out: Annotated[
        Path, Option(metavar="NAME.png|DIR", help="The answer. NAME.canvas.png shows it in its prompt.")
    ],
    example: Annotated[
        list[tuple[Path, Path]] | None,
        Option(metavar="IN OUT", help="A pair of images that shows the task. Up to 7; for M2oEGPT, 3."),
    ] = None,
    region: Annotated[
        list[tuple[Path, str, str, str]] | None,
        Option(metavar="IMAGE CLASS X1,Y1,X2,Y2 CAPTION", help="M2oEGPT: an example of a boxed caption."),
    ] = None,
    text: Annotated[str, Option(help="The task in your own words.")] = "",
    task: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"The task in the paper's words: {', '.join(TEMPLATES)}. For M2oEGPT: {', '.join(Task)}.",
        ),
    ] = None,
    class_name: Annotated[
        str | None,
        Option("--class", metavar="NAME", help="The class in the text; for M2oEGPT, in place of examples."),
    ] = None,
    text_level: Annotated[
        str | None, Option(metavar="LEVEL", help=f"How much --task says: {', '.join(TEXT_LEVELS)}.")
    ] = None,
    grid: Annotated[
        str | None, Option(metavar="SIZE", help="1x2, 2x2, 3x3 or 4x4. By default, the smallest that fits.")
    ] = None,
    mask: Annotated[
        Path | None, Option(metavar="IMAGE", help="Use no grid, and paint the query where this is not black.")
    ] = None,
    position_scale: PositionScale = None,
    batch_size: BatchSize = None,
) -> None:
    """Have a trained model answer a prompt."""
    with job("Prompting") as progress:
        if is_m2oe_run(run):
            refuse(
                "M2oEGPT",
                text=text or None,
                text_level=text_level,
                grid=grid,
                mask=mask,
                position_scale=position_scale,
            )
            model = api.M2oePrompter(run, batch_size=batch_size)
            typer.echo(
                prompt_m2oe(model, query, out, example or [], region or [], class_name or "", task, progress)
            )
            return
        refuse("IMProv", region=region)
        words = _text(text, task, class_name, text_level)
        require(
            not mask or not (example or grid or query.is_dir()),
            "--mask takes one image, and neither --example nor --grid",
        )
        _check_prompt(query, out, example or [], grid, mask)
        prompter = api.Prompter(run, position_scale=position_scale, batch_size=batch_size)
        if query.is_dir():
            answers = prompter.prompt_folder(query, out, example or [], words, grid, progress=progress)
            summary = f"{len(answers):,} answers and their canvases in {out}"
        else:
            answer = (
                prompter.inpaint(query, mask, words)
                if mask
                else prompter.prompt(query, example or [], words, grid)
            )
            summary = "Answer in {}, and its canvas in {}".format(*answer.save(out))
    typer.echo(summary)


def _check_prompt(
    query: Path, out: Path, examples: list[tuple[Path, Path]], grid: str | None, mask: Path | None
) -> None:
    """Before the model loads, which may mean a download."""
    from improv_train.improv.layout import layout_for
    from improv_train.outputs import answer_pictures

    layout_for(len(examples), grid)
    inputs = [query, *(path for pair in examples for path in pair), *([mask] if mask else [])]
    for path in inputs:
        require(path.exists(), f"{path} does not exist")
    if not query.is_dir():
        answer_pictures(out, inputs)


def _text(text: str, task: str | None, class_name: str | None, level: str | None) -> str:
    if task:
        require(not text, "give --task or --text, not both")
        return task_text(task, class_name, level)
    require(not level, "--text-level needs a --task")
    require(not class_name or "{class}" in text, "--class needs a --task, or a --text with {class} in it")
    return fill(text, class_name)
