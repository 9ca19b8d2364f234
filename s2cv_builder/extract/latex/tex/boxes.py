"""Boxes: sized, turned, raised and framed."""

import re

from s2cv_builder.extract.latex.nodes import (
    BLACK,
    CENTRE,
    LEFT,
    RIGHT,
    Baseline,
    Block,
    Break,
    Display,
    Framed,
    Line,
    Node,
    Phantom,
    Raised,
    Resized,
    Rotated,
    Rule,
    Scaled,
)
from s2cv_builder.extract.latex.tex.engine import Builtins, Engine
from s2cv_builder.extract.latex.tex.quantities import (
    evaluate,
    read_box_name,
    read_length,
    read_quantity,
    saved_box,
    scan,
)
from s2cv_builder.extract.latex.tex.tokens import Tokens, key_values
from s2cv_builder.extract.latex.tex.typography import read_colour

builtins = Builtins()

ALIGNMENTS = {"l": LEFT, "t": LEFT, "c": CENTRE, "r": RIGHT, "b": RIGHT}
BASELINES: dict[str, Baseline] = {"t": "t", "c": "c", "b": "b"}
_RULE_SIDE = re.compile(r" *(?:width|height|depth)")
_AS_A_PAGE = ("\\textwidth", "\\linewidth", "\\columnwidth", "\\linewidth")  # two assignments
_OWN_HEIGHTS = ("\\height", "\\totalheight")


def read_position(tex: Engine) -> str:
    return tex.string(tex.read_optional() or ()).lstrip("!")[:1]


def _parse_text_argument(tex: Engine) -> list[Node]:
    return tex.parse(["\\math@off", *tex.read_argument()])


@builtins.command("makebox")
def _make_box(tex: Engine) -> None:
    in_picture = tex.read_optional("(", ")") is not None
    width = None if in_picture else tex.read_optional()
    position = tex.string(tex.read_optional() or ())
    align = LEFT if "l" in position else RIGHT if "r" in position else CENTRE
    is_natural = width is None or "\\width" in width
    points = 0.0 if in_picture else None if is_natural else evaluate(tex, width or ())
    tex.nodes.append(Line(_parse_text_argument(tex), points, align))


@builtins.command("hbox vbox vtop vcenter")
def _primitive_box(tex: Engine) -> None:
    kind = tex.token
    size = read_quantity(tex) if tex.take("t") and tex.take("o") else None
    if tex.take("\\bgroup"):
        tex.open_scope()
    elif kind == "\\hbox":
        tex.nodes.append(Line(_parse_text_argument(tex), size, LEFT))
    else:
        width = tex.value("\\linewidth")
        baseline: Baseline = "t" if kind == "\\vtop" else "c" if kind == "\\vcenter" else "b"
        tex.nodes.append(Block(tex.parse(tex.read_argument(), width), width, baseline, shrinks=True))


@builtins.command("minipage parbox varwidth")
def _paragraph_box(tex: Engine) -> None:
    kind = tex.token
    position = read_position(tex)
    height = evaluate(tex, tex.read_optional() or ()) or None
    content_align = ALIGNMENTS.get(read_position(tex) or position, CENTRE)
    width = read_length(tex)
    outer = tex.style
    tex.restyle(align=LEFT, math=False)
    if kind == "\\parbox":
        children = tex.parse(tex.read_argument(), width)
    else:
        tex.push(_AS_A_PAGE)
        children = tex.parse_until(f"\\end{kind[1:]}", width=width)
    tex.style = outer
    baseline = BASELINES.get(position, "c")
    tex.nodes.append(Block(children, width, baseline, height, content_align, shrinks=kind == "\\varwidth"))


@builtins.command("shortstack")
def _stack(tex: Engine) -> None:
    """`\\shortstack[alignment][baseline]{lines}`; the second option serves the prelude's look-alikes."""
    position = tex.string(tex.read_optional() or ())
    baseline = BASELINES.get(read_position(tex), "b")
    align = "\\raggedright" if "l" in position else "\\raggedleft" if "r" in position else "\\centering"
    tex.nodes.append(Block(tex.parse([align, *tex.read_argument(), "\\par"]), None, baseline))


@builtins.command("display@")
def _display(tex: Engine) -> None:
    tex.nodes.append(Display(tex.parse_until("\\enddisplay@", width=tex.value("\\linewidth"))))


@builtins.command("resizebox")
def _resize_box(tex: Engine) -> None:
    tex.take("*")
    width, height = (_requested_size(tex, tex.read_argument()) for _ in range(2))
    tex.nodes.append(Resized(_parse_text_argument(tex), width, height))


def _requested_size(tex: Engine, tokens: Tokens) -> float | None:
    return evaluate(tex, tokens) or None  # `!`, \width and \height all come to nothing


@builtins.command("scalebox")
def _scale_box(tex: Engine) -> None:
    x = read_length(tex)
    y = evaluate(tex, tex.read_optional() or ()) or x
    tex.nodes.append(Scaled(_parse_text_argument(tex), x or 1.0, y or 1.0))


@builtins.command("rotatebox")
def _rotate_box(tex: Engine) -> None:
    origin = tex.string(tex.read_options().get("origin", ()))
    degrees = read_length(tex)
    tex.nodes.append(Rotated(_parse_text_argument(tex), degrees, origin))


@builtins.command("turn")
def _turn(tex: Engine) -> None:
    degrees = read_length(tex)
    tex.nodes.append(Rotated(tex.parse_until("\\endturn"), degrees))


@builtins.command("raisebox")
def _raise_box(tex: Engine) -> None:
    lift = tex.read_argument()
    # The lift is linear in the content's height, which only the layout knows.
    points, with_unit_height = (
        evaluate(tex, [own if token in _OWN_HEIGHTS else token for token in lift])
        for own in ("\\z@", "\\b@p")
    )
    smash = tex.read_optional() is not None
    tex.read_optional()
    tex.nodes.append(Raised(_parse_text_argument(tex), points, with_unit_height - points, smash))


@builtins.command("raise lower")
def _shift_box(tex: Engine) -> None:
    direction = 1 if tex.token == "\\raise" else -1
    lift = direction * read_quantity(tex)
    if tex.pending[-2:] == ["{", "\\hbox"]:
        tex.pending.pop()
        tex.nodes.append(Raised(_parse_text_argument(tex), lift))


@builtins.command("tcolorbox")
def _colour_box(tex: Engine) -> None:
    """Only its width is kept, and only in a figure: elsewhere it holds running text."""
    options = key_values(tex.read_optional() or ())
    if tex.string(["\\@captype"]).endswith("figure"):
        width = evaluate(tex, options.get("width", ["\\linewidth"]))
        tex.push(_AS_A_PAGE)
        box = Block(tex.parse_until("\\endtcolorbox", width=width), width)
        tex.nodes += [box] if "nobeforeafter" in options else [Break(tex.style), box, Break(tex.style)]


@builtins.command("fcolorbox colorbox fbox")
def _frame(tex: Engine) -> None:
    kind = tex.token
    colour = read_colour(tex) if kind == "\\fcolorbox" else tex.style.colour if kind == "\\fbox" else BLACK
    fill = None if kind == "\\fbox" else read_colour(tex)
    thickness = 0.0 if kind == "\\colorbox" else tex.value("\\fboxrule")
    tex.nodes.append(Framed(_parse_text_argument(tex), tex.value("\\fboxsep"), thickness, colour, fill))


@builtins.command("phantom hphantom vphantom")
def _phantom(tex: Engine) -> None:
    direction = tex.token[1]
    tex.nodes.append(Phantom(tex.parse_argument(), wide=direction != "v", tall=direction != "h"))


@builtins.command("rule")
def _rule(tex: Engine) -> None:
    lift = evaluate(tex, tex.read_optional() or ())
    tex.nodes.append(Raised([Rule(read_length(tex), read_length(tex), tex.style.colour)], lift))


@builtins.command("hrule vrule")
def _primitive_rule(tex: Engine) -> None:
    while scan(tex, _RULE_SIDE):
        read_quantity(tex)


@builtins.command("sbox lrbox setbox")
def _save_box(tex: Engine) -> None:
    kind, is_global, name = tex.token, tex.next_is_global, read_box_name(tex)
    tex.next_is_global = False
    if kind == "\\lrbox":
        content, is_global = tex.parse_until("\\endlrbox"), True  # it must outlive its environment
    elif kind == "\\sbox":
        content = tex.parse_argument()
    else:
        tex.take("=")
        if tex.read_token() not in ("\\hbox", "\\vbox", "\\vtop") or tex.peek() != "{":
            return
        content = tex.parse_argument()
    tex.define(name, Line(content), is_global=is_global)


@builtins.command("usebox box copy unhbox unhcopy unvbox")
def _use_box(tex: Engine) -> None:
    tex.nodes += saved_box(tex)
