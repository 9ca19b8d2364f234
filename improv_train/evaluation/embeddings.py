"""Vectors by which a query's nearest examples are found: CLIP's, or a user's."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol
from zipfile import BadZipFile

import numpy as np
import open_clip
import torch
from numpy.typing import NDArray

from improv_train.device import best_device, mixed_precision
from improv_train.errors import ImprovError, UsageError, one_line, require
from improv_train.evaluation.benchmarks.benchmark import Item
from improv_train.progress import Progress

log = logging.getLogger(__name__)

Vector = NDArray[np.float32]
IMAGES_PER_PASS = 32


class Embed(Protocol):
    def __call__(self, items: Sequence[Item], /) -> list[Vector]:
        """A vector for each item's input. Its target must not be looked at: a query's is the answer."""


def clip_embeddings(name: str, progress: Progress, items: Sequence[Item]) -> list[Vector]:
    """`name` is open_clip's ARCHITECTURE:TAG or ARCHITECTURE:FILE."""
    architecture, _, weights = name.partition(":")
    device = best_device()
    log.info("Embedding %d images with %s", len(items), name)
    try:
        clip, _, prepare = open_clip.create_model_and_transforms(
            architecture, weights, require_pretrained=True, device=device
        )
    except Exception as error:  # open_clip passes on whatever its downloads and unpickling raise
        raise ImprovError(f"could not load the CLIP model {name}: {one_line(error)}") from error
    clip.eval()
    vectors: list[Vector] = []
    for start in range(0, len(items), IMAGES_PER_PASS):
        images = torch.stack([prepare(item.load()[0]) for item in items[start : start + IMAGES_PER_PASS]])
        with torch.inference_mode(), mixed_precision(device):
            vectors += list(clip.encode_image(images.to(device)).float().cpu().numpy())
        progress(len(vectors), len(items), "embedding")
    return vectors


def stored_embeddings(path: Path, items: Sequence[Item]) -> list[Vector]:
    """From `numpy.savez(path, **{name: vector})`. A name may keep its file's extension."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            keys = {key.rpartition(".")[0]: key for key in stored} | {key: key for key in stored}
            missing = [item.name for item in items if item.name not in keys]
            require(not missing, f"{path} lacks {len(missing):,} images, such as {missing and missing[0]}")
            vectors = [np.asarray(stored[keys[item.name]], np.float32).ravel() for item in items]
    except (OSError, ValueError, BadZipFile) as error:
        raise UsageError(f"{path} is not an .npz file of vectors: {one_line(error)}") from error
    for item, vector in zip(items, vectors, strict=True):
        require(
            len(vector) == len(vectors[0]), f"in {path}, {item.name} and {items[0].name} differ in length"
        )
        require(0 < np.linalg.norm(vector) < np.inf, f"in {path}, {item.name} is zero or not finite")
    return vectors
