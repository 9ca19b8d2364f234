"""Sorts what is on a page into walls, which bound figures, and pieces, which make them up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from s2cv_builder.extract.pdf.captions import Caption
from s2cv_builder.extract.pdf.geometry import Boxes, Rect, clusters, enclose_boxes, touching
from s2cv_builder.extract.pdf.graphics import Graphics
from s2cv_builder.extract.pdf.layout import Layout
from s2cv_builder.extract.pdf.page import Page
from s2cv_builder.extract.pdf.prose import prose_lines

TOUCHING_PT = 2.0  # strokes this close are one drawing; figures side by side are further apart
RULE_PT = 3.0  # a graphic this thin is a rule
SPECK_PT = 12.0  # a graphic this small is a bullet, a symbol or an outlined letter
TABLE_ROW_PT = 26.0  # the height of a shaded row of two lines
MAX_SUBCAPTION_PT = 70.0  # six lines
MAX_CAPTION_GAP_PT = 30.0  # from a figure down to its caption, with a row of labels between
BACKDROP_SHARE = 0.1  # of the page's height: a bitmap that goes on so far below a caption is behind the text
MIN_BACKDROP_LINES = 20  # more than the white margin of a figure lies under
MAX_BANNER_PT = 72.0  # the coloured band that some journals print across the top
HEAD_RULE_GAP_PT = 10.0  # from a running head to the rule under it


class Kind(Enum):
    PICTURE = auto()  # a bitmap or a drawing
    GRID = auto()  # rules and shaded cells, as in a table
    RULE = auto()
    LETTERING = auto()
    BODY_TYPE = auto()  # a line in the font of the body that belongs to no paragraph


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    box: Rect
    kind: Kind

    @property
    def is_drawn(self) -> bool:
        return self.kind in (Kind.PICTURE, Kind.GRID)

    @property
    def is_text(self) -> bool:
        return self.kind in (Kind.LETTERING, Kind.BODY_TYPE)


@dataclass(frozen=True)
class Scene:
    pieces: list[Piece]
    walls: list[Rect]  # running text, heads and feet, and the captions


def read_scene(page: Page, graphics: Graphics, captions: Sequence[Caption], layout: Layout) -> Scene:
    caption_boxes = [caption.box for caption in captions]
    bitmaps = _without_backdrops(graphics.bitmaps, page, layout)
    drawn = list(_drawn_pieces(graphics.strokes, bitmaps, caption_boxes, page.box))
    # Text on a drawing moves with it, and needs no piece of its own.
    solid = [piece.box.padded(1) for piece in drawn if piece.is_drawn]
    lines = [
        line
        for line in page.lines
        if line not in layout.furniture
        and not any(box.holds_centre_of(line.box) for box in caption_boxes)
        and not any(box.contains(line.box) for box in solid)
    ]
    zones = list(_figure_zones(drawn, captions))
    outside = [line for line in lines if not any(zone.holds_centre_of(line.box) for zone in zones)]
    prose = prose_lines(outside, page, layout)

    furniture = [line.box for line in page.lines if line in layout.furniture]
    furniture += [piece.box for piece in drawn if _is_head_rule(piece, furniture, layout)]
    walls = [*furniture, *caption_boxes, *(line.box for line in lines if line in prose)]
    wall_boxes = np.array(walls).reshape(-1, 4)
    lettering = [
        Piece(line.box, Kind.BODY_TYPE if layout.is_body_type(line) else Kind.LETTERING)
        for line in lines
        if line not in prose
    ]
    return Scene([piece for piece in drawn if not _is_on_wall(piece.box, wall_boxes)] + lettering, walls)


def _without_backdrops(bitmaps: Boxes, page: Page, layout: Layout) -> Boxes:
    """A watermark reaches past both margins, and has the running text on it."""
    area = layout.text_area
    backdrops = []
    for index in np.flatnonzero((bitmaps[:, 0] < area.x0) & (bitmaps[:, 2] > area.x1)):
        box = Rect(*bitmaps[index])
        on_it = (line.is_long and layout.is_body_type(line) and box.contains(line.box) for line in page.lines)
        if sum(on_it) >= MIN_BACKDROP_LINES:
            backdrops.append(index)
    return np.delete(bitmaps, backdrops, axis=0)


def _figure_zones(drawn: list[Piece], captions: Sequence[Caption]) -> Iterator[Rect]:
    """From a caption up to the top of a picture just above it: any paragraph there is part of the figure."""
    for caption in (caption.box for caption in captions if caption.label.is_figure):
        for picture in (piece.box for piece in drawn if piece.kind is Kind.PICTURE):
            zone = Rect(caption.x0, picture.y0, caption.x1, caption.y0)
            if (
                -RULE_PT < caption.y0 - picture.y1 < MAX_SUBCAPTION_PT
                and picture.overlap_x(caption) > picture.width / 2
                and not any(zone.intersects(other.box) for other in captions)
            ):
                yield zone.padded(RULE_PT)


def _is_head_rule(piece: Piece, furniture: list[Rect], layout: Layout) -> bool:
    """The rule under a running head, or the banner behind it."""
    reach = HEAD_RULE_GAP_PT if piece.kind is Kind.RULE else -RULE_PT
    return (
        piece.box.width >= 0.9 * layout.text_area.width
        and piece.box.height < MAX_BANNER_PT
        and any(piece.box.overlap_y(head) > -reach and piece.box.overlap_x(head) > 0 for head in furniture)
    )


def _is_on_wall(box: Rect, walls: Boxes) -> bool:
    """Underlines, highlights, link frames and the symbols in a caption go with their text."""
    under = [Rect(*wall) for wall in walls[touching(walls, _centre(box).padded(TOUCHING_PT))].tolist()]
    if box.height <= TABLE_ROW_PT:
        return any(wall.overlap_x(box) > box.width / 2 for wall in under)
    return any(wall.padded(TOUCHING_PT).contains(box) for wall in under)


def _centre(box: Rect) -> Rect:
    return Rect(box.mid_x, box.mid_y, box.mid_x, box.mid_y)


def _drawn_pieces(strokes: Boxes, bitmaps: Boxes, captions: list[Rect], page: Rect) -> Iterator[Piece]:
    for caption in captions:
        strokes = strokes[~touching(strokes, _centre(caption))]  # frames and backgrounds
        bitmaps = _cut_at(bitmaps, caption, page)
    boxes = np.concatenate([strokes, bitmaps])
    for group in clusters(boxes, TOUCHING_PT):
        members, is_bitmap = boxes[group], group >= len(strokes)
        outline = enclose_boxes(members)
        held = [caption for caption in captions if outline.holds_centre_of(caption)]
        if not held:
            yield from _split_between(Piece(outline, _kind(members, outline, is_bitmap.any())), captions)
            continue
        # A frame of four rules round both figure and caption, or a figure that wraps its caption.
        thin = (members[:, 2:] - members[:, :2]).min(axis=1) <= RULE_PT
        on_edge = ~touching(members, outline.padded(-RULE_PT - 1))
        inner = ~(thin & on_edge)
        if inner.all():
            top = outline.y0
            for caption in sorted(held, key=lambda caption: caption.y0):
                if caption.y0 > top:
                    yield Piece(outline._replace(y0=top, y1=caption.y0), Kind.PICTURE)
                top = max(top, caption.y1)
        else:
            yield from _drawn_pieces(members[inner & ~is_bitmap], members[inner & is_bitmap], captions, page)


def _cut_at(bitmaps: Boxes, caption: Rect, page: Rect) -> Boxes:
    """A caption can be printed on its picture's white margin, or on a watermark."""
    holds = touching(bitmaps, _centre(caption))
    is_backdrop = bitmaps[:, 3] - caption.y1 > BACKDROP_SHARE * page.height
    cut = bitmaps.copy()
    cut[holds, 3] = caption.y0
    return np.delete(cut, (holds & is_backdrop) | (cut[:, 3] <= cut[:, 1]), axis=0)


def _kind(members: Boxes, outline: Rect, has_bitmap: np.bool_) -> Kind:
    if min(outline.width, outline.height) <= RULE_PT:
        return Kind.RULE if outline.width > SPECK_PT else Kind.LETTERING
    if outline.height <= SPECK_PT and outline.width <= 4 * SPECK_PT:
        return Kind.LETTERING
    width, height = (members[:, 2:] - members[:, :2]).T
    is_ruling = (np.minimum(width, height) <= RULE_PT) | ((height <= TABLE_ROW_PT) & (width >= height))
    # Old TeX draws the rules of a table as bitmaps.
    return Kind.GRID if is_ruling.all() and (not has_bitmap or height.min() <= RULE_PT) else Kind.PICTURE


def _split_between(piece: Piece, captions: list[Rect]) -> Iterator[Piece]:
    """Two figures that touch, each over its own caption, part midway between the captions."""
    box = piece.box
    under = sorted(
        caption
        for caption in captions
        if box.x0 < caption.mid_x < box.x1 and -RULE_PT < caption.y0 - box.y1 < MAX_CAPTION_GAP_PT
    )
    for left, right in pairwise(under):
        if left.overlap_y(right) > 0:
            middle = (left.x1 + right.x0) / 2
            yield Piece(box._replace(x1=middle), piece.kind)
            box = box._replace(x0=middle)
    yield Piece(box, piece.kind)
