"""`improv train` and `bench`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import improv_train as api
from improv_train.cli.common import (
    PUBLISHED,
    PositionScale,
    job,
    named_preset,
    override,
    say,
)
from improv_train.errors import UsageError, require
from improv_train.settings import (
    CLIP_TEXT_ENCODER,
    PRESETS,
)


def train(
    datasets: Annotated[
        list[str],
        Argument(metavar="DIR[:WEIGHT]...", help="Datasets, and their shares of a batch."),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the run.")],
    preset: Annotated[
        str, Option(metavar="NAME", help=f"{', '.join(PRESETS)}. It sets the defaults of the options below.")
    ] = "paper",
    text_encoder: Annotated[
        str | None, Option(metavar="NAME", help=f"learned, none, or from open_clip: {CLIP_TEXT_ENCODER}.")
    ] = None,
    steps: Annotated[int | None, Option(help="Optimiser steps.")] = None,
    batch_size: Annotated[int | None, Option(help="Images per step.")] = None,
    micro_batch_size: Annotated[int | None, Option(help="Images per pass; fewer need less memory.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak of the schedule.")] = None,
    hole_share: Annotated[float | None, Option(help="Share of steps masked like a 2x2 prompt.")] = None,
    checkpoint_every: Annotated[int | None, Option(help="Steps between validations and saves.")] = None,
    seed: int | None = None,
    vqgan: Annotated[
        str | None,
        Option(metavar="NAME_OR_PATH", help="By default the model's, the tokens' or the published one."),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="NAME_OR_PATH", help=f"A model to fine-tune: a path, {PUBLISHED}.")
    ] = None,
    position_scale: PositionScale = None,
    on_the_fly: Annotated[
        bool, Option("--on-the-fly", help="Encode a new crop each time, tokens or not.")
    ] = False,
    compiled: Annotated[
        bool | None, Option("--compile/--no-compile", help="Use torch.compile. By default, on a CUDA GPU.")
    ] = None,
) -> None:
    """Train IMProv. The same command resumes the run."""
    with job("Training") as progress:
        require(
            not (init and text_encoder), "a model to fine-tune brings its text encoder: drop --text-encoder"
        )
        recipe = override(
            named_preset(preset).recipe,
            steps=steps,
            batch_size=batch_size,
            micro_batch_size=micro_batch_size,
            learning_rate=learning_rate,
            hole_share=hole_share,
            checkpoint_every=checkpoint_every,
            seed=seed,
        )
        settings = override(named_preset(preset), recipe=recipe, text_encoder=text_encoder)
        weights = dict(map(_weighted, datasets))
        require(len(weights) == len(datasets), "a dataset is named twice: give it a weight instead")
        first, *_, last = api.train(
            weights,
            out,
            settings,
            vqgan=vqgan,
            init=init,
            position_scale=position_scale,
            on_the_fly=on_the_fly,
            compiled=compiled,
            progress=progress,
        )
    say(f"Model in {out}: validation loss {first.validation:.3f} -> {last.validation:.3f}")


def bench(
    dataset: Annotated[
        str | None, Argument(metavar="[DIR]", help="Figures to time on, in place of generated ones.")
    ] = None,
    preset: Annotated[str, Option(metavar="NAME", help="The model on both sides.")] = "paper",
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time the trainer, loader and tokenizer against the reference recipe. Needs no downloads."""
    with job("Timing", quiet=as_json) as progress:
        report = api.bench(dataset, named_preset(preset), progress=progress)
    typer.echo(json.dumps(asdict(report), indent=2) if as_json else report.table())


def _weighted(argument: str) -> tuple[str, float | None]:
    """DIR or DIR:WEIGHT. A URL, or the name of a folder, may itself hold a colon."""
    folder, _, weight = argument.rpartition(":")
    if not folder or "/" in weight or Path(argument).exists():
        return argument, None
    try:
        return folder, float(weight)
    except ValueError:
        raise UsageError(f"{argument} is neither a folder nor DIR:WEIGHT") from None
