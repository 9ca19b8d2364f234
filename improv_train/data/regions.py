"""What annotated datasets give: a case is one class in one photograph, with its masks or its captions."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec
import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_masks
from torch import Tensor

from improv_train.data.bitmaps import decode_image
from improv_train.data.samples import CorruptSample
from improv_train.data.views import View
from improv_train.errors import UsageError, one_line

# An object takes from this share of a crop's side to all of it, where the photograph is large enough.
MIN_OBJECT_SHARE = 0.25
MIN_CROP_SHARE = 0.1  # of the photograph's side

Content = TypeVar("Content")


class Box(NamedTuple):
    """Shares of an image's width and height, from its top left."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_pixels(cls, x: float, y: float, width: float, height: float, size: tuple[int, int]) -> Self:
        """Cut to the image, which some published boxes overshoot."""
        edges = x / size[0], y / size[1], (x + max(width, 0)) / size[0], (y + max(height, 0)) / size[1]
        return cls(*(min(max(edge, 0.0), 1.0) for edge in edges))

    def in_pixels(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        width, height = size
        return (
            round(self.left * width),
            round(self.top * height),
            round(self.right * width),
            round(self.bottom * height),
        )

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def iou(self, other: "Box") -> float:
        shared = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:])).area
        return shared and shared / (self.area + other.area - shared)


WHOLE = Box(0, 0, 1, 1)


class Region(NamedTuple):
    """An object, or with neither category nor box a whole image."""

    category: str
    box: Box | None
    caption: str = ""
    shape: bytes = b""  # COCO's `segmentation`, left as JSON, which takes a fraction of the memory


class Photo(NamedTuple):
    path: Path
    size: tuple[int, int]  # as annotated
    coco_id: int | None


class Case(NamedTuple):
    photo: Photo
    category: str
    regions: list[Region]

    def pixels(self, side_px: int, crop: Box | None = None) -> Tensor:
        try:
            image = decode_image(self.photo.path.read_bytes())
        except (FileNotFoundError, CorruptSample) as error:
            raise CorruptSample(f"{self.photo.path}: {one_line(error)}") from error
        return View(*(crop or WHOLE).in_pixels(image.size)).render(image, side_px)

    def mask(self, side_px: int, crop: Box | None = None) -> Tensor:
        """Pixels: white on every object of the class, and black elsewhere."""
        encoded = [run for region in self.regions for run in _run_lengths(region.shape, self.photo)]
        if not encoded:
            raise CorruptSample(f"the {self.category} in {self.photo.path} has no outline")
        whole = Image.fromarray(coco_masks.decode(coco_masks.merge(encoded)) * 255)
        return mask_pixels(whole, side_px, crop)

    def draw_crop(self, rng: np.random.Generator) -> Box:
        """Round one of the objects, in the photograph's proportions."""
        box = self.regions[rng.integers(len(self.regions))].box
        assert box
        extent = max(box.right - box.left, box.bottom - box.top)
        side = min(1.0, max(MIN_CROP_SHARE, extent / rng.uniform(MIN_OBJECT_SHARE, 1)))
        left, top = (
            float(np.interp(rng.random(), (0, 1), (max(0, end - side), min(start, 1 - side))))
            for start, end in ((box.left, box.right), (box.top, box.bottom))
        )
        return Box(left, top, left + side, top + side)


class Cases:
    """Those of the classes that are in at least two photographs, since one has to be the other's example."""

    def __init__(self, cases: Iterable[Case]) -> None:
        by_class = defaultdict(list)
        for case in cases:
            by_class[case.category].append(case)
        self.by_class = {name: own for name, own in sorted(by_class.items()) if len(own) > 1}
        self._all = [case for own in self.by_class.values() for case in own]

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: int) -> Case:
        return self._all[index]

    def __iter__(self) -> Iterator[Case]:
        return iter(self._all)

    def examples(self, category: str, query: Case, count: int, rng: np.random.Generator) -> list[Case]:
        """Of other photographs than the query's. One repeats only where the class has too few."""
        pool = self.by_class[category]
        drawn = [pool[index] for index in rng.choice(len(pool), min(count + 1, len(pool)), replace=False)]
        others = [case for case in drawn if case.photo != query.photo]
        return [others[nth % len(others)] for nth in range(count)]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for case in self:
            digest.update(msgspec.msgpack.encode((case.photo.path.name, case.regions)))
        return digest.hexdigest()[:16]


def mask_pixels(mask: Image.Image, side_px: int, crop: Box | None = None) -> Tensor:
    """A grey image to pixels that are black or white."""
    small = mask.resize((side_px, side_px), Image.Resampling.BILINEAR, (crop or WHOLE).in_pixels(mask.size))
    return torch.from_numpy((np.asarray(small) >= 128) * np.uint8(255)).expand(3, -1, -1)


def group_cases(regions: Iterable[tuple[Photo, Region]]) -> list[Case]:
    grouped = defaultdict(list)
    for photo, region in regions:
        grouped[photo, region.category].append(region)
    return [Case(photo, category, own) for (photo, category), own in grouped.items()]


def class_name(text: str) -> str:
    """One spelling for all datasets: LVIS's `Teddy_bear` is COCO's `teddy bear`."""
    return " ".join(text.lower().replace("_", " ").split())


def read_json(path: Path, form: type[Content], what: str) -> Content:
    try:
        return msgspec.json.decode(path.read_bytes(), type=form)
    except FileNotFoundError:
        raise UsageError(f"{path} is missing") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is not {what}: {one_line(error)}") from error


class _RunLengths(msgspec.Struct):
    size: tuple[int, int]  # height, width
    counts: str | list[int]


_SHAPE = msgspec.json.Decoder(list[list[float]] | _RunLengths)


def _run_lengths(shape: bytes, photo: Photo) -> list[object]:
    """Any of COCO's three kinds of outline, in the form that pycocotools merges."""
    width, height = photo.size
    try:
        outline = _SHAPE.decode(shape)
    except msgspec.DecodeError as error:
        raise CorruptSample(f"an outline in {photo.path.name} is malformed: {error}") from error
    if isinstance(outline, list):
        polygons = [points for points in outline if len(points) >= 6]  # it takes four numbers for a box
        return list(coco_masks.frPyObjects(polygons, height, width)) if polygons else []
    if outline.size != (height, width):
        raise CorruptSample(f"a mask in {photo.path.name} is not of the image's size")
    runs = {"size": [height, width], "counts": outline.counts}
    return [runs if isinstance(outline.counts, str) else coco_masks.frPyObjects(runs, height, width)]
