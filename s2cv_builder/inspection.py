"""Pictures of what the extractor and the filter make of one paper, to show why a crop is wrong."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import pdfplumber
import pymupdf
from pdfplumber.utils.exceptions import PdfminerException
from PIL import Image, ImageDraw, ImageFont

from s2cv_builder.errors import BuildError, PaperError, RenderError, UsageError
from s2cv_builder.extract.dispatch import extract
from s2cv_builder.extract.figure import Box, Figure
from s2cv_builder.filter import judge
from s2cv_builder.inputs.files import PathLike
from s2cv_builder.settings import POINTS_PER_INCH, ExtractSettings

PAGE_DPI = 110
MAX_PAGE_SIDE_PX = 2400  # a poster stays a picture that opens at once
TEXT_PX = 14
MIN_CARD_WIDTH_PX = 640  # room for the caption under a small figure
PADDING_PX = 10
KEPT, DROPPED, CAPTION, PANEL = "#00892b", "#d40000", "#0050e0", "#ff9500"


def inspect_paper(paper: PathLike, out: PathLike) -> list[Path]:
    """Write a picture of each PDF page that has a figure, or of each LaTeX figure, and a report in text.

    Raises UsageError for a wrong path, and BuildError where the paper cannot be extracted.
    """
    paper, out, settings = Path(paper), Path(out), ExtractSettings()
    try:
        with paper.open("rb") as file:
            data = file.read(settings.limits.file_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {paper}: {error.strerror}") from error
    try:
        extraction = extract(data, settings)
    except PaperError as error:
        raise BuildError(f"{paper.name}: {error}") from error

    judged = [(figure, *_verdict(figure)) for figure in extraction.figures]
    is_pdf = any(figure.page is not None for figure in extraction.figures)
    report = [f"{verdict}\n{figure.caption}" for figure, verdict, _ in judged] or ["No figure was found."]
    written = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, picture in _pages(data, judged) if is_pdf else _cards(judged):
            written.append(out / f"{name}.png")
            picture.save(written[-1])
        written.append(out / "report.txt")
        written[-1].write_text("\n\n".join([*report, *extraction.notes]) + "\n", "utf-8")
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from error
    except PdfminerException as error:
        raise BuildError(f"{paper.name}: pdfplumber cannot draw its pages: {error}") from error
    return written


def _verdict(figure: Figure) -> tuple[str, str]:
    """In words, and as a colour."""
    name = f"Figure {figure.number}"
    try:
        verdict = judge(figure)
    except RenderError as error:
        return f"{name}: cannot be drawn ({error})", DROPPED
    if verdict.has_image:
        return f"{name}: kept, score {verdict.score:.2f}", KEPT
    return f"{name}: dropped, " + (f"score {verdict.score:.2f}" if figure.panels else "no bitmap"), DROPPED


def _pages(data: bytes, judged: Sequence[tuple[Figure, str, str]]) -> Iterator[tuple[str, Image.Image]]:
    with pdfplumber.open(io.BytesIO(data)) as pdf:
        for index in sorted({figure.page for figure, _, _ in judged if figure.page is not None}):
            page = pdf.pages[index]
            scale = min(PAGE_DPI / POINTS_PER_INCH, MAX_PAGE_SIDE_PX / max(page.width, page.height))
            picture = page.to_image(resolution=scale * POINTS_PER_INCH, antialias=True).original.convert(
                "RGB"
            )
            pen = ImageDraw.Draw(picture)
            for figure, verdict, colour in judged:
                if figure.page == index and figure.box and figure.caption_box:
                    box = _scaled(figure.box, scale)
                    _outline_panels(pen, figure.panels, box)
                    pen.rectangle(_scaled(figure.caption_box, scale), outline=CAPTION, width=2)
                    pen.rectangle(box, outline=colour, width=2)
                    _tag(pen, (box[0], max(0, box[1] - TEXT_PX - 4)), verdict, colour)
            yield f"page-{index + 1:03}", picture


def _cards(judged: Sequence[tuple[Figure, str, str]]) -> Iterator[tuple[str, Image.Image]]:
    """Each composed figure between its verdict and its caption."""
    for position, (figure, verdict, colour) in enumerate(judged, start=1):
        try:
            image = Image.fromarray(figure.render())
        except RenderError as error:
            image, verdict = (
                Image.new("RGB", (1, 1), "white"),
                f"Figure {figure.number}: cannot be drawn ({error})",
            )
        _outline_panels(ImageDraw.Draw(image), figure.panels, (0, 0, image.width - 1, image.height - 1))
        width = max(image.width, MIN_CARD_WIDTH_PX)
        caption = textwrap.wrap(figure.caption, width=int(width / (0.55 * TEXT_PX)))
        row_px = TEXT_PX + 5
        top = row_px + 2 * PADDING_PX
        bottom = top + image.height + PADDING_PX
        card = Image.new(
            "RGB", (width + 2 * PADDING_PX, bottom + row_px * len(caption) + PADDING_PX), "white"
        )
        card.paste(image, (PADDING_PX, top))
        pen = ImageDraw.Draw(card)
        _tag(pen, (PADDING_PX, PADDING_PX), verdict, colour)
        for row, text in enumerate(caption):
            pen.text((PADDING_PX, bottom + row * row_px), text, fill=CAPTION, font=_font())
        yield f"figure-{position:03}", card


def _scaled(box: Box, scale: float) -> Box:
    x0, y0, x1, y1 = box
    return x0 * scale, y0 * scale, x1 * scale, y1 * scale


def _outline_panels(pen: ImageDraw.ImageDraw, panels: Sequence[Box], figure: Box) -> None:
    left, top, right, bottom = figure
    width, height = right - left, bottom - top
    for x0, y0, x1, y1 in panels:
        pen.rectangle(
            (left + x0 * width, top + y0 * height, left + x1 * width, top + y1 * height), outline=PANEL
        )


def _tag(pen: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, colour: str) -> None:
    x, y = corner
    pen.rectangle((x, y, x + pen.textlength(text, font=_font()) + 6, y + TEXT_PX + 4), fill=colour)
    pen.text((x + 3, y + 1), text, fill="white", font=_font())


@cache
def _font() -> ImageFont.FreeTypeFont:
    """MuPDF's Helvetica has the Greek letters and maths signs that Pillow's own font lacks."""
    return ImageFont.truetype(io.BytesIO(pymupdf.Font("helv").buffer), TEXT_PX)
