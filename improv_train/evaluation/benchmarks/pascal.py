"""Pascal VOC 2012: foreground segmentation on the Pascal-5i folds, and single-object detection."""

import re
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml import ElementTree
from PIL import Image

from improv_train.errors import UsageError, one_line, require
from improv_train.evaluation.benchmarks.benchmark import CASES, Benchmark, Item, Split, descend, require_files
from improv_train.images import UNREADABLE, open_image

CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle"),
    *("bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person"),
    *("pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
IN_WORDS = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv monitor"}
FOLDS = 4
MAX_BOX_SHARE = 0.2
FOLD_LINE = re.compile(r"(\w+)__(\d\d)")

VOC = "unpack VOCtrainval_11-May-2012.tar, from http://host.robots.ox.ac.uk/pascal/VOC/voc2012/"
MASKS = (
    "unpack the masks of VOC 2012 with SBD's additions there; the README of "
    "https://github.com/juhongm999/hsnet links to them as extended mask annotations"
)
LISTS = "copy the folder evaluate/splits of https://github.com/amirbar/visual_prompting into VOC2012"


def segmentation(folder: Path, cases: int | None) -> Benchmark:
    voc = descend(folder, "VOCdevkit", "VOC2012")
    require_files([voc / "JPEGImages"], VOC)
    require_files([voc / "SegmentationClassAug"], MASKS)
    lists = [voc / "splits" / "pascal" / "val" / f"fold{fold}.txt" for fold in range(FOLDS)]
    require_files(lists, LISTS)
    splits = []
    for fold, listing in enumerate(lists):
        lines = _read_fold(listing)
        require_files([_photograph(voc, name) for name, _ in lines], VOC)
        require_files([_mask(voc, name) for name, _ in lines], MASKS)
        items = [
            _item(name, CLASSES[index - 1], partial(_segmented, voc, name, index)) for name, index in lines
        ]
        splits.append(Split(f"fold {fold}", list(islice(cycle(items), cases or CASES)), items))
    return Benchmark(splits, ["miou"], "same-class")


def detection(folder: Path, cases: int | None) -> Benchmark:
    voc = descend(folder, "VOCdevkit", "VOC2012")
    queries, pool = (_single_objects(voc, split) for split in ("val", "train"))
    return Benchmark(
        [Split("val", queries[:cases], pool)], ["box-miou"], "same-class", Image.Resampling.BILINEAR
    )


def _read_fold(path: Path) -> list[tuple[str, int]]:
    """Images, each with the number of a class, counted from 1."""
    lines = []
    for line in _words(path):
        match = FOLD_LINE.fullmatch(line)
        if not match or not 1 <= int(match[2]) <= len(CLASSES):
            raise UsageError(f"{path} has the line {line!r}, where one like 2007_000452__09 belongs")
        lines.append((match[1], int(match[2])))
    require(lines, f"{path} is empty: {LISTS}")
    return lines


def _segmented(voc: Path, name: str, index: int) -> tuple[Image.Image, Image.Image]:
    """The class is white. All else is black, the void along borders too."""
    path = _mask(voc, name)
    try:
        with Image.open(path) as mask:  # its numbers, not its looks
            numbers = np.asarray(mask)
    except UNREADABLE as error:
        raise UsageError(f"cannot read the mask {path}: {one_line(error)}") from error
    require(numbers.ndim == 2, f"{path} holds colours, not the numbers of classes: {MASKS}")
    return open_image(_photograph(voc, name)), Image.fromarray(numbers == index).convert("RGB")


def _single_objects(voc: Path, split: str) -> list[Item]:
    listing = voc / "ImageSets" / "Main" / f"{split}.txt"
    require_files([listing], VOC)
    annotations = {name: voc / "Annotations" / f"{name}.xml" for name in _words(listing)}
    require_files([*annotations.values(), *(_photograph(voc, name) for name in annotations)], VOC)
    items = []
    for name, path in annotations.items():
        if found := _small_single_object(path):
            items.append(_item(name, found[0], partial(_boxed, _photograph(voc, name), found[1])))
    require(items, f"no image of {listing} has one object alone, on under {MAX_BOX_SHARE:.0%} of its area")
    return items


def _small_single_object(path: Path) -> tuple[str, tuple[int, int, int, int]] | None:
    try:
        root = ElementTree.parse(path).getroot()
        objects = root.findall("object")
        if len(objects) != 1:
            return None
        area = int(root.findtext("size/width")) * int(root.findtext("size/height"))
        left, top, right, bottom = (
            int(float(objects[0].findtext(f"bndbox/{edge}"))) for edge in ("xmin", "ymin", "xmax", "ymax")
        )
        label = objects[0].findtext("name").strip()
    except (ParseError, AttributeError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is not a VOC annotation: {one_line(error)}") from error
    left, top = left - 1, top - 1  # VOC counts pixels from 1, and includes both ends
    small = (right - left) * (bottom - top) < MAX_BOX_SHARE * area
    return (label, (left, top, right, bottom)) if small else None


def _boxed(photograph: Path, box: tuple[int, int, int, int]) -> tuple[Image.Image, Image.Image]:
    image = open_image(photograph)
    target = Image.new("RGB", image.size)
    target.paste("white", box)
    return image, target


def _item(name: str, label: str, load: partial[tuple[Image.Image, Image.Image]]) -> Item:
    return Item(name, label, IN_WORDS.get(label, label), load)


def _words(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig", errors="replace").split()


def _photograph(voc: Path, name: str) -> Path:
    return voc / "JPEGImages" / f"{name}.jpg"


def _mask(voc: Path, name: str) -> Path:
    return voc / "SegmentationClassAug" / f"{name}.png"
