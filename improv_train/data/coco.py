"""Reads instance annotations as COCO and LVIS publish them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Raw, Struct

from improv_train.data.regions import Box, Case, Photo, Region, class_name, group_cases, read_json
from improv_train.errors import UsageError

COCO_PATTERNS = ("instances_train*.json", "instances_val*.json", "lvis_v*_train.json", "lvis_v*_val.json")
# Classes of COCO that LVIS spells otherwise, by the synsets that LVIS's authors give them. Unmatched, they
# would pass for classes that no run has seen.
COCO_NAMES = {
    "ball": "sports ball",
    "bus (vehicle)": "bus",
    "car (automobile)": "car",
    "cellular telephone": "cell phone",
    "computer keyboard": "keyboard",
    "doughnut": "donut",
    "fireplug": "fire hydrant",
    "flowerpot": "potted plant",
    "hair dryer": "hair drier",
    "laptop computer": "laptop",
    "microwave oven": "microwave",
    "mouse (computer equipment)": "mouse",
    "necktie": "tie",
    "orange (fruit)": "orange",
    "remote control": "remote",
    "ski": "skis",
    "sofa": "couch",
    "television set": "tv",
    "train (railroad vehicle)": "train",
    "wineglass": "wine glass",
}
Side = Annotated[int, Meta(gt=0)]


class _Image(Struct, gc=False):
    id: int
    width: Side
    height: Side
    file_name: str = ""  # LVIS has none, or that of COCO 2014
    coco_url: str = ""
    not_exhaustive_category_ids: tuple[int, ...] = ()


class _Annotation(Struct, gc=False):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    segmentation: Raw


class _Category(Struct):
    id: int
    name: str


class _File(Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


@dataclass(frozen=True)
class Coco:
    """`file` is the annotations of either split. The other lies beside it."""

    file: Path
    has_masks = True

    def split_file(self, split: str) -> Path:
        return self.file.with_name(re.sub("_(train|val)", f"_{split}", self.file.name, count=1))

    def train(self) -> list[Case]:
        return _read(self.split_file("train"))

    def validation(self) -> list[Case]:
        return _read(self.split_file("val"))


def _read(path: Path) -> list[Case]:
    content = read_json(path, _File, "a file of COCO's or LVIS's instances")
    root = path.parent.parent if path.parent.name == "annotations" else path.parent
    root = root / "images" if (root / "images").is_dir() else root
    split_folder = path.stem.removeprefix("instances_")
    names = {category.id: class_name(category.name) for category in content.categories}
    if lvis := path.name.startswith("lvis"):
        names = {number: COCO_NAMES.get(name, name) for number, name in names.items()}
    photos, incomplete = {}, set()
    for image in content.images:
        by_url = lvis or not image.file_name
        place = image.coco_url.split("/")[-2:] if by_url else (split_folder, image.file_name)
        # Other datasets in this format number their images from 1 too, but have no such URL.
        coco_id = image.id if image.coco_url else None
        photos[image.id] = Photo(root.joinpath(*place), (image.width, image.height), coco_id)
        # LVIS says where it has not outlined every object of a class. Such a mask would be wrong.
        incomplete |= {(image.id, category) for category in image.not_exhaustive_category_ids}

    def region(entry: _Annotation) -> tuple[Photo, Region]:
        photo = photos[entry.image_id]
        box = Box.from_pixels(*entry.bbox, photo.size)
        return photo, Region(names[entry.category_id], box, shape=bytes(entry.segmentation))

    try:
        return group_cases(
            region(a) for a in content.annotations if (a.image_id, a.category_id) not in incomplete
        )
    except KeyError as error:
        raise UsageError(
            f"{path} has an annotation of an image or category that it lacks: id {error}"
        ) from None
