"""Brings any mode of image that Pillow opens to eight bits, and to a size that can be copied."""

import math
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

# Converting and resampling each copy an image. Above this many pixels it is first shrunk strip by strip.
_LARGEST_COPIED_PIXELS = 16_000_000
_STRIP_ROWS = 128


def is_copyable(image: Image.Image) -> bool:
    return math.prod(image.size) <= _LARGEST_COPIED_PIXELS


def workable(image: Image.Image) -> Image.Image:
    """In mode L, RGB or RGBA, and shrunk if it is huge."""
    return _eight_bit(image) if is_copyable(image) else _shrunk(image)


def as_printed(file: Image.Image) -> Image.Image:
    """Upright and on white, in mode L or RGB."""
    file.load()
    with suppress(Exception):  # a wrong EXIF field raises errors of any kind, though the pixels are sound
        ImageOps.exif_transpose(file, in_place=True)
    image = workable(file)
    if image.mode != "RGBA":
        return image.copy()  # the caller closes the file
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    return paper


def _shrunk(image: Image.Image) -> Image.Image:
    factor = math.ceil(math.sqrt(math.prod(image.size) / _LARGEST_COPIED_PIXELS))
    width, height = image.size
    shrunk = Image.new("RGBA", (math.ceil(width / factor), math.ceil(height / factor)))
    for top in range(0, height, _STRIP_ROWS * factor):
        strip = image.crop((0, top, width, min(top + _STRIP_ROWS * factor, height)))
        shrunk.paste(_eight_bit(strip).reduce(factor), (0, top // factor))
    return shrunk


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16 bits instead of scaling them
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)
