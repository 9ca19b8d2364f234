"""Brings any mode of image that Pillow opens to eight bits."""

import numpy as np
from PIL import Image


def eight_bit(image: Image.Image) -> Image.Image:
    """In mode L, RGB or RGBA."""
    if image.mode.startswith("I"):  # Pillow would clip 16 bits instead of scaling them
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def on_white(image: Image.Image) -> Image.Image:
    """As it would be printed, in mode L or RGB."""
    image = eight_bit(image)
    if image.mode != "RGBA":
        return image
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    return paper
