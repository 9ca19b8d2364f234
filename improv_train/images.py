"""Between image files, Pillow and tensors. A tensor of pixels is uint8 RGB, [..., 3, height, width]."""

from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from improv_train.errors import UsageError, one_line

ImageSource = str | Path | Image.Image

# What Pillow raises for bytes that are not a whole image.
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
MARKED_LEVEL = 64  # above JPEG noise on black, and no brighter than the darkest colours of VOC's palette


def open_image(source: ImageSource) -> Image.Image:
    """An image that a user names or holds, as it looks."""
    if isinstance(source, Image.Image):
        return as_seen(source)
    try:
        return read_image(Path(source))
    except UNREADABLE as error:
        raise UsageError(f"cannot read the image {source}: {one_line(error)}") from error


def marked(image: Image.Image) -> Image.Image:
    """A black and white mask of the pixels that do not look black."""
    return Image.fromarray(np.asarray(image).max(-1) >= MARKED_LEVEL)


def files_under(folder: Path) -> list[Path]:
    """In its sub-folders too, without what a file manager hides."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def read_image(source: Path | bytes) -> Image.Image:
    with Image.open(BytesIO(source) if isinstance(source, bytes) else source) as image:
        return as_seen(image)


def as_seen(image: Image.Image) -> Image.Image:
    """RGB as a viewer shows it: upright, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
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
