"""Reads region descriptions as Visual Genome publishes them, and gives each the class that it is about."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec import Struct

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
        log.info("Matching the regions of %s to its objects, which takes minutes at full size", self.folder)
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
    named = defaultdict(list)
    for thing in objects:
        for name in map(class_name, thing.names):
            named[_words(name), name].append(Box.from_pixels(thing.x, thing.y, thing.w, thing.h, size))
    for region in regions:
        phrase, box = (
            _words(region.phrase),
            Box.from_pixels(region.x, region.y, region.width, region.height, size),
        )
        overlaps = [
            (box.iou(other), name)
            for (words, name), boxes in named.items()
            if words in phrase
            for other in boxes
        ]
        overlap, category = max(overlaps, default=(0, ""))
        if overlap >= MIN_OVERLAP and category:
            yield Region(category, box, " ".join(region.phrase.split()))


def _words(text: str) -> str:
    """With a space at each end, so that `in` matches whole words."""
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "
