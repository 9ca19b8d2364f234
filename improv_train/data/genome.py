"""Reads region descriptions as Visual Genome publishes them, and gives each the class that it is about."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from pycocotools import mask as coco_masks

from improv_train.data.coco import Side
from improv_train.data.regions import Box, Case, Photo, Region, class_name, group_cases, read_json
from improv_train.errors import UsageError

log = logging.getLogger(__name__)

REGIONS_FILE, OBJECTS_FILE, IMAGES_FILE = "region_descriptions.json", "objects.json", "image_data.json"
VALIDATION_EVERY = 20  # it has no split, so the images whose id this divides are held out
MIN_DESCRIPTIONS = 100  # the paper keeps the classes that have more
MIN_OVERLAP = 0.3  # of a region and the object that it is taken to describe


class _Image(Struct, gc=False):
    image_id: int
    width: Side
    height: Side
    url: str
    coco_id: int | None = None


class _Region(Struct, gc=False):
    phrase: str
    x: float
    y: float
    width: float
    height: float


class _Regions(Struct, gc=False):
    id: int
    regions: list[_Region]


class _Object(Struct, gc=False):
    names: list[str]
    x: float
    y: float
    w: float
    h: float


class _Objects(Struct, gc=False):
    image_id: int
    objects: list[_Object]


@dataclass(frozen=True)
class VisualGenome:
    folder: Path
    has_masks = False

    def train(self) -> list[Case]:
        return self._splits[0]

    def validation(self) -> list[Case]:
        return self._splits[1]

    @cached_property
    def _splits(self) -> tuple[list[Case], list[Case]]:
        log.info("Matching the regions of %s to its objects, which takes a minute at full size", self.folder)
        described = list(self._described())
        counts = Counter(region.category for _, _, region in described)
        if not (common := {name for name, count in counts.items() if count > MIN_DESCRIPTIONS}):
            raise UsageError(f"{self.folder} has no class with over {MIN_DESCRIPTIONS} descriptions")
        train, validation = (
            group_cases(
                (p, region) for held, p, region in described if held == split and region.category in common
            )
            for split in (False, True)
        )
        return train, validation

    def _described(self) -> Iterator[tuple[bool, Photo, Region]]:
        """Whether each region is held out, its photograph, and itself."""
        what = "the file of that name in Visual Genome 1.2 or 1.4"
        photos = {
            image.image_id: Photo(
                self.folder.joinpath(*image.url.split("/")[-2:]), (image.width, image.height), image.coco_id
            )
            for image in read_json(self.folder / IMAGES_FILE, list[_Image], what)
        }
        objects = {e.image_id: e.objects for e in read_json(self.folder / OBJECTS_FILE, list[_Objects], what)}
        for entry in read_json(self.folder / REGIONS_FILE, list[_Regions], what):
            if entry.id not in photos:
                raise UsageError(f"{self.folder / IMAGES_FILE} lacks the image {entry.id}, which has regions")
            photo = photos[entry.id]
            for region in _classified(entry.regions, objects.get(entry.id, []), photo.size):
                yield entry.id % VALIDATION_EVERY == 0, photo, region


def _classified(regions: list[_Region], objects: list[_Object], size: tuple[int, int]) -> Iterator[Region]:
    """Of the objects that a phrase names, the one that overlaps its region most gives the class."""
    things = [(thing.x, thing.y, thing.w, thing.h) for thing in objects]
    boxes = [(region.x, region.y, region.width, region.height) for region in regions]
    if not things or not boxes:
        return
    overlaps = coco_masks.iou(_cut(boxes, size), _cut(things, size), [0] * len(things))
    # Few pairs overlap, so only their words are compared.
    close = np.nonzero(overlaps >= MIN_OVERLAP)
    pairs = zip(*(part.tolist() for part in (*close, overlaps[close])), strict=True)
    for number, own in groupby(pairs, itemgetter(0)):
        region = regions[number]
        phrase = _words(region.phrase)
        named = [
            (overlap, category)
            for _, thing, overlap in own
            for words, category in map(_spellings, objects[thing].names)
            if category and words in phrase
        ]
        if named:
            box = Box.from_pixels(region.x, region.y, region.width, region.height, size)
            yield Region(max(named)[1], box, " ".join(region.phrase.split()))


def _cut(boxes: Sequence[tuple[float, ...]], size: tuple[int, int]) -> NDArray[np.float64]:
    """Left, top, width and height, cut to the image."""
    corners, sides = np.hsplit(np.array(boxes), 2)
    start, end = (np.clip(edges, 0, size) for edges in (corners, corners + np.maximum(sides, 0)))
    return np.hstack([start, end - start])


@cache
def _spellings(name: str) -> tuple[str, str]:
    """As a phrase would have it, and as a class."""
    return _words(category := class_name(name)), category


def _words(text: str) -> str:
    """With a space at each end, so that `in` matches whole words."""
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "
