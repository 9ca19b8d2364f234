"""Colourisation of ImageNet's validation images."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timm.data.imagenet_info import ImageNetInfo
from torchvision.transforms.functional import center_crop

from improv_train.errors import require
from improv_train.evaluation.benchmarks.benchmark import CASES, SCORED_PX, Benchmark, Item, Split, descend
from improv_train.folders import files_under
from improv_train.images import open_image

IMAGES = 50_000
QUERY_SEED = 5  # the published protocol's, so that the queries are the same 1,000
IMAGENET = (
    "unpack ILSVRC2012_img_val.tar, from https://image-net.org/download.php, "
    "into a folder for each class, such as val/n01440764/, as torchvision.datasets.ImageNet does"
)


def colourisation(folder: Path, cases: int | None) -> Benchmark:
    val = descend(folder, "val")
    info = ImageNetInfo()
    words = {wnid: info.label_name_to_description(wnid).split(",")[0] for wnid in info.label_names()}
    items = [
        Item(path.stem, wnid, words[wnid], partial(_grey_and_colour, path))
        for path in files_under(val)
        if (wnid := path.parent.name) in words and path.parent.parent == val and _is_jpeg(path)
    ]
    require(len(items) > 1, f"{val} has no folders of JPEG images that are named by class: {IMAGENET}")
    # That protocol never draws the last image.
    order = np.random.RandomState(QUERY_SEED).permutation(len(items) - 1)[: cases or CASES]
    partial_set = f"With {len(items):,} images in place of {IMAGES:,}, these are not the published queries."
    return Benchmark(
        [Split("val", [items[index] for index in order], items)],
        ["mse", "lpips"],
        "random",
        notes=[partial_set] if len(items) != IMAGES else [],
    )


def _is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpeg", ".jpg")


def _grey_and_colour(path: Path) -> tuple[Image.Image, Image.Image]:
    """The middle of the image at its own scale, as published."""
    colour = center_crop(open_image(path), [SCORED_PX, SCORED_PX])
    return colour.convert("L").convert("RGB"), colour
