"""`improv train`: joins datasets, a VQGAN and a preset into a run folder."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

import torch

from improv_train.checkpoint import Checkpoint, Losses
from improv_train.data.annotated import open_annotated
from improv_train.data.mix import Mix
from improv_train.device import best_device
from improv_train.errors import require
from improv_train.files import Header, require_same
from improv_train.improv.batches import Batches
from improv_train.improv.head_start import give_head_start
from improv_train.improv.model import Improv, ImprovConfig
from improv_train.improv.published import load_model
from improv_train.improv.task import Inpainting
from improv_train.improv.text import text_config
from improv_train.loop import run_training
from improv_train.progress import Progress, no_progress
from improv_train.runs import RESUME_REMEDY, Datasets, dataset_weights, recipe_header, writing_run
from improv_train.settings import PRESETS, Preset
from improv_train.storage import Location
from improv_train.trainer import Trainer
from improv_train.vqgan.choice import choose_vqgan
from improv_train.vqgan.encoder import Encoder
from improv_train.vqgan.model import Vqgan
from improv_train.world import join_world

log = logging.getLogger(__name__)


def train(
    datasets: Datasets,
    out: str | Path,
    preset: Preset = PRESETS["paper"],
    *,
    vqgan: str | Location | None = None,
    init: str | Path | None = None,
    position_scale: float | None = None,
    on_the_fly: bool = False,
    compiled: bool | None = None,
    progress: Progress = no_progress,
) -> list[Losses]:
    """Trains on one dataset, or on several, with weights or without.

    The same call resumes the run in `out`. `init` names a model to fine-tune, which then decides the
    architecture and the text encoder. `on_the_fly` passes over stored tokens. `compiled` is by default
    true on a CUDA GPU.
    """
    weights, out = dataset_weights(datasets), Path(out)
    for dataset in weights:
        require(
            not open_annotated(dataset),
            f"IMProv cannot train on the annotations of {dataset}: add --model m2oegpt",
        )
    world, checkpoint, recipe = join_world(), Checkpoint(out), preset.recipe

    with world.leader_first():  # it downloads and indexes for all
        resuming = checkpoint.path.exists()
        origin = out if resuming else init
        start, own_vqgan = load_model(origin, progress=progress) if origin else (None, None)
        image_tokenizer = choose_vqgan(weights, vqgan, own_vqgan, on_the_fly, progress)
        fingerprint = image_tokenizer.fingerprint()
        mix = Mix(weights, None if on_the_fly else fingerprint, recipe)
        model_config = start.config if start and init else preset_config(preset, image_tokenizer.config.codes)
        if position_scale is not None:
            model_config = replace(model_config, position_scale=position_scale)
        config = _run_config(model_config, preset, init, fingerprint, mix)
        if resuming:
            require_same(checkpoint.config(), config, out, RESUME_REMEDY)
        model = start or _new_model(model_config, preset, image_tokenizer)
        model.place_patches(model_config.position_scale)
    text = model_config.text
    log.info(
        "VQGAN %s with %d codes; text encoder %s",
        fingerprint,
        model_config.codes,
        text.name if text else "none",
    )

    with writing_run(out, resuming, image_tokenizer):
        task = Inpainting(Batches(mix, recipe, text), Encoder(image_tokenizer, best_device()))
        return run_training(Trainer(model, task, recipe, compiled), checkpoint, config, progress)


def preset_config(preset: Preset, codes: int) -> ImprovConfig:
    return ImprovConfig(
        preset.encoder, preset.decoder, text_config(preset.text_encoder), codes, preset.position_scale
    )


def _new_model(config: ImprovConfig, preset: Preset, vqgan: Vqgan) -> Improv:
    torch.manual_seed(preset.recipe.seed)
    model = Improv(config)
    if model.text_encoder and model.text_encoder.config.pretrained:
        model.text_encoder.load_pretrained()
    if preset.head_start:
        give_head_start(model, vqgan.codebook.detach())
    return model


def _run_config(model: ImprovConfig, preset: Preset, init: str | Path | None, vqgan: str, mix: Mix) -> Header:
    """All that decides the losses, and so must be the same for a run to resume."""
    return {
        "architecture": "improv",
        "vqgan": vqgan,
        "init": Path(init).name if init else None,
        "model": asdict(model),
        "head_start": preset.head_start and not init,
        "recipe": recipe_header(preset.recipe),
        "data": [
            {"shards": source.fingerprint, "per_batch": per_batch, "stored_tokens": source.stored}
            for source, per_batch in zip(mix.sources, mix.per_batch, strict=True)
        ],
    }
