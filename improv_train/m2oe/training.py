"""`improv train --model m2oegpt`: joins datasets, a VQGAN, a tokenizer and a preset into a run folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import torch
from tokenizers import Tokenizer

from improv_train.checkpoint import Checkpoint, Losses
from improv_train.device import best_device
from improv_train.errors import require
from improv_train.files import Header, atomic, require_same
from improv_train.loop import run_training
from improv_train.m2oe.batches import Batches
from improv_train.m2oe.gpt2 import TOKENIZER_FILE, read_gpt2, read_tokenizer
from improv_train.m2oe.grammar import TEMPLATE, Grammar
from improv_train.m2oe.head_start import give_head_start
from improv_train.m2oe.model import M2oeConfig, M2oeGpt
from improv_train.m2oe.run import read_run, tokenizer_fingerprint
from improv_train.m2oe.settings import ARCHITECTURE, M2OE_PRESETS, M2oePreset
from improv_train.m2oe.sources import Source, open_sources
from improv_train.m2oe.task import NextToken
from improv_train.m2oe.vocabulary import learn_tokenizer
from improv_train.progress import Progress, no_progress
from improv_train.runs import RESUME_REMEDY, Datasets, dataset_weights, recipe_header, writing_run
from improv_train.settings import LEARNED_TEXT_ENCODER
from improv_train.storage import Location
from improv_train.trainer import Trainer
from improv_train.vqgan.choice import choose_vqgan
from improv_train.vqgan.encoder import Encoder
from improv_train.vqgan.model import Vqgan
from improv_train.world import join_world

log = logging.getLogger(__name__)

# The template has to be common, for a learned tokenizer to spell its words with a token each.
TEMPLATE_REPEATS, TEXTS_PER_TEMPLATE = 1000, 60


def train_m2oe(
    datasets: Datasets,
    out: str | Path,
    preset: M2oePreset = M2OE_PRESETS["paper"],
    *,
    vqgan: str | Location | None = None,
    init: str | Path | None = None,
    on_the_fly: bool = False,
    compiled: bool | None = None,
    progress: Progress = no_progress,
) -> list[Losses]:
    """Trains on one dataset or several, each of which brings its task. The same call resumes the run.

    `init` names a GPT-2, on the hub or in a folder, which then decides the model's size and its tokenizer;
    or a run to fine-tune, which decides the whole architecture.
    """
    weights, out = dataset_weights(datasets), Path(out)
    checkpoint, recipe = Checkpoint(out), preset.recipe

    with join_world().leader_first():  # it downloads and indexes for all
        resuming = checkpoint.path.exists()
        tuned = Path(init) if init and Checkpoint(Path(init)).path.exists() else None
        origin = out if resuming else tuned
        start = read_run(origin) if origin else None
        image_tokenizer = choose_vqgan(weights, vqgan, start.vqgan if start else None, on_the_fly, progress)
        fingerprint = image_tokenizer.fingerprint()
        image_px = start.model.config.image_px if start else preset.image_px
        sources = open_sources(weights, recipe, image_px, None if on_the_fly else fingerprint)
        tokenizer = start.tokenizer if start else _new_tokenizer(init or preset.text_encoder, sources)
        model = start.model if start else _new_model(preset, init, tokenizer, image_tokenizer)
        grammar = Grammar(model.config.vocabulary, tokenizer, model.config.image_tokens)
        batches = Batches(sources, list(weights.values()), recipe, grammar)
        config = _run_config(model.config, preset, init, fingerprint, batches)
        # What the run that it starts from has seen is not held out either.
        seen = start.skills.classes if start else frozenset()
        config["classes"] = sorted(seen.union(*(source.classes for source in sources)))
        trained_on = start.skills.coco_ids if start else frozenset()
        config["coco_ids"] = sorted(trained_on.union(*(source.coco_ids for source in sources)))
        if resuming:
            require_same(checkpoint.config(), config, out, RESUME_REMEDY)
    _describe(batches)

    with writing_run(out, resuming, image_tokenizer):
        if join_world().leads:
            _keep_tokenizer(tokenizer, out)
        task = NextToken(batches, Encoder(image_tokenizer, best_device()))
        trainer = Trainer(
            model, task, recipe, compiled, recipe.clip_norm, model.matrices() if recipe.muon else ()
        )
        return run_training(trainer, checkpoint, config, progress)


def _new_tokenizer(source: str | Path, sources: Sequence[Source]) -> Tokenizer:
    if source == LEARNED_TEXT_ENCODER:
        texts = [text for each in sources for text in each.train.texts()]
        return learn_tokenizer(
            chain(TEMPLATE * max(TEMPLATE_REPEATS, len(texts) // TEXTS_PER_TEMPLATE), texts)
        )
    return read_tokenizer(source)


def _new_model(preset: M2oePreset, gpt2: str | Path | None, tokenizer: Tokenizer, vqgan: Vqgan) -> M2oeGpt:
    torch.manual_seed(preset.recipe.seed)
    config = M2oeConfig.from_preset(preset, tokenizer.get_vocab_size(), vqgan.config.codes)
    if gpt2:
        return read_gpt2(gpt2, config)
    model = M2oeGpt(config)
    if preset.head_start:
        give_head_start(model, vqgan.codebook.detach())
    return model


def _run_config(
    model: M2oeConfig, preset: M2oePreset, init: str | Path | None, vqgan: str, batches: Batches
) -> Header:
    """All that decides the losses, and so must be the same for a run to resume."""
    asked = asdict(preset)
    del asked["recipe"]
    return {
        "architecture": ARCHITECTURE,
        "vqgan": vqgan,
        "tokenizer": tokenizer_fingerprint(batches.grammar.tokenizer),
        "init": Path(init).name if init else None,
        "preset": asked | {"text_encoder": Path(preset.text_encoder).name},
        "model": asdict(model),
        "recipe": recipe_header(preset.recipe),
        "data": [
            {"task": source.task, "cases": source.fingerprint, "share": share}
            for source, share in zip(batches.sources, batches.shares, strict=True)
        ],
    }


def _describe(batches: Batches) -> None:
    for source, share in zip(batches.sources, batches.shares, strict=True):
        passes = share * batches.recipe.steps * batches.recipe.batch_size / len(source.train)
        classes = f" of {len(source.classes):,} classes" if source.classes else ""
        log.info(
            f"{source.dataset}: task {source.task}, {len(source.train):,} cases{classes} to train on; "
            f"{share:.0%} of the steps; {passes:.1f} passes"
        )


def _keep_tokenizer(tokenizer: Tokenizer, run: Path) -> None:
    if (run / TOKENIZER_FILE).exists():
        require(
            tokenizer_fingerprint(read_tokenizer(run)) == tokenizer_fingerprint(tokenizer),
            f"{run / TOKENIZER_FILE} is another tokenizer: choose another --out",
        )
    else:
        with atomic(run / TOKENIZER_FILE) as partial:
            tokenizer.save(str(partial))
