"""Finds figures that print one of a folder's images, such as those of a benchmark."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from s2cv_builder.bitmaps import as_printed
from s2cv_builder.clean.likeness import Panels
from s2cv_builder.errors import UsageError

Grey = NDArray[np.uint8]

MIN_TILE_PX = 24
MAX_TILES = 400
MAX_CUT_DEPTH = 4
GUTTER_LEVEL, GUTTER_INK = 225, 0.05  # a gutter is a line with at most this share darker than this level
MIN_DETAIL = 0.2  # the root mean square of a pattern; a blank or smooth picture matches nothing
CANDIDATES = 3
SEARCH_BLOCK = 100_000
LOAD_BLOCK = 256


@dataclass(frozen=True)
class _Scale:
    side_px: int
    blur_px: float  # what is coarser than this is left out
    flat_levels: float  # local contrast below this is noise, and is not amplified
    min_correlation: float

    @cached_property
    def _blur(self) -> NDArray[np.float32]:
        offsets = np.arange(self.side_px)
        weights = np.exp(-0.5 * (np.subtract.outer(offsets, offsets) / self.blur_px) ** 2)
        return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)

    def square(self, image: Image.Image) -> Grey:
        return np.asarray(image.resize((self.side_px, self.side_px), Image.Resampling.BILINEAR))

    def patterns(self, squares: Grey) -> NDArray[np.float32]:
        """Detail at even contrast, of unit length: a tint, a box or a label changes only its own part."""
        grey, blur, frame = squares.astype(np.float32), self._blur, self.side_px // 32
        detail = grey - blur @ grey @ blur.T
        even = detail / np.sqrt(blur @ detail**2 @ blur.T + self.flat_levels**2)
        even = even[..., frame:-frame, frame:-frame]  # a frame is no part of the picture
        # Rules and gutters run right across, and would make any two grids alike.
        even -= even.mean(-1, keepdims=True)
        even -= even.mean(-2, keepdims=True)
        length = np.linalg.norm(even, axis=(-2, -1), keepdims=True)
        return np.where(length >= MIN_DETAIL * self.side_px, even / (length + 1e-6), 0).astype(np.float32)


# The coarse scale is held in memory and finds candidates. Any two discs agree in it, so the fine one decides.
COARSE = _Scale(side_px=32, blur_px=2.0, flat_levels=4.0, min_correlation=0.45)
FINE = _Scale(side_px=64, blur_px=1.0, flat_levels=2.0, min_correlation=0.47)
SKETCH_SIDE_PX = 15  # half of a coarse pattern's


class BenchmarkImages:
    """Each image is held whole and as its central square, which is how classifiers' inputs are printed."""

    def __init__(self, images: Sequence[tuple[str, Path]]) -> None:
        self._images = images
        self._squares = np.empty((2 * len(images), COARSE.side_px, COARSE.side_px), np.uint8)
        self._sketches = np.empty((2 * len(images), SKETCH_SIDE_PX**2), np.float32)
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._load, range(0, len(images), LOAD_BLOCK)))

    def _load(self, start: int) -> None:
        paths = (path for _, path in self._images[start : start + LOAD_BLOCK])
        squares = np.array([COARSE.square(view) for path in paths for view in _two_views(path)])
        rows = slice(2 * start, 2 * start + len(squares))
        self._squares[rows], self._sketches[rows] = squares, _sketches(COARSE.patterns(squares))

    def find(self, image: Image.Image, panels: Panels) -> str | None:
        """The name of an image that the figure prints."""
        grey = np.asarray(image.convert("L"))
        cut = (tile for panel in panels for tile in _tiles(_crop(grey, panel)))
        tiles = [Image.fromarray(tile) for tile in islice(cut, MAX_TILES)]
        for tile, view in self._candidates(tiles) if tiles else ():
            name, path = self._images[view // 2]
            one, other = FINE.patterns(np.array([FINE.square(tile), FINE.square(_two_views(path)[view % 2])]))
            if np.vdot(one, other) >= FINE.min_correlation:
                return name
        return None

    def _candidates(self, tiles: list[Image.Image]) -> Iterator[tuple[Image.Image, int]]:
        patterns = COARSE.patterns(np.array([COARSE.square(tile) for tile in tiles]))
        sketches = _sketches(patterns)
        for start in range(0, len(self._sketches), SEARCH_BLOCK):
            rough = sketches @ self._sketches[start : start + SEARCH_BLOCK].T
            count = min(CANDIDATES, rough.shape[1])
            nearest = start + np.argpartition(rough, -count, axis=1)[:, -count:]  # (tiles, count)
            correlations = np.einsum("tyx,tcyx->tc", patterns, COARSE.patterns(self._squares[nearest]))
            for tile, rank in np.argwhere(correlations >= COARSE.min_correlation):
                yield tiles[tile], int(nearest[tile, rank])


def _two_views(path: Path) -> tuple[Image.Image, Image.Image]:
    try:
        with Image.open(path) as file:
            file.draft("L", (2 * FINE.side_px, 2 * FINE.side_px))
            image = as_printed(file).convert("L")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        # Passing over it would let that image into the dataset unnoticed.
        raise UsageError(f"{path} cannot be read, so it cannot be excluded: {error}") from None
    return image, ImageOps.fit(image, (min(image.size), min(image.size)))


def _sketches(patterns: NDArray[np.float32]) -> NDArray[np.float32]:
    small = patterns.reshape(-1, SKETCH_SIDE_PX, 2, SKETCH_SIDE_PX, 2).sum((2, 4)).reshape(len(patterns), -1)
    return np.asarray(small / (np.linalg.norm(small, axis=1, keepdims=True) + 1e-6), np.float32)


def _crop(grey: Grey, panel: Sequence[float]) -> Grey:
    x0, y0, x1, y1 = (
        max(0, round(edge * length)) for edge, length in zip(panel, grey.shape[::-1] * 2, strict=True)
    )
    return grey[y0:y1, x0:x1]


def _tiles(grey: Grey, depth: int = 0) -> Iterator[Grey]:
    """A bitmap, and the pictures that white gutters divide it into: many grids are saved as one file."""
    if min(grey.shape) < MIN_TILE_PX:
        return
    yield grey
    for axis in (0, 1) if depth < MAX_CUT_DEPTH else ():
        inked = (grey < GUTTER_LEVEL).mean(1 - axis) > GUTTER_INK
        if not inked.all():
            edges = np.flatnonzero(np.diff(inked, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2):
                yield from _tiles(grey[:, start:end] if axis else grey[start:end], depth + 1)
            return
