"""Reads numbers and lengths, with the arithmetic of e-TeX and of the calc package."""

import math
import re

from s2cv_builder.extract.latex.nodes import Line, Node, walk
from s2cv_builder.extract.latex.tex.engine import Engine, Register
from s2cv_builder.extract.latex.tex.tokens import NOT_TEXT, Tokens

# Lengths are kept in PDF points, which TeX calls bp.
PT = 72 / 72.27
UNITS = {"pt": PT, "bp": 1.0, "px": 1.0, "in": 72.0, "cm": 72 / 2.54, "mm": 72 / 25.4, "pc": 12 * PT}
UNITS |= {"dd": 1.07 * PT, "cc": 12.84 * PT, "sp": PT / 65536}
_FONT_UNITS = {"em": 1.0, "ex": 0.45, "mu": 1 / 18}
_LARGEST = 2.0**31  # TeX's own bound
_NODE_COST = 10  # laying a node out takes as long as reading this many tokens
_BOX_SIDES = {"\\wd": 0, "\\ht": 1, "\\dp": 2}
_CONTENT_SIDES = {"\\widthof": 0, "\\heightof": 1, "\\totalheightof": 1, "\\depthof": 2}
_LOOKAHEAD_CHARACTERS = 40  # longer than any number with its unit

_UNIT = rf"(?:true *)?({'|'.join(UNITS | _FONT_UNITS)}|fil+) ?"
_NO_WORD = r"(?!(?-i:[A-Z][a-z]))"  # `\looseness=-1 Input` has no inches
_COEFFICIENT = re.compile(
    rf"([-+ ]*)(?:(\d+(?:[.,]\d*)?|[.,]\d+) *(?:{_NO_WORD}{_UNIT})?)?", re.IGNORECASE | re.ASCII
)
_UNIT_ALONE = re.compile(f" *{_UNIT}")
_SUM = re.compile(r" *([-+])")
_PRODUCT = re.compile(r" *([*/])")
_OPENING, _CLOSING = re.compile(r" *\("), re.compile(r" *\)")
_STRETCH = re.compile(r" *(plus|minus)")
_EXPRESSIONS = ("\\dimexpr", "\\numexpr", "\\glueexpr")
_BRANCH_ENDS = ("\\else", "\\fi", "\\or")


def scan(tex: Engine, pattern: re.Pattern[str]) -> re.Match[str] | None:
    """Consume `pattern` from the characters ahead, expanding no further than the next space."""
    text = ""
    while len(text) < _LOOKAHEAD_CHARACTERS and not (text.endswith(" ") and text.strip("+- ")):
        token = tex.peek()
        if not token or (tex.open_tests and token in _BRANCH_ENDS):
            break
        tex.pending.pop()
        if token[0] not in NOT_TEXT:
            text += token
        elif not tex.expand(token):
            tex.pending.append(token)
            break
    match = pattern.match(text)
    if rest := text[match.end() if match else 0 :]:
        tex.pending.append(rest)
    return match


def read_quantity(tex: Engine, unit: float = 1.0) -> float:
    """A number or a length, such as `-.5\\linewidth`. A bare number counts in `unit`."""
    match = scan(tex, _COEFFICIENT)
    assert match is not None  # the pattern matches the empty string
    signs, digits, unit_name = match.groups()
    value = float(digits.replace(",", ".")) if digits else 1.0
    if unit_name:
        value *= _unit(tex, unit_name.lower())
    elif (operand := _read_operand(tex, unit, has_coefficient=bool(digits))) is not None:
        value *= operand
    else:
        value *= unit if digits else 0.0
    return clamp(-value if signs.count("-") % 2 else value)


def read_skip(tex: Engine) -> float:
    """A length, without the stretch and shrink that may follow it."""
    value = read_quantity(tex)
    while scan(tex, _STRETCH):
        read_quantity(tex)
    return value


def evaluate(tex: Engine, tokens: Tokens, unit: float = 1.0) -> float:
    return tex.within(tokens, lambda: _read_sum(tex, unit))


def read_length(tex: Engine) -> float:
    """The value of the next argument."""
    return evaluate(tex, tex.read_argument())


def clamp(value: float) -> float:
    return max(-_LARGEST, min(value, _LARGEST))


def _unit(tex: Engine, name: str) -> float:
    return UNITS.get(name) or _FONT_UNITS.get(name, 0.0) * tex.style.size


def _read_operand(tex: Engine, unit: float, has_coefficient: bool) -> float | None:
    token = tex.peek()
    meaning = tex.meanings.get(token)
    if isinstance(meaning, Register):
        if has_coefficient and not meaning.is_length:
            return None
        tex.pending.pop()
        return meaning.value if meaning.is_length else meaning.value * _read_trailing_unit(tex, unit)
    if token in _EXPRESSIONS:
        tex.pending.pop()
        value = _read_sum(tex, 1.0)
        tex.take("\\relax")
        return round(value) if token == "\\numexpr" else value
    if token in _BOX_SIDES:
        tex.pending.pop()
        return _measure_side(tex, saved_box(tex), _BOX_SIDES[token])
    if token in _CONTENT_SIDES:
        tex.pending.pop()
        return _measure_side(tex, tex.parse_argument(), _CONTENT_SIDES[token])
    if has_coefficient:
        return _read_trailing_unit(tex, unit)
    if token == "{":
        return evaluate(tex, tex.read_argument(), unit)
    if scan(tex, _OPENING):
        value = _read_sum(tex, unit)
        scan(tex, _CLOSING)
        return value
    return None


def read_box_name(tex: Engine) -> str:
    """A box register is a control sequence or a number."""
    tex.skip_spaces()
    if tex.peek()[:1] in ("\\", "{"):
        return "\\box " + "".join(tex.read_argument()).strip()
    return f"\\box {int(read_quantity(tex))}"


def saved_box(tex: Engine) -> list[Node]:
    box = tex.meanings.get(read_box_name(tex))
    nodes: list[Node] = [box] if isinstance(box, Line) else []
    tex.spend(_NODE_COST * sum(1 for _ in walk(nodes, with_phantoms=True)))  # a box can hold itself twice
    return nodes


def _measure_side(tex: Engine, nodes: list[Node], side: int) -> float:
    size = tex.measure(nodes)[side]
    return clamp(size) if math.isfinite(size) else 0.0


def _read_trailing_unit(tex: Engine, default: float) -> float:
    if not _UNIT_ALONE.match(tex.peek()):
        return default
    match = scan(tex, _UNIT_ALONE)
    return _unit(tex, match[1]) if match else default


def _read_sum(tex: Engine, unit: float) -> float:
    value = _read_product(tex, unit)
    while tex.pending and (operator := scan(tex, _SUM)):
        term = _read_product(tex, unit)
        value += term if operator[1] == "+" else -term
    return clamp(value)


def _read_product(tex: Engine, unit: float) -> float:
    value = read_quantity(tex, unit)
    while tex.pending and (operator := scan(tex, _PRODUCT)):
        factor = read_quantity(tex)
        value = clamp(value * factor if operator[1] == "*" else value / (factor or 1.0))
    return value
