"""Content placed by coordinates, with \\put. Lines and shapes are not drawn."""

from s2cv_builder.extract.latex.nodes import (
    Caption,
    Graphic,
    Node,
    Overlay,
    Parent,
    Picture,
    Placed,
    Point,
    Rotated,
    Text,
    walk,
)
from s2cv_builder.extract.latex.tex.engine import Builtins, Engine, Register
from s2cv_builder.extract.latex.tex.inclusion import include
from s2cv_builder.extract.latex.tex.quantities import evaluate
from s2cv_builder.extract.latex.tex.skipping import skip_if_inert
from s2cv_builder.extract.latex.tex.tokens import split

builtins = Builtins()


def _read_point(tex: Engine) -> tuple[float, float]:
    x, y, *_ = *split(tex.read_optional("(", ")") or (), ","), []
    unit = tex.value("\\unitlength")
    return evaluate(tex, x, unit), evaluate(tex, y, unit)


@builtins.command("put")
def _put(tex: Engine) -> None:
    if tex.nodes and isinstance(before := tex.nodes[-1], Text):
        before.text = before.text.rstrip(" ")
    at = Point(*_read_point(tex))
    tex.nodes.append(Placed(tex.parse_argument(), at))
    tex.skip_spaces()


def drawn(nodes: list[Node]) -> list[Node]:
    """Without the text of the drawing commands, which are not run."""
    return [
        node
        for node in nodes
        if isinstance(node, Placed | Picture | Caption)
        or (isinstance(node, Parent) and any(isinstance(inner, Graphic) for inner in walk([node])))
    ]


@builtins.command("picture")
def _picture(tex: Engine) -> None:
    size, origin = _read_point(tex), _read_point(tex)
    tex.nodes.append(Picture(drawn(tex.parse_until("\\endpicture")), size, origin))


@builtins.command("pgfpicture pspicture")
def _drawing(tex: Engine) -> None:
    name = tex.token[1:]
    skip_if_inert(tex, name)
    tex.nodes.append(Picture(drawn(tex.parse_until(f"\\end{name}"))))


@builtins.command("pgftext")
def _pgf_text(tex: Engine) -> None:
    """How matplotlib's PGF files place their labels and bitmaps."""
    options = tex.read_options()
    x, y = (evaluate(tex, options.get(axis, [f"\\pgf@shift@{axis}"])) for axis in "xy")
    across = 0.0 if "left" in options else 1.0 if "right" in options else 0.5
    up = 0.0 if options.keys() & {"bottom", "base"} else 1.0 if "top" in options else 0.5
    content = tex.parse_argument()
    if degrees := evaluate(tex, options.get("rotate", ())):
        content = [Rotated(content, degrees)]
    for _ in range(round(degrees / 90) % 4):  # the anchor turns with the text
        across, up = 1 - up, across
    tex.nodes.append(Placed(content, Point(x, y), (across, up)))


@builtins.command("overpic")
def _overpic(tex: Engine) -> None:
    options = tex.read_options()
    background = include(tex, tex.read_string(), options)
    if "abs" in options:
        tex.define("\\unitlength", Register(evaluate(tex, options.get("unit", ["\\unitlength"]))))
    else:
        tex.define("\\unitlength", Register(0.001 if "permil" in options else 0.01))
    children = [background, *drawn(tex.parse_until("\\endoverpic"))]
    tex.nodes.append(Overlay(children, is_relative="abs" not in options))
