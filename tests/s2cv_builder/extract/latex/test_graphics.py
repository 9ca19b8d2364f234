"""Decoding each kind of graphics file."""

import shutil

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from s2cv_builder.errors import PaperError, RenderError
from s2cv_builder.extract.latex.graphics import huge_png
from s2cv_builder.extract.latex.graphics.bitmap import DECODING_ERRORS
from s2cv_builder.settings import Limits
from tests.s2cv_builder.extract.latex.sources import (
    WHITE,
    colour_at,
    encode,
    only_figure,
    pdf,
    plain,
    quartered,
)

needs_ghostscript = pytest.mark.skipif(not shutil.which("gs"), reason="EPS graphics need Ghostscript")

EPS = b"""%!PS-Adobe-3.0 EPSF-3.0
%%BoundingBox: 100 200 140 220
1 0 0 setrgbcolor 100 200 20 20 rectfill 0 0 1 setrgbcolor 120 200 20 20 rectfill
showpage
"""


def shown(name, data, options="width=1in"):
    return only_figure(rf"\includegraphics[{options}]{{{name}}}", files={name: data})


BITMAPS = {
    "JPEG": (plain(size=(2400, 1800), kind="JPEG"), "a"),
    "CMYK": (encode(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"), "a"),
    "grey": (encode(Image.new("L", (8, 8), 90)), (90, 90, 90)),
    "one bit": (encode(Image.new("1", (8, 8), 0)), (0, 0, 0)),
    "16 bits": (encode(Image.fromarray(np.full((8, 8), 0x8000, np.uint16))), (128, 128, 128)),
    "alpha": (encode(Image.new("RGBA", (8, 8), (0, 0, 0, 0))), WHITE),
    "half alpha": (encode(Image.new("LA", (8, 8), (0, 128))), (127, 127, 127)),
    "transparent palette": (encode(Image.new("P", (8, 8), 0), transparency=0), WHITE),
    "huge": (encode(Image.new("1", (5000, 4000), 0)), (0, 0, 0)),
    "PDF by another name": (pdf("c"), "c"),
}


@pytest.mark.parametrize(("data", "colour"), BITMAPS.values(), ids=BITMAPS)
def test_colours(data, colour):
    pixels = shown("x.png", data).render()
    assert pixels.dtype == np.uint8
    assert colour_at(pixels, 0.5, 0.5) == colour_at(pixels, 0.99, 0.99) == colour


def test_a_bitmap_prints_at_its_own_resolution():
    assert shown("x.png", plain(size=(150, 75), dpi=(150, 150)), "").render().shape == (150, 300, 3)


def test_a_zoom_gets_more_pixels_than_the_thumbnail_before_it():
    stripes = np.zeros((800, 800, 3), np.uint8)
    stripes[:, np.arange(800) % 4 < 2] = 255
    content = r"\includegraphics[width=9pt]{x}\includegraphics[width=1in,viewport=0 0 16 16,clip]{x}"
    pixels = only_figure(content, files={"x.jpg": encode(Image.fromarray(stripes), "JPEG")}).render()
    assert np.ptp(pixels[150, 100:]) > 200


def test_the_pixel_limit_covers_bitmaps_inside_a_pdf():
    files = {"x.pdf": pdf("a", bitmap_at=(0, 0, 9, 9))}
    with pytest.raises(PaperError, match="more than 1000 pixels"):
        only_figure(r"\includegraphics{x}", files=files, limits=Limits(graphic_pixels=1000))


def test_the_pixel_limit_is_ours_and_not_pillows():
    """A real paper has a PNG of this size."""
    data = encode(Image.new("1", (15_000, 14_500)), "PNG")
    assert shown("x.png", data).render().max() == 0
    assert Image.MAX_IMAGE_PIXELS is not None


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_huge_png_is_shrunk_strip_by_strip(mode, monkeypatch):
    monkeypatch.setattr(huge_png, "_SHRUNK_PIXELS", 3000)
    monkeypatch.setattr(huge_png, "_STRIP_PIXELS", 2000)
    # Smooth but for noise, so that the encoder stores rows as differences from those above.
    noise = np.random.default_rng(0).integers(0, 4, (131, 170, len(mode)))
    image = Image.fromarray(noise.cumsum(axis=0).astype(np.uint8))
    data = memoryview(encode(image))
    assert huge_png.decode_shrunk(data, mode, image.size).tobytes() == image.reduce(3).tobytes()
    for damaged in data[: len(data) // 2], memoryview(bytes(data[:50]) + bytes(len(data))):
        with pytest.raises(DECODING_ERRORS):
            huge_png.decode_shrunk(damaged, mode, image.size)


def test_a_huge_png_is_never_decoded_whole(monkeypatch):
    found = shown("x.png", plain(size=(4100, 4000), compress_level=1))
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", None)
    assert colour_at(found.render(), 0.99, 0.99) == "a"


def test_pdf_pages_and_trimming():
    pixels = shown("x.pdf", pdf("a", "b", bitmap_at=(0, 0, 100, 50)), "page=2,trim=0 0 100 0,clip").render()
    assert (colour_at(pixels, 0.9, 0.2), colour_at(pixels, 0.9, 0.8)) == ("d", "b")


@pytest.mark.parametrize(
    ("data", "options", "panels"),
    [
        (pdf("a"), "", []),
        (pdf("a", bitmap_at=(0, 0, 100, 50)), "", [(0, 0, 0.5, 0.5)]),
        (pdf("a", bitmap_at=(0, 0, 100, 50), rotation=90), "", [(0.5, 0, 1, 0.5)]),
        (pdf("a", bitmap_at=(0, 0, 100, 50)), "angle=90", [(0, 0.5, 0.5, 1)]),
        (pdf("a", bitmap_at=(0, 0, 100, 50)), "trim=120 0 0 0,clip", []),
    ],
    ids=["vector", "bitmap", "rotated page", "turned", "trimmed away"],
)
def test_panels_are_the_bitmaps_inside_a_pdf(data, options, panels):
    found = shown("x.pdf", data, options)
    np.testing.assert_allclose(found.panels, panels, atol=1e-4)
    for x0, y0, x1, y1 in found.panels:
        assert colour_at(found.render(), (x0 + x1) / 2, (y0 + y1) / 2) == "d"


@pytest.mark.parametrize(
    "data",
    [b"", b"version 1 of a pointer", encode(quartered())[:60], b"%PDF-1.4 nothing", b"%!PS no box"],
    ids=["empty", "text", "cut PNG", "broken PDF", "no bounding box"],
)
def test_a_damaged_file_is_named_and_nothing_is_printed(data, capfd):
    with pytest.raises(RenderError, match=r"x\.png"):
        shown("x.png", data).render()
    assert capfd.readouterr() == ("", "")


def with_preview(program):
    return b"\xc5\xd0\xd3\xc6" + np.array([30, len(program)], "<u4").tobytes() + bytes(18) + program + b"II*"


@needs_ghostscript
@pytest.mark.parametrize("data", [EPS, EPS.replace(b"showpage", b"(noise) print"), with_preview(EPS)])
def test_eps(data):
    pixels = shown("x.eps", data).render()
    assert pixels.shape == (150, 300, 3)
    assert (colour_at(pixels, 0.02, 0.02), colour_at(pixels, 0.98, 0.98)) == ("a", "c")


@needs_ghostscript
def test_eps_can_neither_write_nor_read_files(tmp_path):
    (tmp_path / "secret").write_text("showpage")
    for program in (f"({tmp_path}/written) (w) file", f"({tmp_path}/secret) run"):
        with pytest.raises(RenderError, match="Ghostscript cannot draw"):
            shown("x.eps", EPS + program.encode()).render()
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize(
    ("addition", "can_hold_bitmap"),
    [
        (b"", False),
        (b"/draw {false 3 colorimage} def", False),
        (b"false 3 colorimage\n" + (b"ff00a0" * 12 + b"\n ") * 4, True),
        (b"image\n" + b"ff 00 a0 " * 12, True),
        (b"image\n" + bytes(range(256)), True),
    ],
    ids=["plain", "prologue only", "hexadecimal", "spaced", "binary"],
)
def test_an_eps_that_can_hold_a_bitmap_is_one_panel(addition, can_hold_bitmap):
    assert shown("x.eps", EPS + addition).panels == ((0, 0, 1, 1),) * can_hold_bitmap


def test_without_ghostscript(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RenderError, match="install Ghostscript"):
        shown("x.eps", EPS).render()
    converted = only_figure(r"\includegraphics{x}", files={"x.eps": EPS, "x-eps-converted-to.pdf": pdf("b")})
    assert (converted.graphics, colour_at(converted.render(), 0.5, 0.5)) == (("x.eps",), "b")
