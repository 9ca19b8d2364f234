"""What writing and reading a run's folder takes, whichever model it trains."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from improv_train.checkpoint import Checkpoint
from improv_train.errors import ImprovError, require
from improv_train.files import Header, sole_writer
from improv_train.settings import Recipe
from improv_train.storage import Location, locate
from improv_train.vqgan.file import VQGAN_FILE, read_fingerprint
from improv_train.vqgan.model import Vqgan
from improv_train.world import join_world

RESUME_REMEDY = "repeat its settings, or choose another --out"

# One dataset, several, or several with their weights.
Datasets = str | Location | Collection[str | Location] | Mapping[Any, float | None]


def dataset_weights(datasets: Datasets) -> dict[Location, float | None]:
    if not isinstance(datasets, Mapping):
        datasets = dict.fromkeys([datasets] if isinstance(datasets, str | Location) else datasets)
    weights = {locate(dataset): weight for dataset, weight in datasets.items()}
    require(weights, "give at least one dataset")
    require(len(weights) == len(datasets), "a dataset is named twice: give it a weight instead")
    for dataset, weight in weights.items():
        require(
            weight is None or 0 < weight < math.inf, f"the weight of {dataset} must be above 0, not {weight}"
        )
    return weights


def recipe_header(recipe: Recipe) -> Header:
    header = asdict(recipe)
    del header["micro_batch_size"], header["checkpoint_every"]  # these suit the machine, and may change
    return header


def open_run(run: Path, architecture: str) -> tuple[Header, Vqgan]:
    """The settings of a run of this architecture, and the VQGAN whose codes it predicts."""
    config = Checkpoint(run).config()
    require(
        config["architecture"] == architecture,
        f"{run} is a run of {config['architecture']}, not {architecture}",
    )
    vqgan = Vqgan.load(run / VQGAN_FILE)
    if vqgan.fingerprint() != config["vqgan"]:
        raise ImprovError(f"the VQGAN in {run} is not the one that it was trained with, {config['vqgan']}")
    return config, vqgan


@contextmanager
def writing_run(out: Path, resuming: bool, vqgan: Vqgan) -> Iterator[None]:
    """Keeps other jobs out of the folder, and gives it a copy of the VQGAN."""
    leads = join_world().leads
    with sole_writer(out) if leads else nullcontext():
        if leads:
            require(
                resuming or not Checkpoint(out).path.exists(), f"another run has just been written to {out}"
            )
            _keep_vqgan(vqgan, out / VQGAN_FILE)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise ImprovError("the GPU ran out of memory: go on with a lower --micro-batch-size") from error


def _keep_vqgan(vqgan: Vqgan, copy: Path) -> None:
    if copy.exists():
        require(
            read_fingerprint(copy) == vqgan.fingerprint(), f"{copy} is another VQGAN: choose another --out"
        )
    else:
        vqgan.save(copy, {})
