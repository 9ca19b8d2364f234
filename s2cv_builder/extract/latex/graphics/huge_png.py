"""Shrinks a PNG while decoding it. Pillow only decodes whole images, at four bytes a pixel."""

import math
import struct
import zlib
from collections.abc import Iterator

from isal import igzip_lib
from PIL import Image

_SHRUNK_PIXELS = 16_000_000  # leaves detail for a zoom
_STRIP_PIXELS = 2_000_000
_SIGNATURE_BYTES = 8
_NO_FILTER = b"\0"


def decode_shrunk(data: memoryview, mode: str, size_px: tuple[int, int]) -> Image.Image:
    """For RGB or RGBA of eight bits, not interlaced. Raises ValueError, EOFError or struct.error."""
    width, height = size_px
    factor = math.ceil(math.sqrt(width * height / _SHRUNK_PIXELS))
    shrunk = Image.new(mode, (math.ceil(width / factor), math.ceil(height / factor)))
    strip_rows = factor * math.ceil(_STRIP_PIXELS / (width * factor))
    inflater, compressed = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB), b"".join(_pixel_chunks(data))
    above = bytes(width * len(mode))
    for top in range(0, height, strip_rows):
        rows = min(strip_rows, height - top)
        try:
            filtered, compressed = inflater.decompress(compressed, rows * (len(above) + 1)), b""
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub declares an instance
            raise ValueError(error) from error
        # A row is stored as a difference from the one above, so each strip starts with that, decoded.
        stream = zlib.compress(_NO_FILTER + above + filtered, level=0)
        strip = Image.frombytes(mode, (width, rows + 1), stream, "zip", mode)
        above = strip.crop((0, rows, width, rows + 1)).tobytes()
        shrunk.paste(strip.reduce(factor, (0, 1, width, rows + 1)), (0, top // factor))
    return shrunk


def _pixel_chunks(data: memoryview) -> Iterator[memoryview]:
    start, kind = _SIGNATURE_BYTES, b""
    while kind != b"IEND" and start < len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IDAT":
            yield data[start + 8 : start + 8 + length]
        start += length + 12  # with its length, kind and checksum
