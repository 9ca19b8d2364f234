"""The tree that a document is read into: macros are expanded, and lengths are in points."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Anchor = tuple[float, float]  # a point of a box, in fractions from its bottom left
Colour = tuple[int, int, int]
Baseline = Literal["t", "c", "b"]  # which part of a box sits on the surrounding line
ReferenceForm = Literal["number", "named", "sub", "letter"]  # "2a", "Figure 2a", "(a)", "a"
# Alignments are the share of the spare room that goes before the content.
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
BLACK = (0, 0, 0)
OPERATOR_SPACE = "\N{THIN SPACE}"  # follows a name such as "log"; it prints only before a letter or digit


class Style(NamedTuple):
    size: float = 10.0
    bold: bool = False
    italic: bool = False
    colour: Colour = BLACK
    math: bool = False
    align: float = LEFT

    def with_math(self, math: bool) -> "Style":
        """Each `$` needs this, and `_replace` is three times slower."""
        return Style(self.size, self.bold, self.italic, self.colour, math, self.align)


class Target(NamedTuple):
    """What a \\label names."""

    kind: str
    number: str
    figure: int | None = None  # the `serial` of the figure that it is, or is a part of
    letter: str = ""  # of a sub-figure


@dataclass(slots=True)
class Text:
    text: str
    style: Style


@dataclass(slots=True)
class Reference:
    labels: list[str]
    form: ReferenceForm
    style: Style


@dataclass(slots=True)
class Space:
    width: float
    stretch: float = 0.0  # the weight of an infinite stretch; centring has weight 1


@dataclass(slots=True)
class Break:
    """The end of a line or of a paragraph."""

    style: Style
    paragraph: bool = True
    skip: float = 0.0


@dataclass(slots=True)
class VerticalSpace:
    height: float


@dataclass(slots=True)
class Rule:
    width: float
    height: float
    colour: Colour


@dataclass(slots=True)
class Graphic:
    name: str  # as the author wrote it
    path: str | None  # None where the archive has no such file
    page: int = 0
    trim: tuple[float, ...] = ()  # left, bottom, right, top
    trim_shares: tuple[float, ...] = ()  # further, in shares of the graphic's own size
    viewport: tuple[float, ...] = ()  # x0, y0, x1, y1 from the bottom left
    clip: bool = False
    frames: tuple[str, ...] = ()  # the paths of an animation's other frames


@dataclass(slots=True)
class Parent:
    children: list["Node"]


@dataclass(slots=True)
class Script(Parent):
    raised: bool


@dataclass(slots=True)
class Line(Parent):
    """Content that is never broken, like \\mbox."""

    width: float | None = None
    align: float = CENTRE


@dataclass(slots=True)
class Block(Parent):
    """Paragraphs in a box, like a minipage. With no width, it is as wide as its widest line."""

    width: float | None = None
    baseline: Baseline = "c"
    height: float | None = None
    content_align: float = CENTRE  # from the top, where there is a height
    shrinks: bool = False  # lines break at the width, but the box is only as wide as they are


@dataclass(slots=True)
class Display(Parent):
    """Paragraphs set apart at the full width, like the center environment."""


@dataclass(slots=True)
class Float(Parent):
    kind: str
    width: float


@dataclass(slots=True)
class Caption(Parent):
    target: Target
    mark: str = ""  # printed before a sub-caption: "(a)"
    style: Style = field(default_factory=Style)


@dataclass(slots=True)
class Scaled(Parent):
    x: float
    y: float


@dataclass(slots=True)
class Resized(Parent):
    width: float | None
    height: float | None
    keep_aspect: bool = False
    only_shrink: bool = False


@dataclass(slots=True)
class Rotated(Parent):
    degrees: float  # anticlockwise
    origin: str = ""  # graphicx's letters: l, r, c, t, b


@dataclass(slots=True)
class Raised(Parent):
    points: float = 0.0
    heights: float = 0.0  # further, in multiples of the content's own height
    smash: bool = False  # takes no vertical room


@dataclass(slots=True)
class Framed(Parent):
    padding: float
    thickness: float
    colour: Colour
    fill: Colour | None = None


@dataclass(slots=True)
class Phantom(Parent):
    wide: bool
    tall: bool


@dataclass(slots=True)
class Cell(Parent):
    columns: int = 1
    rows: int = 0  # those that a \multirow is centred on; negative where they are above it
    align: float = LEFT
    before: float = 0.0
    after: float = 0.0


@dataclass(slots=True)
class Row(Parent):
    skip: float = 0.0


@dataclass(slots=True)
class Table(Parent):
    strut: float  # the least height of a row
    baseline: Baseline = "c"
    width: float | None = None


class Point(NamedTuple):
    """In a Picture, y upwards: from its origin, or from a point on an earlier Placed."""

    x: float = 0.0
    y: float = 0.0
    node: str = ""
    anchor: Anchor = (0.5, 0.5)


@dataclass(slots=True)
class Placed(Parent):
    at: Point = field(default_factory=Point)
    anchor: Anchor | None = None  # the point of the content that is put there; None is its baseline's start
    name: str = ""
    padding: float = 0.0
    least_size: tuple[float, float] = (0.0, 0.0)
    around: tuple[str, ...] = ()  # TikZ's `fit`: it spans these earlier nodes
    is_known: bool = True  # False where the position could not be read


@dataclass(slots=True)
class Picture(Parent):
    size: tuple[float, float] | None = None  # None fits the content
    origin: tuple[float, float] = (0.0, 0.0)


@dataclass(slots=True)
class Overlay(Parent):
    """overpic: Placed children over the first one."""

    is_relative: bool  # coordinates are shares of its longer side


Node = Text | Reference | Space | Break | VerticalSpace | Rule | Graphic | Parent


@dataclass
class Document:
    body: list[Node] = field(default_factory=list)
    labels: dict[str, Target] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    inserted_pdf: str = ""  # a file whose pages become pages of the document


def walk(nodes: list[Node], with_phantoms: bool = False) -> Iterator[Node]:
    """Every node that prints, parents first, in reading order."""
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Parent) and (with_phantoms or not isinstance(node, Phantom)):
            pending += node.children[::-1]
