"""`improv prompt`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import improv_train as api
from improv_train.cli.common import BatchSize, Model, PositionScale, job
from improv_train.errors import require
from improv_train.improv.templates import TEMPLATES, TEXT_LEVELS, fill, task_text


def prompt(
    run: Model,
    query: Annotated[Path, Option(metavar="IMAGE|DIR", help="The image to answer for, or a folder of them.")],
    out: Annotated[
        Path, Option(metavar="NAME.png|DIR", help="The answer. NAME.canvas.png shows it in its prompt.")
    ],
    example: Annotated[
        list[tuple[Path, Path]] | None,
        Option(metavar="IN OUT", help="A pair of images that shows the task. Up to 7."),
    ] = None,
    text: Annotated[str, Option(help="The task in your own words.")] = "",
    task: Annotated[
        str | None, Option(metavar="NAME", help=f"The task in the paper's words: {', '.join(TEMPLATES)}.")
    ] = None,
    class_name: Annotated[
        str | None, Option("--class", metavar="NAME", help="The class in the text.")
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
    """Have a trained model paint the answer to a prompt."""
    with job("Prompting") as progress:
        words = _text(text, task, class_name, text_level)
        require(
            not mask or not (example or grid or query.is_dir()),
            "--mask takes one image, and neither --example nor --grid",
        )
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


def _text(text: str, task: str | None, class_name: str | None, level: str | None) -> str:
    if task:
        require(not text, "give --task or --text, not both")
        return task_text(task, class_name, level)
    require(not level, "--text-level needs a --task")
    require(not class_name or "{class}" in text, "--class needs a --task, or a --text with {class} in it")
    return fill(text, class_name)
