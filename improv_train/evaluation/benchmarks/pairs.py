"""A user's own task: `input/NAME` and `output/NAME`, with a sub-folder for each class if it has classes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from improv_train.errors import require
from improv_train.evaluation.benchmarks.benchmark import CASES, Benchmark, Item, Split, descend, open_pair
from improv_train.evaluation.scores import MASK_METRICS
from improv_train.folders import files_under
from improv_train.images import open_image, open_mask

LAYOUT = "a folder of pairs holds input/NAME.jpg and output/NAME.png, in any image formats"
NOT_IMAGES = (".txt", ".json", ".csv", ".xml", ".md", ".npz")


def pairs(folder: Path, cases: int | None, metrics: Sequence[str] = ()) -> Benchmark:
    roots = [_side(descend(folder), side) for side in ("input", "output")]
    inputs, outputs = map(_by_name, roots)
    for own, other, side in (inputs, outputs, "output"), (outputs, inputs, "input"):
        alone = [path for name, path in own.items() if name not in other]
        require(not alone, f"{alone and alone[0]} has no {side} of its name ({len(alone):,} in all)")
    load = _with_mask if MASK_METRICS & set(metrics) else open_pair
    items = []
    for key, path in inputs.items():
        name = _name(path, roots[0])
        label = name.rpartition("/")[0]
        items.append(Item(name, label, label, partial(load, path, outputs[key])))
    # Where not all are taken, they must not be the first class alone.
    chosen = np.random.default_rng(0).permutation(len(items))[: cases or CASES]
    choice = "same-class" if all(item.label for item in items) else "random"
    return Benchmark([Split("all", [items[index] for index in sorted(chosen)], items)], ["mse"], choice)


def _side(folder: Path, side: str) -> Path:
    found = [path for path in folder.iterdir() if path.name.lower() in (side, f"{side}s") and path.is_dir()]
    require(len(found) == 1, f"{folder} must have one folder named {side}: {LAYOUT}")
    return found[0]


def _by_name(root: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in files_under(root):
        if path.suffix.lower() not in NOT_IMAGES:
            first = files.setdefault(_name(path, root).casefold(), path)
            require(first == path, f"{first} and {path} have one name: keep one of them")
    require(files, f"{root} holds no images: {LAYOUT}")
    return files


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).with_suffix("").as_posix()


def _with_mask(given: Path, target: Path) -> tuple[Image.Image, Image.Image]:
    return open_image(given), open_mask(target).convert("RGB")
