"""`improv fit-vqgan`, `tokenize` and `study`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import improv_train as api
from improv_train.cli.common import Dataset, VqganSource, job, say
from improv_train.settings import (
    IMAGENET_VQGAN,
    PRECISIONS,
    FitSettings,
    ViewSettings,
)


def fit_vqgan(
    dataset: Dataset,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the VQGAN.")],
    steps: Annotated[int, Option(help="Training steps.")] = FitSettings.steps,
    codes: Annotated[int, Option(help="Size of the codebook.")] = FitSettings.codes,
    seed: int = FitSettings.seed,
) -> None:
    """Train a small VQGAN, in place of the published one."""
    with job("Fitting") as progress:
        summary = api.fit_vqgan(dataset, out, FitSettings(steps, codes, seed), progress=progress)
    typer.echo(f"VQGAN in {out}: PSNR {summary.psnr_db:.1f} dB, {summary.codes_used} of {codes} codes in use")


def tokenize(
    dataset: Dataset,
    vqgan: VqganSource = IMAGENET_VQGAN,
    crops: Annotated[int, Option(help="Random crops of each image.")] = ViewSettings.crops,
    min_area: Annotated[float, Option(help="Least share of an image in a crop.")] = ViewSettings.min_area,
    flip: Annotated[bool, Option(help="Mirror half of the crops.")] = ViewSettings.flip,
    precision: Annotated[
        str | None,
        Option(metavar="NAME", help=f"{', '.join(PRECISIONS)}. By default float16 on a GPU, else float32."),
    ] = None,
) -> None:
    """Store VQGAN codes for a dataset. The same command resumes it."""
    with job("Tokenizing") as progress:
        summary = api.tokenize(
            dataset, vqgan, ViewSettings(crops, min_area, flip), precision=precision, progress=progress
        )
    say(
        f"Tokens in {summary.folder}: {summary.images:,} images, {1 + crops} views each "
        f"({summary.shards_reused} of {summary.shards} shards were done already, "
        f"{summary.unreadable} unreadable images skipped)"
    )


def study(
    dataset: Dataset,
    vqgan: VqganSource = IMAGENET_VQGAN,
    crops: Annotated[list[int], Option(help="A number of stored crops to try; repeat it.")] = [1, 3, 15, 63],  # noqa: B006
    images: Annotated[int, Option(help="Images to train on.")] = 40,
    steps: Annotated[int, Option(help="Steps of each run.")] = 480,
) -> None:
    """Measure what reduced precision and a limited number of crops cost."""
    with job("Studying", quiet=True) as progress:
        for precision, share in api.changed_codes(dataset, vqgan).items():
            typer.echo(f"{precision} changes {share:.2%} of codes")
        for count, loss in api.loss_by_crops(dataset, vqgan, crops, images, steps, progress=progress).items():
            typer.echo(f"{count or 'new'} crops: validation loss {loss:.3f}")
