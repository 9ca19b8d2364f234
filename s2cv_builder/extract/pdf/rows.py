"""Follows a caption from its label to its last word, row by row."""

from collections.abc import Sequence
from dataclasses import dataclass

from s2cv_builder.extract.pdf.geometry import Rect, enclose
from s2cv_builder.extract.pdf.labels import may_open_caption, parse_label
from s2cv_builder.extract.pdf.layout import Layout
from s2cv_builder.extract.pdf.page import Line

# Distances are in ems of the caption's font.
WORD_GAP_EM = 2.0  # the most that justifying a narrow caption stretches a space
LABEL_GAP_EM = 4.0  # a tab after the label, or an indent
LINE_GAP_EM = 0.65  # between the rows of a single-spaced paragraph
DOUBLE_SPACED_GAP_EM = 1.6
EVEN_LEADING_EM = 0.15  # rows of one paragraph are evenly spaced to within this
INDEX_SIZE = 0.8  # indices and the parts of a fraction are smaller than this share of their row
MAX_LABEL_CHARS = len("Figure A.10:")


@dataclass(frozen=True)
class Row:
    """Lines side by side, which MuPDF has kept apart because of a wide space."""

    lines: tuple[Line, ...]

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def box(self) -> Rect:
        return enclose(line.box for line in self.lines)

    @property
    def main(self) -> Line:
        return _longest(self.lines)

    def gap_em(self, below: "Row") -> float:
        return (below.main.box.y0 - self.main.box.y1) / self.main.size


def row_from(start: Line, lines: Sequence[Line], layout: Layout) -> Row:
    """`start` and what goes on to the right of it."""
    row = Row((start,))
    beside = [line for line in lines if _level(line, start) and line.box.x0 > start.box.x0]
    for line in sorted(beside, key=lambda line: line.box):
        gap = start.box._replace(x0=row.box.x1, x1=line.box.x0)
        if may_open_caption(start.text) and len(row.text) <= MAX_LABEL_CHARS:
            is_near = gap.width <= LABEL_GAP_EM * start.size
        else:
            is_near = gap.width <= WORD_GAP_EM * start.size and line.block == start.block
        if not is_near or _opens_caption(line) or (gap.width > start.size and layout.crosses_gutter(gap)):
            break
        row = Row((*row.lines, line))
    return row


def caption_rows(first: Row, lines: Sequence[Line], layout: Layout) -> list[Row]:
    rows = _column_from(first, lines, layout)
    # Some journals set the caption of a wide figure in two columns.
    for following in lines[lines.index(rows[-1].lines[-1]) + 1 :][:1]:
        gutter = following.box.x0 - max(row.box.x1 for row in rows)
        if (
            len(rows) > 1
            and 0 < gutter < LABEL_GAP_EM * following.size
            and _level(following, first.main)
            and following.is_long
            and following.has_size_of(first.main)
            and not following.has_size_of(layout.body)
            and not _opens_caption(following)
        ):
            rows += _column_from(Row((following,)), lines, layout)
    return rows


def _column_from(first: Row, lines: Sequence[Line], layout: Layout) -> list[Row]:
    rows = [first]
    while (row := _row_below(rows, lines, layout)) and _goes_on(rows, row, layout):
        rows.append(row)
    return rows


def _longest(lines: Sequence[Line]) -> Line:
    return max(lines, key=lambda line: len(line.text))


def _level(a: Line, b: Line) -> bool:
    """Whether they stand in one row."""
    return a.box.y0 < b.box.y1 and b.box.y0 < a.box.y1 and a.box.overlap_y(b.box) > 0.4 * min(a.size, b.size)


def _opens_caption(line: Line) -> bool:
    label = parse_label(line.text)
    return label is not None and not label.opens_sentence


def _row_below(rows: list[Row], lines: Sequence[Line], layout: Layout) -> Row | None:
    last, box = rows[-1].main, enclose(row.box for row in rows)
    farthest = last.box.y1 + (DOUBLE_SPACED_GAP_EM + 1) * last.size
    below = [
        line
        for line in lines
        if last.box.y0 < line.box.y0 < farthest
        and line.box.mid_y > last.box.y1
        and line.box.overlap_x(box) > 0
        and line not in rows[-1].lines
    ]
    if not below:
        return None
    # An index or a numerator can stand well above its row, so it must not decide where the row is.
    top = min(below, key=lambda line: line.box.y1 + 2 * last.size * (line.size < INDEX_SIZE * last.size))
    main = _longest([line for line in below if line is top or _level(line, top)])
    *left, right = sorted(
        (line for line in below if line is main or _level(line, main)), key=lambda line: line.box
    )
    return Row((*left, *row_from(right, lines, layout).lines))


def _goes_on(rows: list[Row], row: Row, layout: Layout) -> bool:
    last = rows[-1]
    gap_em = last.gap_em(row)
    if (label := parse_label(last.text)) and not label.rest and len(rows) == 1:
        return gap_em < DOUBLE_SPACED_GAP_EM and not _opens_caption(row.lines[0])
    step = _Step(rows, row, layout)
    if step.changes_size or step.starts_another_caption or step.starts_heading_or_body:
        return False
    # Tall maths, or double spacing in the captions alone, opens a gap in mid-sentence.
    may_be_wide = step.is_mid_sentence and not layout.is_body_type(row.main)
    return gap_em <= (DOUBLE_SPACED_GAP_EM if may_be_wide else LINE_GAP_EM) or not step.is_spaced_out


class _Step:
    """The signs that a caption ends between its last row so far and the next."""

    def __init__(self, rows: list[Row], row: Row, layout: Layout) -> None:
        self.rows, self.last, self.next, self.layout = rows, rows[-1], row, layout
        usual_gap_em = rows[-2].gap_em(self.last) if len(rows) > 1 else layout.line_gap_em
        self.is_spaced_out = self.last.gap_em(row) > usual_gap_em + EVEN_LEADING_EM
        self.is_new_block = row.main.block != self.last.main.block
        self.ends_sentence = self.last.text.endswith(".")
        self.shortfall_em = (row.box.x1 - self.last.box.x1) / self.last.main.size
        # A ragged or centred row also ends early where the next word is too long for it.
        next_word_share = (len(row.text.partition(" ")[0]) + 1) / len(row.text)
        is_full = not self.ends_sentence and self.last.box.width > (1 - next_word_share) * row.box.width
        self.stops_short = self.shortfall_em > WORD_GAP_EM and not (is_full and row.main.is_long)
        self.is_mid_sentence = row.text[0].islower() and not (self.ends_sentence or self.stops_short)

    @property
    def changes_size(self) -> bool:
        last, following = self.last.main, self.next.main
        grows = following.size > last.size and (self.is_spaced_out or not self.is_mid_sentence)
        return not following.has_size_of(last) and (self.is_new_block or grows)

    @property
    def starts_another_caption(self) -> bool:
        is_break = self.is_new_block or (self.ends_sentence and self.stops_short)
        label = parse_label(self.next.text)
        return label is not None and not label.opens_sentence and (is_break or label.delimiter == ":")

    @property
    def starts_heading_or_body(self) -> bool:
        """Word, and LaTeX short of space, let the text follow a caption as closely as its own rows do."""
        line, box, body = self.next.main, self.next.box, self.layout.body
        if line.size < body.size and not line.has_size_of(body):
            return False
        is_new_font = self.is_new_block and all(line.font != row.main.font for row in self.rows)
        if is_new_font and self.is_spaced_out and not self.next.text[0].islower():
            return True
        if not self.layout.is_body_type(line):
            return False
        if self.ends_sentence and self.is_spaced_out and len(self.rows) > 1:
            return True
        if self.layout.widen_to_columns(box).x1 - box.x1 > line.size:
            return False  # the body would fill the column
        is_offset = abs(box.x0 - self.last.box.x0) > line.size / 2
        was_centred = len(self.rows) == 1 and self.ends_sentence and is_offset and self.shortfall_em > 1
        return was_centred or (self.stops_short and (self.is_spaced_out or is_offset or is_new_font))
