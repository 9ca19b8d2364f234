"""Synthetic scenes: a few flat objects of known classes on a shaded background."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SUPERSAMPLING = 2
COLOUR_JITTER = 14
PLACEMENT_ATTEMPTS = 50


@dataclass(frozen=True)
class Kind:
    """A class of object: a regular polygon, perhaps squashed, of about one colour."""

    corners: int
    rgb: tuple[int, int, int]
    squash: float = 1.0


KINDS = {
    "lemon": Kind(40, (245, 215, 40), squash=0.7),
    "brick": Kind(4, (200, 50, 40), squash=0.8),
    "leaf": Kind(3, (70, 180, 60)),
    "plum": Kind(40, (85, 30, 120)),
    "nut": Kind(6, (40, 110, 235)),
}


@dataclass(frozen=True)
class Thing:
    kind: str
    polygon: NDArray[np.float64]  # [corners, 2]: x and y in pixels from the top left
    mask: NDArray[np.bool_]


@dataclass(frozen=True)
class Scene:
    image: Image.Image
    things: list[Thing]


def draw_scene(
    rng: np.random.Generator, kinds: Sequence[str], side_px: int, radii: tuple[float, float]
) -> Scene:
    """An object of each kind, where it fits without touching another. `radii` are shares of the side."""
    image, things, discs = _background(rng, side_px), [], []
    for name in kinds:
        for _ in range(PLACEMENT_ATTEMPTS):
            radius = side_px * rng.uniform(*radii)
            centre = rng.uniform(radius, side_px - radius, 2)
            if all(np.linalg.norm(centre - other) > radius + reach for other, reach in discs):
                break
        else:
            continue
        discs.append((centre, radius))
        polygon = centre + radius * _outline(KINDS[name], rng)
        coverage = _coverage(polygon, side_px)
        colour = np.clip(KINDS[name].rgb + rng.integers(-COLOUR_JITTER, COLOUR_JITTER + 1, 3), 0, 255)
        image.paste(tuple(colour.tolist()), mask=coverage)
        things.append(Thing(name, polygon, np.asarray(coverage) >= 128))
    return Scene(image, things)


def _background(rng: np.random.Generator, side_px: int) -> Image.Image:
    """From a pale sky down to pale ground."""
    ends = np.array([[(150, 190, 220)], [(200, 180, 145)]]) + rng.integers(-20, 21, (2, 1, 1))
    return Image.fromarray(ends.astype(np.uint8)).resize((side_px, side_px), Image.Resampling.BILINEAR)


def _outline(kind: Kind, rng: np.random.Generator) -> NDArray[np.float64]:
    angles = (np.arange(kind.corners) + 0.5) * 2 * np.pi / kind.corners
    points = (np.cos(angles) + 1j * kind.squash * np.sin(angles)) * np.exp(2j * np.pi * rng.random())
    return np.stack([points.real, points.imag], axis=1)


def _coverage(polygon: NDArray[np.float64], side_px: int) -> Image.Image:
    large = Image.new("L", (SUPERSAMPLING * side_px,) * 2)
    ImageDraw.Draw(large).polygon((SUPERSAMPLING * polygon).flatten().tolist(), fill=255)
    return large.reduce(SUPERSAMPLING)
