"""Between image files, Pillow and tensors. A tensor of pixels is uint8 RGB, [..., 3, height, width]."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener
from torch import Tensor

from improv_train.errors import UsageError, one_line, require

ImageSource = str | Path | Image.Image

# What Pillow raises for bytes that are not a whole image.
UNREADABLE = (OSError, EOFError, RuntimeError, ValueError, SyntaxError, Image.DecompressionBombError)
MARKED_LEVEL = 64  # above JPEG noise on black, and no brighter than the darkest colours of VOC's palette


def open_image(source: ImageSource) -> Image.Image:
    """An image that a user names or holds, as it looks."""
    with _opened(source) as image:
        return as_seen(image)


def open_mask(source: ImageSource) -> Image.Image:
    """Black and white: the pixels that look neither black nor transparent."""
    with _opened(source) as image:
        mask = Image.fromarray(np.asarray(as_seen(image, "black")).max(-1) >= MARKED_LEVEL)
        values = np.asarray(image)
    require(
        mask.getbbox() or (values == values[0, 0]).all(),
        f"the mask {_name(source)} is not empty, but looks black: save it as white on black, in 8 bits",
    )
    return mask


@contextmanager
def _opened(source: ImageSource) -> Iterator[Image.Image]:
    _read_iphone_photographs()
    try:
        with nullcontext(source) if isinstance(source, Image.Image) else Image.open(source) as image:
            yield image
    except UNREADABLE as error:
        raise UsageError(f"cannot read the image {_name(source)}: {one_line(error)}") from error


@cache
def _read_iphone_photographs() -> None:
    register_heif_opener()


def _name(source: ImageSource) -> str:
    return "in memory" if isinstance(source, Image.Image) else str(source)


def read_image(source: Path | bytes) -> Image.Image:
    with Image.open(BytesIO(source) if isinstance(source, bytes) else source) as image:
        return as_seen(image)


def as_seen(image: Image.Image, background: str = "white") -> Image.Image:
    """RGB as a viewer shows it: upright, and on the background where it is transparent."""
    image = image.copy()
    with suppress(Exception):  # a wrong EXIF field raises errors of any kind, though the pixels are sound
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F" or (image.mode == "I" and np.any(np.asarray(image) >> 16)):
        raise ValueError("its values have no fixed range: save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, background), image.convert("RGBA"))
    return image.convert("RGB")


def to_pixels(image: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


def to_image(pixels: Tensor) -> Image.Image:
    return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())


def to_signal(pixels: Tensor) -> Tensor:
    """Floats in [-1, 1], which both the VQGAN and IMProv take."""
    return pixels / 127.5 - 1


def from_signal(signal: Tensor) -> Tensor:
    return ((signal.float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)
