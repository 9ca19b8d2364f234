"""Defines macros and environments, and opens and closes groups."""

import re
from functools import partial

from s2cv_builder.extract.latex.tex.control import is_conditional
from s2cv_builder.extract.latex.tex.engine import Builtins, Engine, Macro, Parameter
from s2cv_builder.extract.latex.tex.floats import keep_if_teaser
from s2cv_builder.extract.latex.tex.quantities import read_skip
from s2cv_builder.extract.latex.tex.tokens import NOT_TEXT, Tokens, key_values

builtins = Builtins({"{": Engine.open_scope, "}": Engine.close_scope})
builtins.command("begingroup bgroup")(Engine.open_scope)
builtins.command("endgroup egroup")(Engine.close_scope)

_NO_VALUE = ["\\NoValue"]
_REQUIRED = Parameter("required")
_ASSIGNMENT = re.compile(r" ?= ?[-.\d]")


@builtins.command("begin")
def _begin(tex: Engine) -> None:
    name = tex.read_string()
    if name != "document":
        tex.open_scope()
        tex.set_text("\\@currenvir", name)
    if f"\\{name}" in tex.meanings:
        tex.pending.append(f"\\{name}")
        return
    if "figure" in name.lower():  # a float of a package that was not read
        tex.set_text("\\@captype", "subfigure" if "sub" in name else "figure")
    if tex.peek() == "[":
        _skip_options(tex)


def _skip_options(tex: Engine) -> None:
    """The bracket may be text, such as `[0, 1)`, which the next `]` of the paper must not close."""
    options = tex.read_optional() or ()
    if "\\par" in options or "\\begin" in options:
        tex.push(["[", *options, "]"])


@builtins.command("end")
def _end(tex: Engine) -> None:
    name = tex.read_string()
    tex.push([f"\\end{name}", "\\endgroup"] if name else [])  # with no name, \end would call itself


@builtins.command("relax noexpand unexpanded")
def _relax(tex: Engine) -> None:
    """Stops expansion, and does nothing."""


def _unknown(tex: Engine) -> None:
    """Drop the command with its options or assigned value. What it has in braces is read as text."""
    known, at, rest = tex.token.partition("@")
    if at and len(known) > 1 and isinstance(tex.meanings.get(known), Macro) and not tex.protected:
        tex.push([known, at + rest])  # `@` is no letter in `\recall@k`
    elif is_conditional(tex, tex.token, tex.peek()):
        tex.pending.append("\\iffalse")
    elif "cite" in tex.token.lower() and tex.peek()[:1] in ("{", "[", "*"):  # every package has its own
        tex.pending.append("\\cite@")  # not \cite, which authors define as one of these
    elif tex.style.math or tex.token.startswith("\\end"):
        return
    elif not (tex.document_depth or tex.protected) and tex.peek() == "{":
        tex.push(["{", *keep_if_teaser(tex), "}"])
    elif tex.peek() == "[":
        _skip_options(tex)
    elif _ASSIGNMENT.match(tex.peek()):
        tex.take("=")
        read_skip(tex)


builtins["\\unknown command"] = _unknown


@builtins.command("silently@")
def _run_silently(tex: Engine) -> None:
    """Run the argument for its labels and definitions, and drop what it prints."""
    outer, tex.nodes = tex.nodes, []
    tex.within(tex.read_argument(), tex.run_balanced)
    tex.nodes = outer


@builtins.command("global")
def _global(tex: Engine) -> None:
    tex.next_is_global = True


@builtins.command("def gdef edef xdef protected@edef protected@xdef")
def _def(tex: Engine) -> None:
    variant = tex.token[-4]
    name = tex.read_token()
    parameters: list[Parameter] = []
    while tex.peek() not in ("{", "}", ""):
        token = tex.pending.pop()
        if token[0] == "#":
            parameters += [_REQUIRED] if token[1:] else []
        elif parameters and parameters[-1] is _REQUIRED:
            parameters[-1] = Parameter("delimited", token)
        else:
            parameters += [
                Parameter("literal", mark) for mark in ([token] if token[0] in NOT_TEXT else token)
            ]
    body = tex.read_argument()
    macro = _macro(tex, tex.expanded(body) if variant in "ex" else body, parameters)
    tex.define(name, macro, is_global=variant in "gx")


def _macro(tex: Engine, body: Tokens, parameters: list[Parameter]) -> Macro:
    # A macro without parameters is pushed as it is, so its `##` are halved now.
    return Macro(body, tuple(parameters)) if parameters else Macro(tex.substitute(body, []))


@builtins.command("let")
def _let(tex: Engine) -> None:
    name = tex.read_token()
    tex.take("=")
    source = tex.read_token()
    meaning = tex.meaning_of(source)
    # The end of a built-in environment has no meaning to copy: its body waits for that very name.
    if meaning is None and source.startswith("\\end") and callable(tex.meanings.get(f"\\{source[4:]}")):
        meaning = partial(_end_body, source)
    tex.define(name, meaning)


def _end_body(end: str, tex: Engine) -> None:
    if tex.ends_open_body(end):
        tex.push([end])


@builtins.command("futurelet")
def _future_let(tex: Engine) -> None:
    name, first = tex.read_token(), tex.read_token()
    tex.define(name, tex.meaning_of(tex.peek()))
    tex.push([first] if first else [])


def _read_name(tex: Engine) -> str:
    tex.take("*")
    return next((token for token in tex.read_argument() if token[0] == "\\"), "")


def _read_latex_parameters(tex: Engine, definer: str = "") -> list[Parameter]:
    count = tex.string(tex.read_optional() or ())
    places = "123456789"[: int(count) if count in tuple("123456789") else 0]
    if definer.endswith("commandx"):  # xargs lists the defaults by their places
        defaults = key_values(tex.read_optional() or ())
    else:
        defaults = {place: given for place in places[:2] if (given := tex.read_optional()) is not None}
    return [Parameter("optional", "[]", defaults[at]) if at in defaults else _REQUIRED for at in places]


def _read_xparse_parameters(tex: Engine) -> list[Parameter]:
    def read() -> list[Parameter]:
        parameters = []
        while letter := tex.read_token():
            if letter in "mv":
                parameters.append(_REQUIRED)
            elif letter in "st":
                parameters.append(Parameter("flag", "*" if letter == "s" else tex.read_token()))
            elif letter in "oOgGdDrR":
                marks = {"o": "[]", "g": "{}"}.get(letter.lower()) or tex.read_token() + tex.read_token()
                default = tex.read_argument() if letter.isupper() else _NO_VALUE
                parameters.append(Parameter("optional", marks if len(marks) == 2 else "[]", default))
            elif letter == "b":
                parameters.append(Parameter("body"))
            elif letter == ">":
                tex.read_argument()
        return parameters

    return tex.within(tex.read_argument(), read)


def _read_parameters(tex: Engine, definer: str) -> list[Parameter]:
    return _read_xparse_parameters(tex) if "Document" in definer else _read_latex_parameters(tex, definer)


@builtins.command(
    "newcommand renewcommand providecommand DeclareRobustCommand newrobustcmd renewrobustcmd"
    " NewDocumentCommand RenewDocumentCommand ProvideDocumentCommand DeclareDocumentCommand"
    " NewExpandableDocumentCommand newcommandx renewcommandx newcommandtwoopt"
)
def _new_command(tex: Engine) -> None:
    definer = tex.token
    name = _read_name(tex)
    parameters = _read_parameters(tex, definer)
    macro = _macro(tex, tex.read_argument(), parameters)
    if not (definer.lower().startswith("\\provide") and name in tex.meanings):
        tex.define(name, macro)


@builtins.command(
    "newenvironment renewenvironment"
    " NewDocumentEnvironment RenewDocumentEnvironment DeclareDocumentEnvironment"
)
def _new_environment(tex: Engine) -> None:
    definer = tex.token
    tex.take("*")
    name = tex.read_string()
    parameters = _read_parameters(tex, definer)
    opening, closing = tex.read_argument(), tex.read_argument()
    if f"\\{name}" in tex.protected:
        return
    if parameters and "Document" in definer:  # xparse also hands the arguments to the closing code
        opening, closing = ["\\def", f"\\end{name}", "{", *closing, "}", *opening], []
    tex.define(f"\\{name}", _macro(tex, opening, parameters))
    tex.define(f"\\end{name}", Macro(closing))


@builtins.command("NewEnviron RenewEnviron")
def _new_collecting_environment(tex: Engine) -> None:
    name = tex.read_string()
    parameters = _read_latex_parameters(tex)
    tex.define(f"\\{name}", _macro(tex, ["\\collect@body", "{", *tex.read_argument(), "}"], parameters))


@builtins.command("collect@body")
def _collect_body(tex: Engine) -> None:
    code = tex.read_argument()
    tex.define("\\BODY", Macro(tex.read_body()))
    tex.push(code)


@builtins.command("g@addto@macro appto gappto preto gpreto")
def _add_to_macro(tex: Engine) -> None:
    before = "pre" in tex.token
    name, addition = _read_name(tex), tex.read_argument()
    macro = tex.meanings.get(name, Macro([]))
    if isinstance(macro, Macro):
        tex.spend(len(macro.body))
        body = [*addition, *macro.body] if before else [*macro.body, *addition]
        tex.define(name, Macro(body, macro.parameters), is_global=True)


@builtins.expandable("csname")
def _csname(tex: Engine) -> None:
    name = "\\"
    while (token := tex.read_expanded()) not in ("\\endcsname", ""):
        name += token.lstrip("\\")
    tex.spend(len(name))
    tex.pending.append(name)


@builtins.expandable("expandafter")
def _expandafter(tex: Engine) -> None:
    first = tex.read_token()
    if tex.pending and not tex.expand(second := tex.pending.pop()):
        tex.pending.append(second)
    tex.push([first] if first else [])


@builtins.expandable("detokenize")
def _detokenize(tex: Engine) -> None:
    tex.push([brace] if (brace := tex.read_expanded()) else [])  # an \expandafter may come first
    tex.push(
        [token[1:] if token[0] == "\\" and token[1:].isalpha() else token for token in tex.read_argument()]
    )


@builtins.expandable("string")
def _string(tex: Engine) -> None:
    token = tex.read_token()
    tex.push([token[1:] or token] if token not in ("", "\\\\", "{", "}") else [])
