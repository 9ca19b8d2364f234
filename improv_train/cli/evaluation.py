"""`improv eval`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import improv_train as api
from improv_train.cli.common import BatchSize, Model, PositionScale, job, refuse
from improv_train.cli.m2oe import is_m2oe_run
from improv_train.improv.templates import TEMPLATES, TEXT_LEVELS
from improv_train.m2oe.settings import Task
from improv_train.settings import EXAMPLE_CHOICES, Sweep

Names = list[str] | None


def evaluate(
    run: Model,
    benchmark: Annotated[
        str,
        Argument(
            metavar="BENCHMARK", help=f"{', '.join(TEMPLATES)}, or pairs. For M2oEGPT: {', '.join(Task)}."
        ),
    ],
    data: Annotated[Path, Argument(metavar="DATA", help="The benchmark's folder, as published.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results and the sheets.")],
    examples: Annotated[Names, Option(metavar="CHOICE", help=f"{', '.join(EXAMPLE_CHOICES)}.")] = None,
    text_level: Annotated[Names, Option(metavar="LEVEL", help=f"{', '.join(TEXT_LEVELS)}.")] = None,
    text: Annotated[Names, Option(help="A text of your own; {class} stands for the query's class.")] = None,
    grid: Annotated[Names, Option(metavar="SIZE", help="1x2, 2x2, 3x3 or 4x4.")] = None,
    shots: Annotated[list[int] | None, Option(help="Examples in a prompt. By default, a full grid.")] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="Try every example choice, text level and grid that is not given.")
    ] = False,
    embeddings: Annotated[
        Path | None, Option(metavar="FILE.npz", help="A vector for each image, to find nearest examples by.")
    ] = None,
    clip_model: Annotated[str, Option(metavar="NAME", help="For --examples clip.")] = Sweep.clip_model,
    metric: Annotated[
        Names, Option(metavar="NAME", help="miou, box-miou, mse or lpips, in place of the benchmark's own.")
    ] = None,
    cases: Annotated[int | None, Option(help="Queries of each split, in place of the protocol's.")] = None,
    seed: Annotated[int, Option(help="For the choice of examples.")] = 0,
    position_scale: PositionScale = None,
    batch_size: BatchSize = None,
) -> None:
    """Score a model on a benchmark.

    Repeat --examples, --text-level, --text, --grid or --shots to run every combination. M2oEGPT takes
    --shots, and --examples same-class or other-class.
    """
    with job("Evaluating") as progress:
        if is_m2oe_run(run):
            refuse("M2oEGPT", text_level=text_level, text=text, grid=grid, sweep=sweep or None)
            refuse("M2oEGPT", embeddings=embeddings, metric=metric, position_scale=position_scale)
            report = api.evaluate_m2oe(
                run,
                benchmark,
                data,
                out,
                shots=shots or (),
                examples=examples or (),
                cases=cases,
                seed=seed,
                batch_size=batch_size,
                progress=progress,
            )
        else:
            settings = Sweep(
                examples or (),
                text_level or (),
                text or (),
                grid or (),
                shots or (),
                sweep,
                embeddings,
                clip_model,
            )
            report = api.evaluate(
                run,
                benchmark,
                data,
                out,
                settings,
                metrics=metric or (),
                cases=cases,
                seed=seed,
                position_scale=position_scale,
                batch_size=batch_size,
                progress=progress,
            )
    typer.echo(f"\n{report.table()}\n\nResults and sheets in {out}")
