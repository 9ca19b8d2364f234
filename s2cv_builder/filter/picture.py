"""What a filter looks at, and what is left of it once a figure is dropped."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace
from PIL import Image, UnidentifiedImageError

from s2cv_builder.bitmaps import as_printed
from s2cv_builder.errors import RenderError
from s2cv_builder.extract.figure import Pixels
from s2cv_builder.records import FigureRow

Panel = Sequence[float]  # x0, y0, x1, y1 in fractions of the picture

WHOLE: tuple[Panel, ...] = ((0.0, 0.0, 1.0, 1.0),)
# Bitmaps that cover less of a figure are icons, markers or a colour bar. Labelled images cover over 0.05.
MIN_BITMAP_SHARE = 0.02
THUMBNAIL_SIDE_PX = 256
MAX_SIDE_PX = 2048  # no filter sees more detail, so a larger file is shrunk as it is read
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM")


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    panels: Sequence[Panel] = WHOLE
    caption: str = ""

    @classmethod
    def decode(cls, content: bytes, panels: Sequence[Panel] = WHOLE, caption: str = "") -> Self:
        """An image file as it would be printed: upright, and on white. Raises RenderError."""
        try:
            with Image.open(io.BytesIO(content), formats=FORMATS) as file:
                file.draft("RGB", (MAX_SIDE_PX, MAX_SIDE_PX))
                image = as_printed(file)
        except UnidentifiedImageError:
            raise RenderError("it is not an image") from None
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            raise RenderError(f"the image cannot be read: {error}") from None
        return cls(np.asarray(_reduced(image, MAX_SIDE_PX).convert("RGB")), panels, caption)


def area(panel: Panel) -> float:
    x0, y0, x1, y1 = panel
    return (x1 - x0) * (y1 - y0)


def may_hold_image(panels: Sequence[Panel]) -> bool:
    """What the document's structure tells, before anything is drawn."""
    return sum(map(area, panels)) >= MIN_BITMAP_SHARE


def thumbnail(pixels: Pixels) -> bytes:
    jpeg = io.BytesIO()
    _reduced(Image.fromarray(pixels), THUMBNAIL_SIDE_PX).save(jpeg, "JPEG")
    return jpeg.getvalue()


def dropped_as_no_image(row: FigureRow, pixels: Pixels | None) -> FigureRow:
    """A figure that was rendered leaves a thumbnail, for the gallery and for refitting."""
    return replace(row.dropped("no_image"), thumbnail=None if pixels is None else thumbnail(pixels))


def _reduced(image: Image.Image, side_px: int) -> Image.Image:
    return image.reduce(-(-max(image.size) // side_px))
