"""Where a prompt's images lie on the model's 224x224 canvas, and which patches the model sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from improv_train.errors import require
from improv_train.settings import GRID, IMAGE_PX, PATCH_PX

Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels from the top left


class Patches(NamedTuple):
    """Their numbers, counted row by row. A patch in neither is not fed to the encoder, and not painted."""

    visible: NDArray[np.int64]
    hidden: NDArray[np.int64]


@dataclass(frozen=True)
class Layout:
    """Square cells in reading order: each example's input and output, then the query, then the hole."""

    name: str
    cell_px: int
    corners: tuple[tuple[int, int], ...]  # left and top
    shows_margins: bool = False  # whether the white outside the cells is fed to the model

    @property
    def cells(self) -> list[Box]:
        return [(left, top, left + self.cell_px, top + self.cell_px) for left, top in self.corners]

    @property
    def hole(self) -> Box:
        return self.cells[-1]

    @property
    def examples(self) -> int:
        return len(self.corners) // 2 - 1

    def fit(self, image: Image.Image) -> Image.Image:
        """Stretched to a cell."""
        return image.resize((self.cell_px, self.cell_px), Image.Resampling.BICUBIC)

    def arrange(self, images: Sequence[Image.Image]) -> Image.Image:
        """The white canvas, with an image in each cell."""
        canvas = Image.new("RGB", (IMAGE_PX, IMAGE_PX), "white")
        for image, cell in zip(images, self.cells, strict=True):
            canvas.paste(self.fit(image), cell)
        return canvas

    def compose(self, images: Sequence[Image.Image]) -> Image.Image:
        """A prompt: `images` in every cell but the hole, which is black."""
        return self.arrange([*images, Image.new("RGB", (self.cell_px, self.cell_px), "black")])

    def patches(self) -> Patches:
        return split_patches(box_mask(self.hole), None if self.shows_margins else box_mask(*self.cells))


def _corners(lefts: Sequence[int], tops: Sequence[int]) -> tuple[tuple[int, int], ...]:
    return tuple((left, top) for top in tops for left in lefts)


ONE_BY_TWO = Layout("1x2", 111, _corners((0, 113), (55,)), shows_margins=True)
TWO_BY_TWO = Layout("2x2", 111, _corners((0, 113), (0, 113)))
# The paper gives no pixels for these two. A row of three cells holds one pair, so the first column is unused.
THREE_BY_THREE = Layout("3x3", 73, _corners((76, 151), (0, 76, 151)))
FOUR_BY_FOUR = Layout("4x4", 54, _corners((0, 57, 113, 170), (0, 57, 113, 170)))
GRIDS = {layout.name: layout for layout in (ONE_BY_TWO, TWO_BY_TWO, THREE_BY_THREE, FOUR_BY_FOUR)}


def grid_named(name: str) -> Layout:
    grid = name.lower().replace("×", "x")
    require(grid in GRIDS, f"unknown grid {name}: choose from {', '.join(GRIDS)}")
    return GRIDS[grid]


def layout_for(examples: int, grid: str | None = None) -> Layout:
    """The cells of `grid` that so many examples use. By default, the smallest grid that holds them."""
    fitting = (layout for layout in GRIDS.values() if layout.examples >= examples)
    full = grid_named(grid) if grid else next(fitting, FOUR_BY_FOUR)
    require(
        examples <= full.examples,
        f"a {full.name} grid holds {full.examples} examples at most, not {examples}",
    )
    return replace(full, corners=full.corners[-2 * (examples + 1) :])


def box_mask(*boxes: Box) -> Image.Image:
    """A canvas that is white in these boxes."""
    mask = Image.new("1", (IMAGE_PX, IMAGE_PX))
    for box in boxes:
        mask.paste(1, box)
    return mask


def split_patches(hole: Image.Image, shown: Image.Image | None = None) -> Patches:
    """Hides every patch that the hole touches: a visible strip of it would stay black in the answer."""
    hidden = _touched(hole)
    visible = ~hidden if shown is None else _touched(shown) & ~hidden
    return Patches(np.flatnonzero(visible), np.flatnonzero(hidden))


def _touched(mask: Image.Image) -> NDArray[np.bool_]:
    return np.asarray(np.asarray(mask).reshape(GRID, PATCH_PX, GRID, PATCH_PX).any(axis=(1, 3)))
