"""Conditionals and loops."""

import math
import operator
import re
from collections.abc import Callable

from s2cv_builder.extract.latex.tex.engine import Builtins, Engine, Expandable, Macro
from s2cv_builder.extract.latex.tex.quantities import evaluate, read_length, read_quantity, scan
from s2cv_builder.extract.latex.tex.registers import format_number
from s2cv_builder.extract.latex.tex.tokens import END_OF_FILE, NOT_TEXT, Tokens, key_values, split

builtins = Builtins()

_Test = Callable[[Engine], bool]

_RELATION = re.compile(r" *([<=>])")
_RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_BOOLEAN_WORD = re.compile(r" *(not|and|or|test|togl|bool|[()])")
_NUMBER = re.compile(r"-?\d{0,9}\.?\d{1,9}", re.ASCII)


def _conditional(names: str) -> Callable[[_Test], _Test]:
    """Registers a test that is closed by \\fi."""

    def register(test: _Test) -> _Test:
        def branch(tex: Engine) -> None:
            is_negated, tex.next_is_negated = tex.next_is_negated, False
            if _run_test(tex, test) == is_negated:
                _skip_to(tex, "\\else")

        builtins.update({f"\\{name}": Expandable(branch, is_conditional=True) for name in names.split()})
        return test

    return register


def _run_test(tex: Engine, test: Callable[[Engine], float]) -> float:
    tex.open_tests += 1
    result = test(tex)
    tex.open_tests -= 1
    return result


def _choice(names: str) -> Callable[[_Test], _Test]:
    """Registers a test that is followed by its two branches as arguments."""

    def register(test: _Test) -> _Test:
        @builtins.expandable(names)
        def choose(tex: Engine) -> None:
            holds = test(tex)
            yes, no = tex.read_argument(), tex.read_argument()
            tex.push(yes if holds else no)

        return test

    return register


def _skip_to(tex: Engine, *stops: str) -> str:
    """Drop tokens through this conditional's \\fi or one of `stops`. If the file has neither, drop none."""
    pending = tex.pending
    depth = 0
    index = len(pending)
    for index in range(len(pending) - 1, -1, -1):
        token = pending[index]
        if not depth and (token == "\\fi" or token in stops):
            del pending[index:]
            return token
        if token == "\\fi":
            depth -= 1
        elif token.startswith("\\if") and (
            token in tex.meanings or pending[index + 1 : index + 2] != ["\\newif"]
        ):
            depth += is_conditional(tex, token, pending[index - 1])
        elif token is END_OF_FILE:
            break
    tex.spend(len(pending) - index)
    return "\\fi"


def is_conditional(tex: Engine, token: str, following: str) -> bool:
    """A switch of a package that was not read shows itself by its name, and by taking no argument."""
    meaning = tex.meanings.get(token)
    if meaning is None:
        return token.startswith("\\if") and following != "{"
    return isinstance(meaning, Expandable) and meaning.is_conditional


@builtins.expandable("else or")
def _else(tex: Engine) -> None:
    _skip_to(tex)


@builtins.expandable("unless")
def _unless(tex: Engine) -> None:
    tex.next_is_negated = True


@builtins.expandable("fi")
def _fi(tex: Engine) -> None:
    """A branch that was taken needs no closing."""


def _case(tex: Engine) -> None:
    for _ in range(int(_run_test(tex, read_quantity))):
        if _skip_to(tex, "\\or", "\\else") != "\\or":
            break


builtins["\\ifcase"] = Expandable(_case, is_conditional=True)
_conditional("iftrue ifpdf ifpdftex ifPDFTeX ifhmode ifeof")(lambda tex: True)
_conditional("iffalse ifvmode ifinner ifvoid")(lambda tex: False)
_conditional("ifmmode")(lambda tex: tex.style.math)
_conditional("ifodd")(lambda tex: int(read_quantity(tex)) % 2 == 1)
_conditional("ifdefined")(lambda tex: tex.read_token() in tex.meanings)


@_conditional("ifnum ifdim")
def _compare(tex: Engine) -> bool:
    left = read_quantity(tex)
    relation = scan(tex, _RELATION)
    return relation is not None and bool(_RELATIONS[relation[1]](left, read_quantity(tex)))


@_conditional("ifx")
def _same_meaning(tex: Engine) -> bool:
    def meaning(token: str) -> object:
        found = tex.meaning_of(token)
        if isinstance(found, Macro):
            return "".join(found.body), found.parameters
        # TeX's \csname makes an unknown name \relax, and that is what it is then compared with.
        return tex.meanings.get("\\relax") if found is None and "\\relax" in tokens else found

    tokens = tex.read_token(), tex.read_token()
    return meaning(tokens[0]) == meaning(tokens[1])


@_conditional("if ifcat")
def _same_character(tex: Engine) -> bool:
    def character() -> str:
        token = tex.read_expanded()
        if token[:1] not in NOT_TEXT and token[1:]:
            tex.pending.append(token[1:])
        return token[:1]

    return character() == character()


@_conditional("ifcsname")
def _name_is_defined(tex: Engine) -> bool:
    return "\\" + tex.string(tex.read_until("\\endcsname") or ()) in tex.meanings


@builtins.expandable("pdfstrcmp strcmp")
def _compare_strings(tex: Engine) -> None:
    first, second = tex.read_string(), tex.read_string()
    tex.push([str((first > second) - (first < second))])


@builtins.command("newif")
def _new_switch(tex: Engine) -> None:
    switch = tex.read_token()
    tex.define(switch, builtins["\\iffalse"])
    for state in ("true", "false"):
        tex.define(f"\\{switch[3:]}{state}", Macro(["\\let", switch, f"\\if{state}"]))


def _switch_is_on(tex: Engine) -> bool:
    name = tex.read_string()
    return tex.meanings.get(f"\\if{name}") is builtins["\\iftrue"]


def _strings_are_equal(tex: Engine) -> bool:
    return "".join(tex.expanded(tex.read_argument())) == "".join(tex.expanded(tex.read_argument()))


def _is_undefined(tex: Engine) -> bool:
    return "".join(tex.read_argument()).strip() not in tex.meanings


_choice("iftoggle ifbool")(_switch_is_on)
_choice("ifstrequal ifdefstring IfStrEq IfEq")(_strings_are_equal)
_choice("ifundef")(_is_undefined)
_choice("ifdef")(lambda tex: not _is_undefined(tex))
_choice("@ifundefined ifcsundef")(lambda tex: f"\\{tex.read_string()}" not in tex.meanings)
_choice("ifstrempty ifblank ifdefempty @ifempty")(lambda tex: not tex.expanded(tex.read_argument()))
_choice("IfSubStr")(lambda tex: operator.contains(tex.read_string(), tex.read_string()))
_choice("IfNoValueTF")(lambda tex: tex.read_argument() == ["\\NoValue"])
_choice("IfBooleanTF")(lambda tex: tex.read_argument() == ["\\BooleanTrue"])
_choice("IfFileExists")(lambda tex: tex.find_file(tex.read_string(), ("", ".tex")) is not None)
_choice("@ifstar")(lambda tex: _peek_past_branches(tex, "*", consume=True))
_choice("@ifnextchar")(lambda tex: _peek_past_branches(tex, "".join(tex.read_argument()), consume=False))


def _peek_past_branches(tex: Engine, token: str, consume: bool) -> bool:
    yes, no = tex.read_argument(), tex.read_argument()
    token = "{" if token == "\\bgroup" else token
    found = tex.take(token)
    tex.push(["{", *yes, "}", "{", *no, "}", *([token] if found and not consume else [])])
    return found


_IFTHEN_TESTS: dict[str, _Test] = {
    "\\equal": _strings_are_equal,
    "\\boolean": _switch_is_on,
    "\\isundefined": _is_undefined,
    "\\isempty": lambda tex: not tex.read_argument(),
    "\\isodd": lambda tex: int(read_length(tex)) % 2 == 1,
    "\\lengthtest": lambda tex: tex.within(tex.read_argument(), lambda: _compare(tex)),
}


def _clauses(term: Callable[[], bool], joint: Callable[[], str], and_word: str, or_word: str) -> bool:
    """From left to right, with no precedence. Every term is read, whatever it decides."""
    holds = term()
    while (word := joint()) in (and_word, or_word):
        holds = term() and holds if word == and_word else term() or holds
    return holds


@_choice("ifthenelse")
def _ifthen(tex: Engine) -> bool:
    def term() -> bool:
        if tex.take("\\not") or tex.take("\\NOT"):
            return not term()
        if tex.take("\\("):
            return clauses()
        test = _IFTHEN_TESTS.get(tex.peek())
        return test(tex) if test and tex.read_token() else _compare(tex)

    def clauses() -> bool:
        return _clauses(term, lambda: tex.read_token().lower(), "\\and", "\\or")

    return tex.within(tex.read_argument(), clauses)


@_choice("ifboolexpr ifboolexpe")
def _boolean_expression(tex: Engine) -> bool:
    def word() -> str:
        return match[1] if (match := scan(tex, _BOOLEAN_WORD)) else ""

    def term() -> bool:
        match word():
            case "not":
                return not term()
            case "(":
                return clauses()
            case "test":
                return tex.string([*tex.read_argument(), "{", "1", "}", "{", "}"]) == "1"
        return _switch_is_on(tex)

    def clauses() -> bool:
        return _clauses(term, word, "and", "or")

    return tex.within(tex.read_argument(), clauses)


@builtins.command("foreach")
def _foreach(tex: Engine) -> None:
    """pgffor's loop, with ranges, several variables, a count and one `evaluate`."""
    variables: list[str] = []
    options: dict[str, list[str]] = {}
    while True:
        options |= key_values(tex.read_optional() or ())
        if tex.peek()[:1] == "\\":
            variables.append(tex.pending.pop())
        elif not tex.take("/"):
            break
    tex.read_until("in")
    options |= key_values(tex.read_optional() or ())
    items = tex.read_argument()
    if len(items) == 1 and isinstance(named_list := tex.meanings.get(items[0]), Macro):
        items = list(named_list.body)
    tex.skip_spaces()
    body = tex.read_argument() if tex.peek() == "{" else [*(tex.read_until(";") or ()), ";"]
    counter, *start = options.get("count") or ["\\pgffor@count"]
    first = int(evaluate(tex, ["".join(start).replace("from", "") or "1"]))
    match options.get("evaluate"):
        case [_, "as ", name, using, *formula] if using.startswith("using"):
            formula = list(filter(None, [using.removeprefix("using").lstrip(), *formula]))
            body = ["\\pgfmathsetmacro", name, "{", *formula, "}", *body]
    rounds: list[str] = []
    for count, item in enumerate(_fill_ranges(tex, split(items, ",")), first):
        tex.spend(len(body))
        values = split(item, "/") if len(variables) > 1 else [item]
        values += values[-1:] * len(variables)
        rounds += ["\\begingroup", "\\def", counter, "{", str(count), "}"]
        for variable, value in zip(variables, values, strict=False):
            rounds += ["\\def", variable, "{", *value, "}"]
        rounds += [*body, "\\endgroup"]
    tex.push(rounds)


def _fill_ranges(tex: Engine, items: list[list[str]]) -> list[Tokens]:
    """Spell out `1,3,...,9` and `a,...,e`."""
    filled: list[Tokens] = []
    for index, item in enumerate(items):
        if item != ["..."]:
            filled += [item] if item else []
        elif filled and index + 1 < len(items):
            texts = [tex.string(known) for known in (*filled[-2:], items[index + 1])]
            are_letters = all(len(text) == 1 and text.isascii() and text.isalpha() for text in texts)
            if not (are_letters or all(map(_NUMBER.fullmatch, texts))):
                continue
            *earlier, start, stop = (float(ord(text) if are_letters else text) for text in texts)
            step = (start - earlier[0] if earlier else 0) or math.copysign(1, stop - start)
            steps = round((stop - start) / step)
            tex.spend(max(steps, 0))
            values = (start + step * count for count in range(1, steps))
            filled += [[chr(int(value)) if are_letters else format_number(value)] for value in values]
    return filled


@builtins.command("forcsvlist")
def _for_list(tex: Engine) -> None:
    handler = tex.read_argument()
    for item in filter(None, reversed(split(tex.read_argument(), ","))):
        tex.push([*handler, "{", *item, "}"])


@builtins.command("@for")
def _for(tex: Engine) -> None:
    variable = tex.read_token()
    tex.read_until(":=")
    items = tex.expanded(tex.read_until("\\do") or ())
    body = tex.read_argument()
    for item in reversed(split(items, ",") if items else []):
        tex.push(["\\def", variable, "{", *item, "}", *body])
