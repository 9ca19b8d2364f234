"""PNG, JPEG and the other pixel formats."""

import io
import math
import operator
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cykooz_resizer import CropBox, FilterType, ResizeAlg, ResizeOptions, Resizer
from kornia_rs import io as kornia_io
from PIL import Image, UnidentifiedImageError

from s2cv_builder.bitmaps import is_copyable, workable
from s2cv_builder.errors import Cause, PaperError, RenderError
from s2cv_builder.extract.figure import Box
from s2cv_builder.extract.latex.geometry import UNIT_SQUARE, Size
from s2cv_builder.extract.latex.graphics.huge_png import decode_shrunk
from s2cv_builder.settings import POINTS_PER_INCH, Limits

DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, struct.error)
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "JPEG2000", "WEBP")
_PNG_BIT_DEPTH_OFFSET = 24
_PLAUSIBLE_DPI = (1, 65535)


class Bitmap:
    bitmaps = (UNIT_SQUARE,)

    def __init__(self, path: str, data: memoryview, limits: Limits) -> None:
        self._path, self._data = path, data
        self._decoded: Image.Image | None = None
        self._is_draft = False  # a JPEG that was decoded at less than its size
        with self._open() as image:
            self.size_px = image.size
            dpi = image.info.get("dpi", (0, 0))
        check_pixels(path, math.prod(self.size_px), limits)
        lowest, highest = _PLAUSIBLE_DPI
        x_dpi, y_dpi = (round(value) if lowest <= value <= highest else POINTS_PER_INCH for value in dpi)
        self.size = self.size_px[0] * POINTS_PER_INCH / x_dpi, self.size_px[1] * POINTS_PER_INCH / y_dpi

    def draw(self, region: Box, size_px: Size) -> Image.Image:
        x0, y0, x1, y1 = region
        needed = math.ceil(size_px[0] / (x1 - x0)), math.ceil(size_px[1] / (y1 - y0))
        if self._decoded is None or (self._is_draft and any(map(operator.gt, needed, self._decoded.size))):
            self._decoded = self._decode(needed)
        return resample(self._decoded, size_px, region)

    def release(self) -> None:
        self._decoded = None

    def _decode(self, needed: Size) -> Image.Image:
        with self._open() as file:
            if self._is_plain_png(file):
                if not is_copyable(file):
                    return decode_shrunk(self._data, file.mode, file.size)
                with suppress(Exception):  # it has no class for damaged files, which Pillow may still read
                    return Image.fromarray(
                        kornia_io.decode_image_png_u8(bytes(self._data), file.size[::-1], file.mode.lower())
                    )
            file.draft(None, needed)
            self._is_draft = file.size != self.size_px
            file.load()
            return workable(file)

    def _is_plain_png(self, file: Image.Image) -> bool:
        """The commonest kind, which kornia decodes three times faster than Pillow."""
        is_eight_bit_png = file.format == "PNG" and self._data[_PNG_BIT_DEPTH_OFFSET] == 8
        return (
            is_eight_bit_png
            and file.mode in ("RGB", "RGBA")
            and not file.info.keys() & {"transparency", "interlace"}
        )

    @contextmanager
    def _open(self) -> Iterator[Image.Image]:
        # Pillow has a lower limit on pixels than `check_pixels`, and no argument to lift it.
        pillow_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with warnings.catch_warnings(action="ignore"):
                yield Image.open(io.BytesIO(self._data), formats=_FORMATS)
        except UnidentifiedImageError as error:
            raise RenderError(f"{self._path} is not in a known graphics format") from error
        except DECODING_ERRORS as error:
            raise RenderError(f"{self._path} cannot be decoded: {error}") from error
        finally:
            Image.MAX_IMAGE_PIXELS = pillow_limit


def check_pixels(path: str, pixels: int, limits: Limits) -> None:
    if pixels > limits.graphic_pixels:
        raise PaperError(Cause.OVER_LIMIT, f"{path} has more than {limits.graphic_pixels} pixels")


def resample(image: Image.Image, size_px: Size, region: Box = UNIT_SQUARE) -> Image.Image:
    if image.size == size_px and region == UNIT_SQUARE:
        return image
    options = ResizeOptions(ResizeAlg.convolution(FilterType.bilinear))
    if region != UNIT_SQUARE:
        left, top = (
            min(math.floor(start * side), side - 1) for start, side in zip(region, image.size, strict=False)
        )
        right, bottom = math.ceil(region[2] * image.width), math.ceil(region[3] * image.height)
        options.crop_box = CropBox(left, top, max(right - left, 1), max(bottom - top, 1))
    resampled = Image.new(image.mode, size_px, None)
    Resizer().resize_pil(image, resampled, options)
    return resampled
