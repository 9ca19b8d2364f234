"""Times both sides in one run, on the same shard. Weights are random, which does not change their speed."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch

from improv_train.data.mix import Mix
from improv_train.data.shards import Sample, first_samples, list_shards, write_samples
from improv_train.data.tokenize import tokenize, write_tokens
from improv_train.data.tokens import TokenStore
from improv_train.device import best_device, default_micro_batch, device_name, peak_flops
from improv_train.errors import require
from improv_train.improv.batches import Batches
from improv_train.improv.model import Improv
from improv_train.improv.task import Inpainting
from improv_train.progress import Progress, no_progress
from improv_train.settings import PRESETS, Preset, ViewSettings
from improv_train.speed.evaluation import time_evaluation
from improv_train.speed.figures import generate_figures
from improv_train.speed.reference import reference_batches, reference_steps
from improv_train.speed.report import Report
from improv_train.speed.timing import fastest_round, time_items
from improv_train.storage import Location, locate
from improv_train.trainer import Trainer
from improv_train.training import preset_config
from improv_train.vqgan.encoder import VIEWS_PER_PASS, Encoder
from improv_train.vqgan.file import VQGAN_FILE
from improv_train.vqgan.fit import SMALL
from improv_train.vqgan.model import Vqgan, VqganConfig
from improv_train.world import join_world


@dataclass(frozen=True)
class Workload:
    figures: int
    batch_size: int
    warmup_steps: int
    timed_steps: int
    loader_samples: int = 256
    queries: int = 16
    rounds: int = 1  # of the timed steps; the fastest counts
    vqgan: VqganConfig = VqganConfig()  # noqa: RUF009 (it is frozen)


# Many more images than the loader can have ready, so that a slow loader shows.
ON_GPU = Workload(figures=2048, batch_size=2048, warmup_steps=4, timed_steps=16, queries=512)
ON_CPU = Workload(figures=32, batch_size=8, warmup_steps=1, timed_steps=1, rounds=4)
LOADER_BATCH_SIZE = 32


class _Rates(NamedTuple):
    ours: float
    reference: float

    def with_ratio(self) -> tuple[float, float, float]:
        return self.ours, self.reference, self.ours / self.reference


def bench(
    dataset: str | Location | None = None,
    preset: Preset = PRESETS["paper"],
    workload: Workload | None = None,
    *,
    progress: Progress = no_progress,
) -> Report:
    """On the first figures of `dataset`, or on generated ones."""
    require(join_world().size == 1, "the bench times one process: start it without torchrun")
    device = best_device()
    work = workload or (ON_GPU if device.type == "cuda" else ON_CPU)
    recipe = replace(preset.recipe, batch_size=work.batch_size, hole_share=0.0)
    config = preset_config(preset, work.vqgan.codes)
    vqgan = Vqgan(work.vqgan).eval().to(device)

    with TemporaryDirectory() as scratch:
        progress(0, 6, "writing figures and tokens")
        shard = Path(scratch, "0.tar")
        samples = _first_figures(locate(dataset), work.figures) if dataset else generate_figures(work.figures)
        write_samples(shard, samples)
        mix = Mix({shard.parent: 1}, _store_cheap_tokens(shard.parent, work.vqgan.codes), recipe)
        batches = Batches(mix, recipe, config.text)

        progress(1, 6, "the loaders")
        loaders = _time_loaders(batches, shard, work)
        progress(2, 6, "tokenizing")
        tokenizing = time_tokenizing(vqgan, batches, shard.parent) if device.type == "cuda" else None

        progress(3, 6, "evaluation")
        model = Improv(config).to(device)
        evaluation = _Rates(*time_evaluation(model, vqgan, samples[: work.queries]))
        model.train()

        progress(4, 6, "the reference recipe")
        micro_batch_size = min(work.batch_size, recipe.micro_batch_size or default_micro_batch(device))
        _, reference_s = fastest_round(
            reference_steps(model, vqgan, samples, recipe, micro_batch_size),
            work.warmup_steps,
            work.timed_steps,
            work.rounds,
        )
        progress(5, 6, "our trainer")  # last, because it compiles the model in place
        with closing(Trainer(model, Inpainting(batches, Encoder(vqgan, device)), recipe).steps(0)) as steps:
            timed, ours_s = fastest_round(steps, work.warmup_steps, work.timed_steps, work.rounds)

    images = work.timed_steps * work.batch_size
    return Report(
        device_name(device),
        torch.get_num_threads(),
        sum(weights.numel() for weights in model.parameters() if weights.requires_grad),
        work.batch_size,
        *_Rates(images / ours_s, images / reference_s).with_ratio(),
        sum(step.flops for step in timed) / ours_s / peak_flops(device),
        sum(step.waited_s for step in timed) / ours_s,
        *loaders.with_ratio(),
        *evaluation.with_ratio(),
        *(tokenizing.with_ratio() if tokenizing else (None, None, None)),
    )


def _first_figures(dataset: Location, limit: int) -> Sequence[Sample]:
    return list(first_samples(list_shards(dataset), limit))


def _store_cheap_tokens(dataset: Path, codes: int) -> str:
    """Which VQGAN made the codes does not change how fast they are read. Returns its fingerprint."""
    folder = dataset / "small"
    vqgan = Vqgan(replace(SMALL, codes=codes))
    vqgan.save(folder / VQGAN_FILE, {})
    tokenize(dataset, folder)
    return vqgan.fingerprint()


def _time_loaders(batches: Batches, shard: Path, work: Workload) -> _Rates:
    """Each does all that a worker does, up to stacked pixels and text tokens, on one thread."""
    size, threads = min(work.batch_size, LOADER_BATCH_SIZE), torch.get_num_threads()
    ours = (batches.training(step, range(size)) for step in count())
    loaders = ours, reference_batches(shard, batches.text, size)
    timed = work.loader_samples // size
    torch.set_num_threads(1)
    try:
        return _Rates(
            *(timed * size / time_items(loader, 1, timed, time.process_time)[1] for loader in loaders)
        )
    finally:
        torch.set_num_threads(threads)


def time_tokenizing(vqgan: Vqgan, batches: Batches, dataset: Path, plain_passes: int = 32) -> _Rates:
    """Ours from the shard to the token file; the reference from pixels that are already on the device."""
    encoder, settings = Encoder(vqgan, vqgan.codebook.device), ViewSettings()
    pixels = batches.training(0, range(VIEWS_PER_PASS)).pixels.contiguous().to(encoder.device)
    _, plain_s = time_items((vqgan.encode(pixels) for _ in count()), 1, plain_passes)
    encoder(pixels)  # compiles it
    store, shards = TokenStore(dataset, vqgan.fingerprint()), list_shards(dataset)
    _, ours_s = time_items((write_tokens(store, shards, settings, encoder) for _ in count()), 0, 1)
    views = sum(store.rows(shards).sizes) * (1 + settings.crops)
    return _Rates(views / ours_s, plain_passes * len(pixels) / plain_s)
