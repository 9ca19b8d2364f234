"""Floats, their captions and numbers, and the labels and references that name them."""

from itertools import pairwise

from s2cv_builder.extract.latex.nodes import (
    LEFT,
    Block,
    Caption,
    Float,
    Reference,
    ReferenceForm,
    Style,
    Target,
    VerticalSpace,
)
from s2cv_builder.extract.latex.tex.engine import Builtins, Engine
from s2cv_builder.extract.latex.tex.quantities import read_length
from s2cv_builder.extract.latex.tex.registers import CURRENT_TARGET, assign, printed_number, step
from s2cv_builder.extract.latex.tex.tokens import Tokens, key_values

builtins = Builtins()

_CAPTION_CALLS = {("\\caption", "{"), ("\\captionof", "{")}
_SUBCAPTION_SIZE = 0.8  # \footnotesize
_SUBFLOAT_GAP = VerticalSpace(5.0)  # between rows; packages use 5 to 15 points


@builtins.command("float@")
def _float(tex: Engine) -> None:
    """`\\float@{type}{width}`, up to \\endfloat@."""
    kind, width = tex.read_string(), read_length(tex)
    if not tex.document_depth:  # in the preamble, \figure is only being named to an unknown command
        return
    outer = tex.style
    tex.style = Style(size=tex.value("\\normal@size"))
    tex.open_scope()
    tex.set_text("\\@captype", kind)
    tex.push(["\\columnwidth", "\\linewidth"])
    _start_afresh(tex)
    serial = tex.numbering.serial
    children = tex.parse_until("\\endfloat@", width=width)
    _start_afresh(tex)
    tex.close_scope()
    tex.style = outer
    if kind != "title" or tex.numbering.serial > serial:  # a title and its logos are no part of a teaser
        tex.nodes.append(Float(children, kind, width))


def _start_afresh(tex: Engine) -> None:
    """Forget the sub-captions so far. A number that they reserved stays used up, as it does in print."""
    numbering = tex.numbering
    assign(tex, "\\c@subfigure", tex.value("\\c@subfigure") * numbering.continues)
    numbering.is_reserved, numbering.may_reserve = False, True
    numbering.caption_on_top = None
    numbering.graphics_before = tex.graphics_seen


def _number_figure(tex: Engine) -> Target:
    numbering = tex.numbering
    if not (numbering.continues or numbering.is_reserved):
        step(tex, "figure")
        numbering.serial += 1
    numbering.continues = False
    return Target("figure", printed_number(tex, "figure"), numbering.serial)


def keep_if_teaser(tex: Engine) -> Tokens:
    """Read an argument, and return it unless it has a caption, which is kept for \\maketitle to print.

    Every class has its own fields for the title block, and authors put a teaser into any of them.
    """
    argument = tex.read_argument()
    has_caption = any(pair in _CAPTION_CALLS for pair in pairwise(argument))
    if tex.protected or not has_caption or any(token[0] == "#" for token in argument):
        return argument
    tex.push(["\\appto", "\\@frontmatter", "{", *argument, "}"])
    return []


@builtins.command("front@matter")
def _front_matter(tex: Engine) -> None:
    keep_if_teaser(tex)


@builtins.command("ContinuedFloat")
def _continue_float(tex: Engine) -> None:
    tex.take("*")
    if tex.string(["\\@captype"]) == "figure":
        tex.numbering.continues = True
        assign(tex, "\\c@subfigure", tex.numbering.last_subfigure)


@builtins.command("captionsetup")
def _caption_setup(tex: Engine) -> None:
    tex.take("*")
    scope = tex.string(tex.read_optional() or ())
    options = {key: tex.string(value) for key, value in key_values(tex.expanded(tex.read_argument())).items()}
    if "subrefformat" in options:
        tex.set_text("\\subref@format", options["subrefformat"])
    if "type" in options and not tex.string(["\\@captype"]).startswith("sub"):
        tex.set_text("\\@captype", options["type"])
        if options["type"].startswith("sub"):
            tex.numbering.may_reserve = False
        else:
            _start_afresh(tex)
    if "labelformat" in options and (scope.startswith("sub") or tex.string(["\\@captype"]) == "subfigure"):
        tex.set_text("\\sub@format", options["labelformat"])


@builtins.command("caption")
def _caption(tex: Engine) -> None:
    is_numbered = not tex.take("*")
    tex.read_optional()
    text = tex.read_argument()
    kind = tex.string(["\\@captype"])
    if kind.startswith("sub") or not is_numbered:
        if kind.startswith("sub"):
            _reserve_number(tex)
        tex.nodes.append(_subcaption(tex, text, is_numbered))
        return
    if kind == "figure" and tex.document_depth:
        target = _number_figure(tex)
        tex.numbering.last_subfigure = tex.value("\\c@subfigure")
        is_on_top = tex.numbering.graphics_before == tex.graphics_seen
        _start_afresh(tex)
        tex.numbering.may_reserve = False
        tex.numbering.caption_on_top = target if is_on_top else None
    else:
        step(tex, kind)
        target = Target(kind, printed_number(tex, kind))
    tex.define(CURRENT_TARGET, target)
    tex.nodes.append(Caption(tex.parse(text), target))


@builtins.command("reserve@number")
def _reserve_number(tex: Engine) -> None:
    """The subcaption package steps the figure counter at the first sub-caption, not at the caption."""
    if tex.string(["\\@captype"]).endswith("figure") and tex.numbering.may_reserve:
        _number_figure(tex)
        tex.numbering.is_reserved = True


def _subcaption(tex: Engine, text: Tokens, is_numbered: bool) -> Caption:
    target, mark = Target("subfigure", ""), ""
    if is_numbered:
        step(tex, "subfigure")
        letter = printed_number(tex, "subfigure")
        figure = tex.numbering.caption_on_top or _coming_figure(tex)
        is_figure = "table" not in tex.string(["\\@captype"])
        target = Target("subfigure", figure.number + letter, figure.figure if is_figure else None, letter)
        tex.define(CURRENT_TARGET, target)
        parenthesised = letter if "(" in letter else f"({letter})"
        mark = (
            {"empty": "", "simple": letter}.get(tex.string(["\\sub@format"]), parenthesised) if letter else ""
        )
    outer = tex.style
    tex.style = Style(size=_SUBCAPTION_SIZE * tex.value("\\normal@size"))
    caption = Caption(tex.parse(text), target, mark, tex.style)
    tex.style = outer
    return caption


def _coming_figure(tex: Engine) -> Target:
    ahead = not (tex.numbering.continues or tex.numbering.is_reserved)
    current = tex.value("\\c@figure")
    assign(tex, "\\c@figure", current + ahead)
    number = printed_number(tex, "figure")
    assign(tex, "\\c@figure", current)
    return Target("figure", number, tex.numbering.serial + ahead)


@builtins.command("subfloat@")
def _subfloat(tex: Engine) -> None:
    """`\\subfloat@[list entry][caption]{content}`: a box as wide as its content, over its caption."""
    is_numbered = not tex.take("*")
    first, second = tex.read_optional(), tex.read_optional()
    text = first if second is None else second
    tex.open_scope()
    caption = _subcaption(tex, text or (), is_numbered)
    tex.restyle(align=LEFT)
    content = Block(tex.parse_argument(), baseline="b")
    tex.close_scope()
    tex.nodes.append(Block([content, *([] if text is None else [caption]), _SUBFLOAT_GAP], None, "t"))


@builtins.command("label")
def _label(tex: Engine) -> None:
    tex.read_optional()
    label = tex.read_string()
    if isinstance(target := tex.meanings.get(CURRENT_TARGET), Target):
        tex.document.labels[label] = target


def _register_reference(names: str, form: ReferenceForm) -> None:
    @builtins.command(names)
    def reference(tex: Engine) -> None:
        tex.take("*")
        text = tex.read_string()
        labels = [label.strip() for label in text.split(",")] if form == "named" else [text]
        is_bare = form == "sub" and tex.string(["\\subref@format"]) == "simple"
        tex.nodes.append(Reference(labels, "letter" if is_bare else form, tex.style))


_register_reference("ref vref labelcref", "number")
_register_reference("autoref Autoref cref Cref fref Fref prettyref", "named")
_register_reference("subref", "sub")


@builtins.command("citation@")
def _citation(tex: Engine) -> None:
    tex.nodes.append(Reference([], "number", tex.style))
