"""Which VQGAN a run uses. All that has an opinion must agree: the user, the model and the stored tokens."""

from collections.abc import Collection

import torch

from improv_train.data.annotated import open_annotated
from improv_train.data.shards import list_shards
from improv_train.data.sources import holds_pairs
from improv_train.data.tokens import TokenStore, stored_vqgans
from improv_train.errors import ImprovError, require
from improv_train.progress import Progress
from improv_train.settings import IMAGENET_VQGAN
from improv_train.storage import Location
from improv_train.vqgan.model import Vqgan
from improv_train.vqgan.published import load_vqgan

CODEBOOK_TOLERANCE = 1e-2  # a release may be rounded to half precision


def choose_vqgan(
    datasets: Collection[Location],
    asked: str | Location | None,
    models: Vqgan | None,
    on_the_fly: bool,
    progress: Progress,
) -> Vqgan:
    """The one asked for, or else the model's, or else that of the tokens, or else the published one."""
    for dataset in datasets:
        if not holds_pairs(dataset) and not open_annotated(dataset):
            list_shards(dataset)  # a wrong path is reported before anything is downloaded
    stored = {dataset: found for dataset in datasets if (found := stored_vqgans(dataset))}

    if asked is not None:
        vqgan = load_vqgan(asked, progress=progress)
    elif models and models.can_encode:
        vqgan = models
    elif stored:
        shared = set.intersection(*stored.values())
        if not shared:
            raise ImprovError(
                "the datasets have tokens from different VQGANs: tokenize them with the same one"
            )
        require(len(shared) == 1, f"there are tokens from {len(shared)} VQGANs: choose one with --vqgan")
        vqgan = load_vqgan(TokenStore(next(iter(stored)), shared.pop()).vqgan_file)
    else:
        vqgan = load_vqgan(IMAGENET_VQGAN, progress=progress)

    if models and not _same_codes(models, vqgan):
        raise ImprovError(
            "the model predicts the codes of another VQGAN: give --vqgan the one it was trained with"
        )
    fingerprint = vqgan.fingerprint()
    for dataset, found in stored.items():
        if fingerprint not in found and not on_the_fly:
            raise ImprovError(
                f"the tokens are not from the VQGAN of this run, {fingerprint}: "
                f"tokenize {dataset} with that one, or train --on-the-fly"
            )
    return vqgan


def _same_codes(first: Vqgan, second: Vqgan) -> bool:
    ours, theirs = first.codebook, second.codebook
    return ours.shape == theirs.shape and bool(torch.dist(ours, theirs) <= CODEBOOK_TOLERANCE * ours.norm())
