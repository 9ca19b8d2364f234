"""Lengths and counters: assigning, stepping and printing them."""

import re
import string
from collections.abc import Callable

from s2cv_builder.extract.latex.nodes import Target
from s2cv_builder.extract.latex.tex.engine import Builtins, Engine, Macro, Register
from s2cv_builder.extract.latex.tex.quantities import (
    PT,
    clamp,
    evaluate,
    read_length,
    read_quantity,
    read_skip,
    scan,
)

builtins = Builtins()

CURRENT_TARGET = "\\current target"
_EQUALS = re.compile(r" *(?:=|by)")
_ROMAN_DIGITS = dict(m=1000, cm=900, d=500, cd=400, c=100, xc=90, l=50, xl=40, x=10, ix=9, v=5, iv=4, i=1)  # noqa: C408
_LARGEST_ROMAN = 4000


def format_number(value: float) -> str:
    return f"{value:.5f}".rstrip("0").rstrip(".")


def _roman(number: int) -> str:
    number = min(max(number, 0), _LARGEST_ROMAN)
    numeral = ""
    for digit, worth in _ROMAN_DIGITS.items():
        count, number = divmod(number, worth)
        numeral += digit * count
    return numeral


def _letter(number: int) -> str:
    return string.ascii_lowercase[number - 1 : number] if number > 0 else ""


_NUMERALS: dict[str, Callable[[int], str]] = {
    "\\number": str,
    "\\@arabic": str,
    "\\romannumeral": _roman,
    "\\@roman": _roman,
    "\\@Roman": lambda number: _roman(number).upper(),
    "\\@alph": _letter,
    "\\@Alph": lambda number: _letter(number).upper(),
}


@builtins.expandable(" ".join(name[1:] for name in _NUMERALS))
def _numeral(tex: Engine) -> None:
    spell = _NUMERALS.get(tex.token, str)
    if numeral := spell(int(read_quantity(tex))):
        tex.push([numeral])


@builtins.expandable("the")
def _the(tex: Engine) -> None:
    tex.skip_spaces()
    token = tex.read_expanded()
    register = tex.meanings.get(token)
    if isinstance(register, Register):
        value, is_length = register.value, register.is_length
    elif token in ("\\numexpr", "\\dimexpr", "\\wd", "\\ht", "\\dp"):
        tex.push([token])
        value, is_length = read_quantity(tex), token != "\\numexpr"
    else:
        return
    tex.push([f"{format_number(value / PT)}pt" if is_length else str(int(value))])


@builtins.expandable("fpeval inteval")
def _evaluate(tex: Engine) -> None:
    tex.push([format_number(read_length(tex))])


@builtins.command("pgfmathsetmacro pgfmathtruncatemacro")
def _store_result(tex: Engine) -> None:
    truncates = "truncate" in tex.token
    name, expression = _read_register(tex), tex.expanded(tex.read_argument())
    if expression and expression[0].lstrip().startswith("int("):
        truncates, expression[0] = True, expression[0].lstrip().removeprefix("int")
    value = evaluate(tex, expression)
    tex.set_text(name, format_number(int(value) if truncates else value))


def _read_register(tex: Engine) -> str:
    return next((token for token in tex.read_argument() if token[0] == "\\"), "")


def assign(tex: Engine, name: str, value: float) -> None:
    old = tex.meanings.get(name, Register(0.0))
    if isinstance(old, Register):
        value = clamp(value if old.is_length else int(value))
        tex.define(name, Register(value, old.is_length), is_global=name.startswith("\\c@"))


def _assign_register(tex: Engine) -> None:
    name = tex.token
    scan(tex, _EQUALS)
    assign(tex, name, read_skip(tex))


builtins["\\assign register"] = _assign_register


@builtins.command("newlength newdimen newskip newcount")
def _new_register(tex: Engine) -> None:
    is_length = tex.token != "\\newcount"
    tex.define(_read_register(tex), Register(0.0, is_length), is_global=True)


@builtins.command("setlength addtolength pgfmathsetlength deflength")
def _set_length(tex: Engine) -> None:
    adds = tex.token == "\\addtolength"
    name = _read_register(tex)
    assign(tex, name, read_length(tex) + adds * tex.value(name))


@builtins.command("advance multiply divide")
def _arithmetic(tex: Engine) -> None:
    operation, name = tex.token, tex.read_expanded()
    scan(tex, _EQUALS)
    old, operand = tex.value(name), read_skip(tex)
    results = {"\\multiply": old * operand, "\\divide": old / (operand or 1.0)}
    assign(tex, name, results.get(operation, old + operand))


@builtins.command("newcounter")
def _new_counter(tex: Engine) -> None:
    name = tex.read_string()
    tex.define(f"\\c@{name}", Register(0.0, is_length=False), is_global=True)
    if f"\\the{name}" not in tex.meanings:
        tex.define(f"\\the{name}", Macro(["\\number", f"\\c@{name}"]), is_global=True)
    if parent := tex.read_optional():
        tex.push(["\\@addtoreset", "{", *([name] if name else []), "}", "{", *parent, "}"])


@builtins.command("setcounter addtocounter")
def _set_counter(tex: Engine) -> None:
    adds = tex.token == "\\addtocounter"
    register = f"\\c@{tex.read_string()}"
    assign(tex, register, read_length(tex) + adds * tex.value(register))


@builtins.command("@addtoreset @removefromreset")
def _link_counters(tex: Engine) -> None:
    adds = tex.token == "\\@addtoreset"
    name, parent = tex.read_string(), tex.read_string()
    dependents = [other for other in _dependents(tex, parent) if other != name] + [name] * adds
    tex.set_text(f"\\cl@{parent}", " ".join(dependents), is_global=True)


def _dependents(tex: Engine, counter: str) -> list[str]:
    dependents = tex.string([f"\\cl@{counter}"]).split()
    tex.spend(len(dependents))
    return dependents


def step(tex: Engine, counter: str) -> None:
    assign(tex, f"\\c@{counter}", tex.value(f"\\c@{counter}") + 1)
    for dependent in _dependents(tex, counter):
        assign(tex, f"\\c@{dependent}", 0)


def printed_number(tex: Engine, counter: str) -> str:
    return tex.string([f"\\the{counter}"])


@builtins.command("stepcounter")
def _step_counter(tex: Engine) -> None:
    step(tex, tex.read_string())


@builtins.command("refstepcounter")
def _step_and_target(tex: Engine) -> None:
    counter = tex.read_string()
    if tex.document_depth:  # in the preamble, \section is only being named to an unknown command
        step(tex, counter)
        tex.define(CURRENT_TARGET, Target(counter, printed_number(tex, counter)))
