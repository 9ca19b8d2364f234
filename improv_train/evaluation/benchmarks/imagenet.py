"""Colourisation of ImageNet's validation images."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timm.data.imagenet_info import ImageNetInfo
from torchvision.transforms.functional import center_crop

from improv_train.errors import require
from improv_train.evaluation.benchmarks.benchmark import CASES, SCORED_PX, Benchmark, Item, Split, descend
from improv_train.images import files_under, open_image

QUERY_SEED = 5  # the published protocol's, so that the queries are the same 1,000
IMAGENET = (
    "unpack ILSVRC2012_img_val.tar, from https://image-net.org/download.php, "
    "into a folder for each class, such as val/n01440764/, as torchvision.datasets.ImageNet does"
)


def colourisation(folder: Path, cases: int | None) -> Benchmark:
    val = descend(folder, "val")
    files = [path for path in files_under(val) if path.parent.parent == val and _is_jpeg(path)]
    require(len(files) > 1, f"{val} has no folders of JPEG images: {IMAGENET}")
    info = ImageNetInfo()
    words = {wnid: info.label_name_to_description(wnid).split(",")[0] for wnid in info.label_names()}
    items = [
        Item(path.stem, label := path.parent.name, words.get(label, label), partial(_grey_and_colour, path))
        for path in files
    ]
    # That protocol never draws the last image.
    order = np.random.RandomState(QUERY_SEED).permutation(len(items) - 1)[: cases or CASES]
    return Benchmark([Split("val", [items[index] for index in order], items)], ["mse", "lpips"], "random")


def _is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpeg", ".jpg")


def _grey_and_colour(path: Path) -> tuple[Image.Image, Image.Image]:
    """The middle of the image at its own scale, as published."""
    colour = center_crop(open_image(path), [SCORED_PX, SCORED_PX])
    return colour.convert("L").convert("RGB"), colour
