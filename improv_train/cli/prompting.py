"""`improv prompt`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import improv_train as api
from improv_train.cli.common import PUBLISHED, PositionScale, job


def prompt(
    run: Annotated[
        str, Argument(metavar="RUN", help=f"A folder from `improv train`, a checkpoint, {PUBLISHED}.")
    ],
    query: Annotated[Path, Option(metavar="IMAGE", help="The image to answer for.")],
    out: Annotated[Path, Option(metavar="PICTURE.png", help="The picture of the prompt and its answer.")],
    example: Annotated[
        list[tuple[Path, Path]] | None, Option(metavar="IN OUT", help="A pair of images that shows the task.")
    ] = None,
    text: Annotated[str, Option(help="The task in words.")] = "",
    position_scale: PositionScale = None,
) -> None:
    """Have a trained model inpaint the answer to a visual prompt."""
    with job("Prompting"):
        api.save_picture(
            api.Prompter(run, position_scale=position_scale).prompt(query, example or [], text), out
        )
    typer.echo(f"Picture in {out}")
