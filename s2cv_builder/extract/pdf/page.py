"""Reads the text of a page as lines."""

from dataclasses import dataclass, replace
from statistics import mode
from typing import Any

import pymupdf
from pymupdf import mupdf

from s2cv_builder.extract.pdf.geometry import Rect
from s2cv_builder.extract.pdf.labels import may_open_figure_caption
from s2cv_builder.extract.raster import replay

# Fonts, those for maths above all, declare wild heights; these shares of the size fit the ink.
ASCENT = 0.75
DESCENT = 0.22
HORIZONTAL = 0.999  # the cosine of a line's slope
MIN_SIZE_PT = 0.1  # distances are divided by the size
MAX_SPACE_EM = 0.6  # columns, cells and labels are further apart
MAX_INDEX_EM = 5.0  # the width of a superscript
MIN_PROSE_CHARS = 30  # a line this long is no axis label or table cell
SIZE_TOLERANCE = 0.06  # font expansion varies the size within a paragraph by up to 2%, Word by 4%
ALIGNED_PT = 3.0  # margin kerning and hanging punctuation move a line's edge this far
# Old fonts name no letters, but their character codes are often ASCII.
_TEXT_FLAGS = pymupdf.TEXT_CLIP | pymupdf.TEXT_USE_CID_FOR_UNKNOWN_UNICODE
_TURNS_BY_DIRECTION = {(1, 0): 0, (0, -1): 1, (-1, 0): 2, (0, 1): 3}
# Word prints maths in the Symbol font, whose glyphs it files under private code points.
_SYMBOL_FONT = {0xF000 + code: code for code in range(0x20, 0x40)} | {
    0xF000 + ord(key): ord(letter)
    for key, letter in zip("abcdefghklmnpqrstuwxyzDFGLPQSW", "αβχδεφγηκλμνπθρστυωξψζΔΦΓΛΠΘΣΩ", strict=True)
}


@dataclass(frozen=True, slots=True, eq=False)
class Line:
    text: str
    box: Rect
    size: float  # the font size of most of it
    font: str  # the font of most of it
    first_font: str  # a label is often set apart in bold
    block: int  # MuPDF's guess at the paragraph
    turns: int  # the clockwise quarter turns of the page that make it read upright

    @property
    def is_long(self) -> bool:
        return len(self.text) >= MIN_PROSE_CHARS and self.turns == 0

    def has_size_of(self, other: "Line") -> bool:
        return abs(self.size - other.size) <= SIZE_TOLERANCE * max(self.size, other.size)

    @property
    def family(self) -> str:
        """Enough of the font's name to match its bold and italic."""
        return self.font[:2] if self.font.startswith(("CM", "SF")) else self.font[:5]


@dataclass(frozen=True)
class Page:
    index: int
    box: Rect
    lines: list[Line]  # in the order of drawing, which is mostly that of reading
    turns: int = 0  # clockwise quarter turns from the page as it is displayed

    @property
    def text_turns(self) -> int:
        """The turns from the page as displayed that stand most of its text upright."""
        long = [line.turns for line in self.lines if len(line.text) >= MIN_PROSE_CHARS]
        return (self.turns + mode(long or [0])) % 4

    @property
    def caption_turns(self) -> set[int]:
        """The same for each direction in which a figure caption may run."""
        return {(self.turns + line.turns) % 4 for line in self.lines if may_open_figure_caption(line.text)}


def read_page(index: int, drawing: pymupdf.DisplayList, turns: int = 0) -> Page:
    """The visible text, after `turns` clockwise quarter turns of the page."""
    box = Rect(*drawing.rect).turned(turns)
    text = mupdf.FzStextPage(mupdf.FzRect(*box))
    replay(
        drawing,
        mupdf.fz_new_stext_device(text, mupdf.FzStextOptions(_TEXT_FLAGS)),
        mupdf.fz_rotate(90 * turns),
        box,
    )
    lines: list[Line] = []
    paragraph = 0
    for block in pymupdf.TextPage(text).extractDICT()["blocks"]:
        paragraph += 1
        for raw in block.get("lines", ()):
            line = _read_line(raw, paragraph)
            if line and lines and _runs_on(lines[-1], line):
                lines[-1] = _joined(lines[-1], line)
                paragraph = lines[-1].block
            elif line:
                lines.append(line)
    return Page(index, box, lines, turns)


def _runs_on(left: Line, right: Line) -> bool:
    """MuPDF breaks a line, and its paragraph, at fractions and at stacked indices."""
    size = max(left.size, right.size)
    # A subscript goes back to where the superscript began, which may be a whole formula.
    overlap_em = MAX_INDEX_EM if right.size < left.size and not right.has_size_of(left) else 2
    return (
        -overlap_em * size < right.box.x0 - left.box.x1 < MAX_SPACE_EM * size
        and right.box.x0 > left.box.x0
        and abs(right.box.mid_y - left.box.mid_y) < 0.8 * size
        and left.turns == right.turns == 0
        and not (may_open_figure_caption(left.text) and may_open_figure_caption(right.text))
    )


def _joined(left: Line, right: Line) -> Line:
    main = max(left, right, key=lambda line: (round(line.size), len(line.text)))
    box = main.box._replace(x0=left.box.x0, x1=max(left.box.x1, right.box.x1))
    return replace(left, text=f"{left.text} {right.text}", box=box, size=main.size, font=main.font)


def _read_line(raw: dict[str, Any], block: int) -> Line | None:
    spans = [span for span in raw["spans"] if span["alpha"] and not span["text"].isspace()]
    if not spans:
        return None
    main = max(spans, key=lambda span: len(span["text"]))
    size = max(main["size"], MIN_SIZE_PT)
    dx, dy = raw["dir"]
    x0, y0, x1, y1 = raw["bbox"]
    if dx > HORIZONTAL:
        baseline = main["origin"][1]
        x0, x1 = spans[0]["bbox"][0], spans[-1]["bbox"][2]
        y0, y1 = baseline - ASCENT * size, baseline + DESCENT * size
    text = "".join([span["text"] for span in raw["spans"]]).strip()
    if not text.isascii():
        text = text.translate(_SYMBOL_FONT).strip() or text
    turns = _TURNS_BY_DIRECTION.get((round(dx), round(dy)), 2)  # diagonal text is never a caption
    return Line(text, Rect(x0, y0, x1, y1), size, main["font"], spans[0]["font"], block, turns)
