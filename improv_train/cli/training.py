"""`improv train` and `bench`."""

import json
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import improv_train as api
from improv_train.cli.common import (
    PUBLISHED,
    PositionScale,
    job,
    named_preset,
    override,
    refuse,
    say,
)
from improv_train.cli.m2oe import class_list, is_m2oe_run
from improv_train.errors import UsageError, require
from improv_train.m2oe.settings import ARCHITECTURE, GPT2, M2OE_PRESETS
from improv_train.settings import (
    CLIP_TEXT_ENCODER,
    PRESETS,
)


class Architecture(StrEnum):
    IMPROV = "improv"
    M2OEGPT = ARCHITECTURE


ModelChoice = Annotated[Architecture, Option(help="The architecture.")]


def train(
    datasets: Annotated[
        list[str],
        Argument(metavar="DIR[:WEIGHT]...", help="Datasets, and their shares of a batch."),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the run.")],
    model: ModelChoice = Architecture.IMPROV,
    preset: Annotated[
        str,
        Option(metavar="NAME", help="tiny, paper; for IMProv also small, base. It sets the defaults."),
    ] = "paper",
    text_encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"learned; for IMProv none, or from open_clip: {CLIP_TEXT_ENCODER}; "
            f"for M2oEGPT a BPE: {GPT2}.",
        ),
    ] = None,
    steps: Annotated[int | None, Option(help="Optimiser steps.")] = None,
    batch_size: Annotated[int | None, Option(help="Images, or M2oEGPT's sequences, per step.")] = None,
    micro_batch_size: Annotated[int | None, Option(help="As many per pass; fewer need less memory.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak of the schedule.")] = None,
    hole_share: Annotated[float | None, Option(help="IMProv: share of steps masked like a prompt.")] = None,
    checkpoint_every: Annotated[int | None, Option(help="Steps between validations and saves.")] = None,
    seed: int | None = None,
    vqgan: Annotated[
        str | None,
        Option(metavar="NAME_OR_PATH", help="By default the model's, the tokens' or the published one."),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="NAME_OR_PATH", help=f"A model to fine-tune: a path, {PUBLISHED}, {GPT2}.")
    ] = None,
    position_scale: PositionScale = None,
    on_the_fly: Annotated[
        bool, Option("--on-the-fly", help="Encode a new crop each time, tokens or not.")
    ] = False,
    compiled: Annotated[
        bool | None, Option("--compile/--no-compile", help="Use torch.compile. By default, on a CUDA GPU.")
    ] = None,
    shots: Annotated[int | None, Option(help="M2oEGPT: the most examples in a prompt, up to 3.")] = None,
    classes: Annotated[
        str | None,
        Option(metavar="A,B|DIR", help="M2oEGPT: train on these classes, or on those of a dataset."),
    ] = None,
    hold_out: Annotated[
        str | None, Option(metavar="A,B", help="M2oEGPT: classes to leave for `improv eval`.")
    ] = None,
    input_weight: Annotated[float | None, Option(help="M2oEGPT: weight of the loss on input images.")] = None,
    tags: Annotated[bool | None, Option(help="M2oEGPT: have the category and box tokens.")] = None,
    image_px: Annotated[int | None, Option(help="M2oEGPT: the side of its images.")] = None,
) -> None:
    """Train IMProv or M2oEGPT. The same command resumes the run."""
    with job("Training") as progress:
        require(
            not (init and text_encoder), "a model to fine-tune brings its text encoder: drop --text-encoder"
        )
        weights = dict(map(_weighted, datasets))
        require(len(weights) == len(datasets), "a dataset is named twice: give it a weight instead")
        chosen: Any
        trains: Callable[..., list[Any]]
        if model is Architecture.M2OEGPT:
            refuse("M2oEGPT", hole_share=hole_share, position_scale=position_scale)
            if init and is_m2oe_run(init):
                refuse("a run to fine-tune brings its architecture, and", tags=tags, image_px=image_px)
            chosen = override(named_preset(preset, M2OE_PRESETS), tags=tags, image_px=image_px)
            trains = api.train_m2oe
            recipe = override(
                chosen.recipe,
                examples=shots,
                classes=class_list(classes),
                held_out=class_list(hold_out),
                input_weight=input_weight,
            )
        else:
            refuse(
                "IMProv, the default --model,",
                shots=shots,
                classes=classes,
                hold_out=hold_out,
                input_weight=input_weight,
                tags=tags,
                image_px=image_px,
            )
            chosen, trains = named_preset(preset, PRESETS), partial(api.train, position_scale=position_scale)
            recipe = override(chosen.recipe, hole_share=hole_share)
        recipe = override(
            recipe,
            steps=steps,
            batch_size=batch_size,
            micro_batch_size=micro_batch_size,
            learning_rate=learning_rate,
            checkpoint_every=checkpoint_every,
            seed=seed,
        )
        first, *_, last = trains(
            weights,
            out,
            override(chosen, recipe=recipe, text_encoder=text_encoder),
            vqgan=vqgan,
            init=init,
            on_the_fly=on_the_fly,
            compiled=compiled,
            progress=progress,
        )
    say(f"Model in {out}: validation loss {first.validation:.3f} -> {last.validation:.3f}")


def bench(
    dataset: Annotated[
        str | None, Argument(metavar="[DIR]", help="Figures to time on, in place of generated ones.")
    ] = None,
    model: ModelChoice = Architecture.IMPROV,
    preset: Annotated[str, Option(metavar="NAME", help="The model on both sides.")] = "paper",
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time IMProv's training, or M2oEGPT's answers, against the plain ways. Needs no downloads."""
    with job("Timing", quiet=as_json) as progress:
        require(model is Architecture.IMPROV or not dataset, "M2oEGPT is timed on no dataset")
        report = (
            api.bench(dataset, named_preset(preset, PRESETS), progress=progress)
            if model is Architecture.IMPROV
            else api.bench_m2oe(named_preset(preset, M2OE_PRESETS), progress=progress)
        )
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
