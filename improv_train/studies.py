"""`improv study`: what stored tokens cost in fidelity, for one dataset and VQGAN."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from improv_train.data.mix import Mix
from improv_train.data.shards import first_samples, list_shards, write_samples
from improv_train.data.tokenize import tokenize
from improv_train.device import best_device
from improv_train.errors import require
from improv_train.improv.batches import Batches
from improv_train.improv.published import load_model
from improv_train.improv.task import Inpainting
from improv_train.progress import Progress, no_progress
from improv_train.settings import NO_TEXT_ENCODER, PRECISIONS, PRESETS, Recipe, ViewSettings
from improv_train.storage import Location, locate
from improv_train.trainer import Trainer
from improv_train.training import train
from improv_train.vqgan.encoder import Encoder
from improv_train.vqgan.published import load_vqgan

SCORED_IMAGES = 256


def changed_codes(
    dataset: str | Location, vqgan: str | Location, images: int = SCORED_IMAGES
) -> dict[str, float]:
    """For each reduced precision, the share of validation codes that differ from those of float32."""
    batches, model = _validation(dataset, images), load_vqgan(vqgan)
    pixels = batches.validation(range(batches.validation_size)).pixels
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        exact, *reduced = (Encoder(model, best_device(), precision)(pixels) for precision in PRECISIONS)
    return {
        name: (codes != exact).float().mean().item()
        for name, codes in zip(PRECISIONS[1:], reduced, strict=True)
    }


def loss_by_crops(
    dataset: str | Location,
    vqgan: str | Location,
    crops: Sequence[int],
    images: int,
    steps: int,
    *,
    progress: Progress = no_progress,
) -> dict[int | None, float]:
    """The validation loss for each number of stored crops, and under None for a new crop each time.

    The tiny model trains on the first `images` alone, to see each often as the paper's run sees a figure.
    """
    shards = list_shards(locate(dataset))
    chosen = list(first_samples([shard for shard in shards if shard.split == "train"], images))
    validation = _validation(dataset, SCORED_IMAGES)
    require(
        images <= len(validation.mix.sources[0].train), f"{dataset} has fewer than {images} training images"
    )
    recipe = replace(PRESETS["tiny"].recipe, steps=steps, checkpoint_every=steps, hole_share=0.0)
    preset = replace(PRESETS["tiny"], recipe=recipe, text_encoder=NO_TEXT_ENCODER)
    losses = {}
    for count in [*crops, None]:
        with TemporaryDirectory() as scratch:
            subset, run = Path(scratch), Path(scratch, "run")
            write_samples(subset / "0.tar", chosen)
            if count is not None:
                tokenize(subset, vqgan, ViewSettings(count), progress=progress)
            train(subset, run, preset, vqgan=vqgan, progress=progress)
            model, image_tokenizer = load_model(run)
            task = Inpainting(validation, Encoder(image_tokenizer, best_device()))
            losses[count] = Trainer(model, task, recipe).validate()
    return losses


def _validation(dataset: str | Location, images: int) -> Batches:
    """The same crops and masks of the dataset's validation split, whatever tokens it has."""
    recipe = Recipe(validation_images=images)
    return Batches(Mix({locate(dataset): 1}, None, recipe), recipe, text=None)
