"""What the commands share: options, progress and the way that they fail."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, NoReturn, TypeVar

import typer
from typer import Argument, Option

from improv_train.errors import ImprovError, UsageError, require
from improv_train.progress import Progress
from improv_train.settings import (
    IMPROV_RELEASE,
    MAE_VQGAN_DRIVE_IDS,
)

TRAIN_EXTRA = (
    "torch",
    "diffusers",
    "open_clip",
    "safetensors",
    "requests",
    "upath",
    "tensorboard",
    "pycocoevalcap",
    "pycocotools",
    "tokenizers",
    "pillow_heif",
    "scipy",
    "torchmetrics",
    "webdataset",
)

Dataset = Annotated[
    str, Argument(metavar="DIR", help="A folder or s3:// URL from `s2cv build` or img2dataset.")
]
VqganSource = Annotated[
    str, Option(metavar="NAME_OR_PATH", help="A name, a folder from `fit-vqgan` or a taming .ckpt file.")
]
PositionScale = Annotated[
    float | None, Option(help="Multiplies patch coordinates in the position embedding.")
]
PUBLISHED = ", ".join([IMPROV_RELEASE, *MAE_VQGAN_DRIVE_IDS])
Model = Annotated[
    str, Argument(metavar="RUN", help=f"A folder from `improv train`, a checkpoint, {PUBLISHED}.")
]
BatchSize = Annotated[int | None, Option(help="Prompts per pass; fewer need less memory.")]
Settings = TypeVar("Settings", bound=Any)


@contextmanager
def job(title: str, quiet: bool = False) -> Iterator[Progress]:
    """Shows progress, and turns a failure into one line and an exit status."""
    from improv_train.display import live_progress

    if missing := [module for module in TRAIN_EXTRA if not find_spec(module)]:
        _fail(ImprovError.missing(missing[0], extra="train"))
    from improv_train.storage import storage_errors

    try:
        with live_progress(title, quiet or not _leads()) as progress:
            yield progress
    except ImprovError as error:
        _fail(error)
    except storage_errors() as error:
        _fail(error)


def _leads() -> bool:
    """Under torchrun, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0"


def say(line: str) -> None:
    if _leads():
        typer.echo(line)


def _fail(error: Exception) -> NoReturn:
    typer.echo(f"improv: {error}", err=True)
    raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def named_preset(name: str, presets: Mapping[str, Settings]) -> Settings:
    require(name in presets, f"unknown preset {name}: choose from {', '.join(presets)}")
    return presets[name]


def refuse(model: str, **options: object) -> None:
    """Options of the other model would be ignored, so giving one is an error."""
    for name, value in options.items():
        require(value is None, f"{model} takes no --{name.replace('_', '-')}")


def override(settings: Settings, **options: object) -> Settings:
    return replace(settings, **{name: value for name, value in options.items() if value is not None})
