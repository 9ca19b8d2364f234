"""Four tasks on synthetic scenes, and the words that captions have for them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from proofs.scenes import KINDS, Scene, draw_scene

SIDE_PX = 111  # a cell of a 2x2 prompt
RADII = (0.2, 0.36)
OUTLINE_PX = 7


@dataclass(frozen=True)
class Task:
    caption: str  # `{class}` is the class of the scene's first object
    solve: Callable[[Scene, Image.Image], Image.Image]  # from the scene, and the picture of it that is given
    needs_grey: bool = False


def _segment(scene: Scene, given: Image.Image) -> Image.Image:
    return Image.fromarray(np.any([thing.mask for thing in scene.things], axis=0)).convert("RGB")


def _outline(scene: Scene, given: Image.Image) -> Image.Image:
    image = Image.new("RGB", given.size)
    for thing in scene.things:
        ring = np.concatenate([thing.polygon, thing.polygon[:2]])
        ImageDraw.Draw(image).line(ring.flatten().tolist(), "white", OUTLINE_PX, joint="curve")
    return image


TASKS = {
    "segment": Task(
        "Left - input image, right - Black and white foreground-background segmentation of {class}", _segment
    ),
    "outline": Task("Left - input image, right - White outline of {class}", _outline),
    "invert": Task(
        "Left - input image, right - Negative image of {class}", lambda scene, given: ImageOps.invert(given)
    ),
    "colourise": Task(
        "Colorization results: Left - input image, Right - Colorized image of {class}",
        lambda scene, given: scene.image,
        needs_grey=True,
    ),
}


def random_scene(rng: np.random.Generator) -> Scene:
    return draw_scene(rng, rng.choice(list(KINDS), rng.integers(1, 3)).tolist(), SIDE_PX, RADII)


def picture_of(scene: Scene, grey: bool) -> Image.Image:
    return scene.image.convert("L").convert("RGB") if grey else scene.image
