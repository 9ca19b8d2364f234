"""Trains a small VQGAN on a dataset, for machines that cannot download or run the published one.

The losses are pixel error and the commitment of latents to their codes. With no perceptual or
adversarial loss, what it draws is smooth rather than sharp.
"""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from improv_train.data.annotated import open_annotated
from improv_train.data.bitmaps import decode_image
from improv_train.data.regions import Cases
from improv_train.data.samples import CorruptSample
from improv_train.data.shards import Shard, data_fingerprint, first_samples, list_shards
from improv_train.data.views import draw_views
from improv_train.device import best_device
from improv_train.errors import ImprovError
from improv_train.files import require_same, sole_writer
from improv_train.images import to_signal
from improv_train.optimizer import make_optimizer, schedule, take_step
from improv_train.progress import Progress, no_progress
from improv_train.settings import IMAGE_PX, PATCH_PX, FitSettings, ViewSettings
from improv_train.storage import Location, locate
from improv_train.vqgan.file import VQGAN_FILE, VQGAN_FORMAT
from improv_train.vqgan.model import Vqgan, VqganConfig
from improv_train.weights import read_header

log = logging.getLogger(__name__)

SMALL = VqganConfig(widths=(32, 48), blocks_per_level=1, norm_groups=1, attention=False, code_width=24)
# For M2oEGPT. Where a black patch's code hints at the white beside it, a small model learns to follow
# such hints in the mask so far, and not to look at the image.
PATCHWISE = replace(SMALL, patchwise=True)
MAX_IMAGES = 1000  # two views of each are held in memory: 300 MB
# A convolutional network can learn from windows, and many cheap steps teach it more than a few dear ones.
WINDOW_PX = 112
WINDOWS_PER_STEP = 6
LEARNING_RATE = 2e-3
WARMUP_SHARE = 0.05
COMMITMENT = 0.02
CODEBOOK_DECAY = 0.95
# A code that is chosen this much less often than the average one is moved to where it is needed.
IDLE_SHARE = 0.03
SCORED_VIEWS = 64


@dataclass(frozen=True)
class FitSummary:
    """Measured on views that the VQGAN was fitted to."""

    psnr_db: float
    codes_used: int


def fit_vqgan(
    dataset: str | Location,
    out: str | Path,
    settings: FitSettings | None = None,
    *,
    progress: Progress = no_progress,
) -> FitSummary:
    """Writes `out/vqgan.safetensors`. One that is there already is never replaced: tokens depend on it."""
    settings, out = settings or FitSettings(), Path(out)
    config, fingerprint, read_views = _open(locate(dataset))
    job = {**asdict(settings), "data": fingerprint}
    path = out / VQGAN_FILE
    with sole_writer(out):
        if path.exists():
            origin = read_header(path, VQGAN_FORMAT)["origin"]
            require_same(origin, job, path, "choose another --out")
            log.info("%s is already fitted", path)
            return FitSummary(**origin["summary"])
        torch.manual_seed(settings.seed)
        views = read_views(np.random.default_rng(settings.seed))
        log.info("Fitting a VQGAN to %d views, for %d steps", len(views), settings.steps)
        vqgan = Vqgan(replace(config, codes=settings.codes))
        _start_shallow(vqgan)
        _fit(vqgan.to(best_device()), views, settings.steps, progress)
        summary = _score(vqgan.eval(), views[torch.randperm(len(views))[:SCORED_VIEWS]])
        vqgan.save(path, {**job, "summary": asdict(summary)})
    return summary


def _open(dataset: Location) -> tuple[VqganConfig, str, Callable[[np.random.Generator], Tensor]]:
    """The VQGAN that suits a dataset, the fingerprint of its training split, and what reads its views."""
    if annotated := open_annotated(dataset):
        cases = Cases(annotated.train())
        return PATCHWISE, cases.fingerprint(), partial(_annotated_views, dataset, cases, annotated.has_masks)
    shards = list_shards(dataset)
    if not any(shard.split == "train" for shard in shards):
        log.info("%s has no training split, so the VQGAN is fitted to its validation split", dataset)
    shards = [shard for shard in shards if shard.split == "train"] or shards
    return SMALL, data_fingerprint(shards), partial(_shard_views, shards)


def _annotated_views(dataset: Location, cases: Cases, masks: bool, rng: np.random.Generator) -> Tensor:
    """[views, 3, 112, 112]: photographs and their masks, each whole in a window, as M2oEGPT encodes them."""
    views = []
    for index in rng.permutation(len(cases))[: MAX_IMAGES * (IMAGE_PX // WINDOW_PX) ** 2]:
        with suppress(CorruptSample):  # `train` counts and reports these
            views.append(cases[index].pixels(WINDOW_PX))
            if masks:
                views.append(cases[index].mask(WINDOW_PX))
    if not views:
        raise ImprovError(f"no image in {dataset} can be read")
    return torch.stack(views)


def _shard_views(shards: list[Shard], rng: np.random.Generator) -> Tensor:
    """[views, 3, 224, 224]: the whole and one crop of the first images."""
    views = []
    for sample in first_samples(shards, MAX_IMAGES):
        with suppress(CorruptSample):  # `tokenize` counts and reports these
            image = decode_image(sample.image)
            views += [view.render(image) for view in draw_views(image.size, ViewSettings(crops=1), rng)]
    if not views:
        raise ImprovError(f"no image in {shards[0].path.parent} can be read")
    return torch.stack(views)


@torch.no_grad()
def _start_shallow(vqgan: Vqgan) -> None:
    """Starts each code as a projection of its own patch, which is much quicker to train than random filters.

    Residual branches and the output start at zero, and other convolutions as orthogonal maps of the
    pixels that they replace: one, or 2x2 where they halve the resolution.
    """
    for name, conv in vqgan.net.named_modules():
        if isinstance(conv, nn.Conv2d):
            for parameter in conv.parameters():
                parameter.zero_()
            if not name.endswith(("conv2", "decoder.conv_out")):
                first = int(conv.padding[0])
                taps = slice(first, first + conv.stride[0])
                own = conv.weight[:, :, taps, taps]
                own.copy_(nn.init.orthogonal_(torch.empty(own.shape)))


def _fit(vqgan: Vqgan, views: Tensor, steps: int, progress: Progress) -> None:
    vqgan.codebook.requires_grad_(False)
    optimizer = make_optimizer(vqgan, weight_decay=0.0)
    usage = torch.zeros_like(vqgan.codebook[:, 0])
    for step in range(steps):
        signal = to_signal(_draw_windows(views).to(usage.device))
        latents = vqgan.to_latents(signal)
        codes = vqgan.nearest_codes(latents.detach())
        quantized = vqgan.codebook[codes]
        # The straight-through estimator: the decoder sees code vectors, the encoder gets their gradient.
        error = F.mse_loss(vqgan.from_latents(latents + (quantized - latents).detach()), signal)
        (error + COMMITMENT * F.mse_loss(latents, quantized)).backward()
        take_step(optimizer, LEARNING_RATE * schedule(step, steps, WARMUP_SHARE))
        _update_codebook(vqgan.codebook, usage, latents.detach().flatten(0, -2), codes.flatten())
        progress(step + 1, steps, f"pixel error {error.item():.4f}")


def _draw_windows(views: Tensor) -> Tensor:
    chosen = torch.randint(len(views), (WINDOWS_PER_STEP,)).tolist()
    # On the patch grid, so that what figures have in a fixed place, such as gutters, gets its own codes.
    corners = (
        PATCH_PX * torch.randint((views.shape[-1] - WINDOW_PX) // PATCH_PX + 1, (WINDOWS_PER_STEP, 2))
    ).tolist()
    return torch.stack(
        [views[i, :, y : y + WINDOW_PX, x : x + WINDOW_PX] for i, (y, x) in zip(chosen, corners, strict=True)]
    )


def _update_codebook(codebook: Tensor, usage: Tensor, latents: Tensor, codes: Tensor) -> None:
    """A step of online k-means, in place. `usage` is the running count of latents per code."""
    counts = torch.bincount(codes, minlength=len(codebook))
    sums = torch.zeros_like(codebook).index_add_(0, codes, latents)
    usage.mul_(CODEBOOK_DECAY).add_(counts)
    codebook += (sums - counts[:, None] * codebook) / usage[:, None].clamp(min=1e-6)

    # As in k-means++, a latent attracts an idle code in proportion to its squared distance from its own.
    idle = (usage < IDLE_SHARE * usage.mean()).nonzero()[: len(latents), 0]
    if len(idle):
        misfit = (latents - codebook[codes]).square().sum(-1)
        codebook[idle] = latents[torch.multinomial(misfit + 1e-12, len(idle))]
        usage[idle] = 4 * IDLE_SHARE * usage.mean()  # time to be chosen before it counts as idle again


def _score(vqgan: Vqgan, views: Tensor) -> FitSummary:
    codes = vqgan.encode(views)
    error = F.mse_loss(vqgan.decode(codes).cpu().float(), views.float()).item()
    return FitSummary(psnr_db=10 * math.log10(255**2 / max(error, 1e-6)), codes_used=len(codes.unique()))
