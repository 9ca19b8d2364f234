"""Opens a dataset of any kind for training: stored tokens, bare shards or pairs."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from improv_train.data.order import Spans
from improv_train.data.pairs import PAIRS_LISTING, PairImages
from improv_train.data.raw import RawImages
from improv_train.data.samples import Draw, Images
from improv_train.data.shards import LISTING, data_fingerprint, list_shards
from improv_train.data.tokens import TokenStore, stored_vqgans
from improv_train.errors import ImprovError
from improv_train.storage import Location

log = logging.getLogger(__name__)

HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 2048


@dataclass(frozen=True)
class Source:
    """Its images are numbered from 0, with the training split first."""

    dataset: Location
    kind: str  # figures, web images or pairs
    images: Images
    files: Spans
    train: range
    validation: range
    fingerprint: str
    stored: bool  # whether its codes come from stored tokens

    def draw(self, index: int, crop: int | None, rng: np.random.Generator) -> Draw:
        return self.images.draw(*self.files.find(index), crop, rng)


def holds_pairs(dataset: Location) -> bool:
    return (dataset / PAIRS_LISTING).is_file()


def held_out_images(count: int) -> int:
    """Of a dataset without splits. No preset changes it, so evaluation knows what no run trained on."""
    return min(math.ceil(HELD_OUT_SHARE * count), MAX_HELD_OUT)


def open_source(dataset: Location, vqgan: str | None) -> Source:
    """Reads the tokens of the VQGAN with the fingerprint `vqgan`, where there are any."""
    images: Images
    stored = vqgan in stored_vqgans(dataset)
    if holds_pairs(dataset):
        images = pairs = PairImages(dataset)
        kind, fingerprint, train_files = "pairs", pairs.fingerprint, len(pairs.sizes)
    else:
        listed = list_shards(dataset)
        kind = "figures" if (dataset / LISTING).exists() else "web images"
        shards = sorted(listed, key=lambda shard: shard.split != "train")
        images = TokenStore(dataset, vqgan).rows(shards) if vqgan and stored else RawImages(dataset, shards)
        fingerprint, train_files = data_fingerprint(listed), sum(shard.split == "train" for shard in shards)

    files = Spans(images.sizes)
    count, boundary = len(files), files.starts[train_files]
    if boundary in (0, count):
        if count < 2:
            raise ImprovError(f"{dataset} needs an image to train on and one to validate on")
        held_out = held_out_images(count)
        empty = "validation" if boundary else "training"
        log.info("%s has no %s split: validating on its last %d images", dataset, empty, held_out)
        boundary = count - held_out
    return Source(dataset, kind, images, files, range(boundary), range(boundary, count), fingerprint, stored)
