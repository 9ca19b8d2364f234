"""Characters, fonts, colours, maths and spacing."""

import re
import unicodedata
from contextlib import suppress
from functools import cache

from PIL import ImageColor

from s2cv_builder.extract.latex.nodes import (
    BLACK,
    CENTRE,
    LEFT,
    OPERATOR_SPACE,
    RIGHT,
    Break,
    Colour,
    Script,
    Space,
    Text,
    VerticalSpace,
)
from s2cv_builder.extract.latex.tex.engine import Builtins, Engine
from s2cv_builder.extract.latex.tex.quantities import evaluate, read_length, read_quantity, read_skip

builtins = Builtins({"[": "[", "]": "]", "&": " ", "~": "\N{NO-BREAK SPACE}"})

_SIZES = {"tiny": 0.5, "scriptsize": 0.7, "footnotesize": 0.8, "small": 0.9, "normalsize": 1.0}
_SIZES |= {"large": 1.2, "Large": 1.44, "LARGE": 1.728, "huge": 2.074, "Huge": 2.488}
_SCRIPT_SIZE = 0.7
_FILL = 1e4  # \hfill overwhelms \hfil and centring
_ACCENTS = {
    "\u0300": "` grave",
    "\u0301": "' acute",
    "\u0302": "^ hat widehat",
    "\u0303": "~ tilde widetilde",
    "\u0304": "= bar overline",
    "\u0306": "u breve",
    "\u0307": ". dot",
    "\u0308": '" ddot',
    "\u030a": "r mathring",
    "\u030b": "H",
    "\u030c": "v check",
    "\u0323": "d",
    "\u0327": "c",
    "\u0328": "k",
    "\u0338": "not",
    "\u20d7": "vec overrightarrow",
}
# Where pylatexenc has no character, or one that reads badly in running text.
_SYMBOLS = {"%": "%", " ": " ", "-": "", "/": "", "|": "‖", "textasciicircum": "^", "textperiodcentered": "·"}
_SYMBOLS |= {"checkmark": "✓", "cmark": "✓", "xmark": "✗", "degree": "°", "S": "§", "P": "¶", "ddag": "‡"}
_SYMBOLS |= {"top": "⊤", "bot": "⊥", "ne": "≠", "gets": "←", "iff": "⇔", "implies": "⇒", "colon": ":"}
_SYMBOLS |= {"prime": "′", "lbrace": "{", "rbrace": "}", "lbrack": "[", "rbrack": "]", "textbar": "|"}
_SYMBOLS |= {"textless": "<", "textgreater": ">", "textunderscore": "_", "slash": "/", "copyright": "©"}
_SYMBOLS |= {
    "land": "∧",
    "lor": "∨",
    "neg": "¬",
    "Box": "□",
    "pounds": "£",
    "today": "",
    "lq": "‘",
    "rq": "’",
}
_SYMBOLS |= {name: name for name in ("arg", "det", "dim", "deg", "Pr", "mod", "TeX", "LaTeX")}
_SYMBOLS |= {"celsius": "°C", "triangle": "△", "bigstar": "★", "coloneqq": "≔"}
_DOUBLE_STRUCK = str.maketrans("CENQRZ", "ℂ𝔼ℕℚℝℤ")
_DINGBAT_CODES = range(33, 127)  # the Zapf Dingbats font's order is Unicode's
_CIRCLED_DIGITS = {172: "①", 182: "❶", 192: "➀", 202: "➊"}
# xcolor's primaries are brighter than the CSS colours of the same name.
_COLOURS = {"green": (0, 255, 0), "purple": (191, 0, 64), "orange": (255, 128, 0), "darkgray": (64, 64, 64)}
_PLACEHOLDER = re.compile(r"%|<.+>")  # how pylatexenc writes commands that take arguments
_DECIMAL = re.compile(r"\d{0,3}\.?\d{1,9}", re.ASCII)


@cache
def symbols() -> dict[str, str]:
    """The characters that control sequences print."""
    from pylatexenc.latex2text import get_default_latex_context_db  # slow, and PDF builds never need it

    specs = get_default_latex_context_db().iter_macro_specs()
    known = {spec.macroname: spec.simplify_repl for spec in specs if isinstance(spec.simplify_repl, str)}
    plain = {name: text for name, text in known.items() if not _PLACEHOLDER.search(text)}
    greek = {f"up{name}": text for name, text in plain.items() if "α" <= text <= "ω"}
    return {
        f"\\{name}": text + OPERATOR_SPACE * (name == text and name.isalpha())
        for name, text in (greek | plain | _SYMBOLS).items()
    }


def _register_accent(mark: str, names: str) -> None:
    @builtins.command(names)
    def accent(tex: Engine) -> None:
        nodes = tex.parse_argument()
        if nodes and isinstance(first := nodes[0], Text) and (text := first.text.strip()):
            first.text = unicodedata.normalize("NFC", text[0].replace("ı", "i") + mark) + text[1:]
        tex.nodes += nodes


for _mark, _names in _ACCENTS.items():
    _register_accent(_mark, _names)


@builtins.command("mathbb mathds")
def _double_struck(tex: Engine) -> None:
    tex.nodes.append(Text(tex.read_string().translate(_DOUBLE_STRUCK), tex.style))


@builtins.command("ding")
def _dingbat(tex: Engine) -> None:
    code = int(read_length(tex))
    if code in _DINGBAT_CODES:
        tex.nodes.append(
            Text({72: "★", 108: "●", 110: "■", 115: "▲"}.get(code, chr(0x26E0 + code)), tex.style)
        )
    for start, one in _CIRCLED_DIGITS.items():
        if start <= code < start + 10:
            tex.nodes.append(Text(chr(ord(one) + code - start), tex.style))


@builtins.command("url nolinkurl path")
def _url(tex: Engine) -> None:
    tex.nodes.append(Text(tex.read_string(), tex.style))


@builtins.command("operand@")
def _operand(tex: Engine) -> None:
    """A numerator, denominator or radicand, in parentheses if it is a sum."""
    tokens = tex.read_argument()
    is_sum = any(sign in token[1:] for token in tokens for sign in "+-") or "+" in tokens
    tex.push(["(", *tokens, ")"] if is_sum else tokens)


@builtins.command("xspace")
def _xspace(tex: Engine) -> None:
    following = tex.peek()[:1]
    if following.isalnum() or following in ("(", "[", "$", "\\", "`", "+", "&", "="):
        tex.nodes.append(Text(" ", tex.style))


@builtins.command("onedot")
def _one_dot(tex: Engine) -> None:
    if not tex.peek().startswith("."):
        tex.push([".", "\\xspace"])


@builtins.command("ignorespaces")
def _ignore_spaces(tex: Engine) -> None:
    tex.skip_spaces()


def _toggle_math(tex: Engine) -> None:
    if not tex.style.math and tex.peek() == "$":
        tex.pending.pop()
        tex.nodes += [Text(" ", tex.style), *tex.parse(["\\(", *(tex.read_until("$") or ())])]
        tex.take("$")
    else:
        tex.style = tex.style.with_math(not tex.style.math)


def _script(tex: Engine) -> None:
    character = tex.token
    if not tex.style.math:
        tex.nodes.append(Text(character, tex.style))
        return
    tex.skip_spaces()
    tex.push([token] if (token := tex.read_expanded()) else [])
    outer, tex.style = tex.style, tex.style._replace(size=tex.style.size * _SCRIPT_SIZE)
    tex.nodes.append(Script(tex.parse_argument(), raised=character == "^"))
    tex.style = outer


builtins.update({"$": _toggle_math, "^": _script, "_": _script})


def _register_style(names: str, **changes: object) -> None:
    builtins.command(names)(lambda tex: tex.restyle(**changes))


_register_style("( [ math@on", math=True)
_register_style(") ] math@off", math=False)
_register_style("bfseries bf boldmath", bold=True)
_register_style("itshape it em slshape sl", italic=True)
_register_style("normalfont rm upshape mdseries", bold=False, italic=False)
_register_style("centering Centering", align=CENTRE)
_register_style("raggedright RaggedRight", align=LEFT)
_register_style("raggedleft RaggedLeft", align=RIGHT)


def _register_size(name: str, factor: float) -> None:
    builtins.command(name)(lambda tex: tex.restyle(size=factor * tex.value("\\normal@size")))


for _name, _factor in _SIZES.items():
    _register_size(_name, _factor)


@builtins.command("fontsize")
def _font_size(tex: Engine) -> None:
    tex.restyle(size=abs(read_length(tex)) or tex.style.size)
    tex.read_argument()


def read_colour(tex: Engine) -> Colour:
    model = tex.string(tex.read_optional() or ())
    return _colour(tex, model, tex.read_string())


def _colour(tex: Engine, model: str, specification: str) -> Colour:
    if not model:
        return named_colour(tex, specification)
    if model == "HTML":
        return named_colour(tex, f"#{specification}")
    parts = [min(float(part) / (255 if model == "RGB" else 1), 1) for part in _DECIMAL.findall(specification)]
    if model == "cmyk" and len(parts) == 4:
        parts = [max(0, 1 - ink - parts[3]) for ink in parts[:3]]
    red, green, blue, *_ = (round(255 * part) for part in (parts or [0]) * 3)
    return red, green, blue


def named_colour(tex: Engine, expression: str) -> Colour:
    """A name, or a mixture such as `red!30!black`."""

    def lookup(name: str) -> Colour:
        name = tex.string([f"\\colour@{name}"]) or name
        with suppress(ValueError):
            red, green, blue, *_ = _COLOURS.get(name) or ImageColor.getrgb(name)
            return red, green, blue
        return BLACK

    first, *mixture = expression.replace(" ", "").split("!")
    colour = lookup(first)
    for percent, name in zip(mixture[::2], [*mixture[1::2], "white"], strict=False):
        share = min(float(percent) / 100, 1) if _DECIMAL.fullmatch(percent) else 1
        red, green, blue = (
            round(a * share + b * (1 - share)) for a, b in zip(colour, lookup(name), strict=True)
        )
        colour = red, green, blue
    return colour


@builtins.command("color")
def _set_colour(tex: Engine) -> None:
    tex.restyle(colour=read_colour(tex))


@builtins.command("definecolor providecolor colorlet")
def _define_colour(tex: Engine) -> None:
    has_model = tex.token != "\\colorlet"
    tex.read_optional()
    name, model = tex.read_string(), tex.read_string() if has_model else ""
    tex.set_text(f"\\colour@{name}", "rgb({},{},{})".format(*_colour(tex, model, tex.read_string())))


@builtins.command("par")
def _paragraph(tex: Engine) -> None:
    if tex.style.math:
        tex.style = tex.style.with_math(False)
    tex.nodes.append(Break(tex.style))


def read_line_skip(tex: Engine) -> float:
    """What follows `\\\\`."""
    tex.take("*")
    skip = tex.read_optional()
    return evaluate(tex, skip) if skip else 0.0


@builtins.command("\\ newline linebreak tabularnewline cr")
def _line_break(tex: Engine) -> None:
    tex.nodes.append(Break(tex.style, paragraph=False, skip=read_line_skip(tex)))


@builtins.command("hspace")
def _horizontal_space(tex: Engine) -> None:
    tex.take("*")
    length = tex.expanded(tex.read_argument())
    fills = any("fil" in token or token == "\\stretch" for token in length)
    tex.nodes.append(Space(0.0, _FILL) if fills else Space(evaluate(tex, length)))


@builtins.command("vspace addvspace")
def _vertical_space(tex: Engine) -> None:
    tex.take("*")
    tex.nodes.append(VerticalSpace(read_length(tex)))
    if len(tex.nodes) > 1 and isinstance(before := tex.nodes[-2], Text) and before.text.endswith(" "):
        tex.skip_spaces()


builtins.command("hskip kern mskip mkern")(lambda tex: tex.nodes.append(Space(read_skip(tex))))
builtins.command("vskip")(lambda tex: tex.nodes.extend([Break(tex.style), VerticalSpace(read_skip(tex))]))
builtins.command("hfill dotfill hrulefill")(lambda tex: tex.nodes.append(Space(0.0, _FILL)))
builtins.command("hfil hss")(lambda tex: tex.nodes.append(Space(0.0, 1.0)))


@builtins.command("penalty")
def _penalty(tex: Engine) -> None:
    read_quantity(tex)
