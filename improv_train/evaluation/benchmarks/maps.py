"""Image-to-X and X-to-image, on InstructPix2Pix's images with the maps that Prompt Diffusion adds."""

import json
from functools import partial
from pathlib import Path

from improv_train.data.sources import held_out_images
from improv_train.errors import UsageError, require
from improv_train.evaluation.benchmarks.benchmark import (
    CASES,
    Benchmark,
    Item,
    Split,
    descend,
    open_pair,
    require_files,
)

IMAGES = (
    "download the clip-filtered-dataset of https://github.com/timothybrooks/instruct-pix2pix, "
    "with its scripts/download_data.sh"
)
MAPS = "render the maps with annotate_data.py of https://github.com/Zhendong-Wang/Prompt-Diffusion"


def maps(suffix: str, to_image: bool, folder: Path, cases: int | None) -> Benchmark:
    """One image from each of the last folders, which `improv train` holds out."""
    root = descend(folder, "clip-filtered-dataset")
    require_files([listing := root / "seeds.json"], IMAGES)
    try:
        firsts = [(str(name), ids[0]) for name, ids in json.loads(listing.read_bytes()) if ids]
    except (ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{listing} is not a list of [folder, ids]: {error}") from error
    require(firsts, f"{listing} lists no images: {IMAGES}")
    names = [f"{name}/{first}_0" for name, first in firsts[::-1][: max(CASES, cases or 0)]]
    images, rendered = ([root / f"{name}{end}.jpg" for name in names] for end in ("", f"_{suffix}"))
    require_files([*images, *(image.with_name("prompt.json") for image in images)], IMAGES)
    require_files(rendered, MAPS)
    items = [
        Item(name, "", _caption(image), partial(open_pair, *((map_, image) if to_image else (image, map_))))
        for name, image, map_ in zip(names, images, rendered, strict=True)
    ]
    queries = items[: min(cases or CASES, held_out_images(len(firsts)))]
    return Benchmark([Split("held out", queries, items)], ["lpips"], "random")


def _caption(image: Path) -> str:
    path = image.with_name("prompt.json")
    try:
        return str(json.loads(path.read_bytes())["input"])
    except (ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{path} gives no `input` caption: {error!r}") from error
