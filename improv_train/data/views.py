"""A view is one crop and flip of an image, at the model's size. Codes are right for one view only."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from improv_train.data.bitmaps import Bitmap
from improv_train.settings import IMAGE_PX, ViewSettings

WHOLE_VIEW = 0  # the crops follow it
# MAE's random resized crop.
MAX_ASPECT = 4 / 3
CROP_ATTEMPTS = 10


class View(NamedTuple):
    """A box in pixels from the top left."""

    left: int
    top: int
    right: int
    bottom: int
    flipped: int = 0  # 1 mirrors left and right

    def render(self, image: Bitmap, side_px: int = IMAGE_PX) -> Tensor:
        rgb = image.resize((side_px, side_px), (self.left, self.top, self.right, self.bottom))
        pixels = np.frombuffer(rgb, np.uint8).reshape(side_px, side_px, 3)
        # Gathering the columns is several times faster than copying a reversed view of them.
        pixels = pixels.take(np.arange(side_px - 1, -1, -1), axis=1) if self.flipped else pixels.copy()
        return torch.from_numpy(pixels).permute(2, 0, 1)


def draw_views(size: tuple[int, int], settings: ViewSettings, rng: np.random.Generator) -> list[View]:
    """The whole image, then the random crops."""
    crops = [
        View(*_draw_box(*size, settings.min_area, rng), flipped=int(settings.flip and rng.random() < 0.5))
        for _ in range(settings.crops)
    ]
    return [View(0, 0, *size), *crops]


def _draw_box(
    width: int, height: int, min_area: float, rng: np.random.Generator
) -> tuple[int, int, int, int]:
    for _ in range(CROP_ATTEMPTS):
        area = width * height * rng.uniform(min_area, 1)
        aspect = MAX_ASPECT ** rng.uniform(-1, 1)
        box_width, box_height = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < box_width <= width and 0 < box_height <= height:
            break
    else:
        # A strip has no such crop, so take the largest of an allowed shape. MAE centres that box,
        # which would make every view of a wide figure the same.
        box_width, box_height = min(width, round(height * MAX_ASPECT)), min(height, round(width * MAX_ASPECT))
    left, top = int(rng.integers(width - box_width + 1)), int(rng.integers(height - box_height + 1))
    return left, top, left + box_width, top + box_height
