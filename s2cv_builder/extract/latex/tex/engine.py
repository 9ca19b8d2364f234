"""Expands macros and runs commands, in one pass over the tokens, as TeX does."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from s2cv_builder.errors import Cause, PaperError
from s2cv_builder.extract.latex.archive import Archive
from s2cv_builder.extract.latex.nodes import Break, Document, Line, Node, Style, Target, Text
from s2cv_builder.extract.latex.tex.tokens import (
    END_OF_FILE,
    NOT_TEXT,
    Tokens,
    TokenStream,
    key_values,
    unbrace,
)

# Work is counted in tokens. Real papers spend a few per token of source, on top of which loops that
# draw a grid get this much; an endless macro uses it up in about a second.
_BASE_BUDGET = 1_000_000
_MAX_ERROR_NAME = 40

_Result = TypeVar("_Result")


class Parameter(NamedTuple):
    kind: Literal["required", "optional", "flag", "delimited", "literal", "body"]
    marks: str = ""  # the brackets, flag character, delimiter or literal token
    default: Tokens = ()


@dataclass(frozen=True, slots=True)
class Macro:
    body: Tokens
    parameters: tuple[Parameter, ...] = ()


@dataclass(frozen=True, slots=True)
class Expandable:
    """A built-in that only rewrites the input, and so also works inside a name or a length."""

    run: Callable[["Engine"], None]
    is_conditional: bool = False


@dataclass(frozen=True, slots=True)
class Register:
    value: float
    is_length: bool = True


Command = Callable[["Engine"], None]
Meaning = Macro | Expandable | Register | Command | str | Target | Line  # a string prints itself
Measure = Callable[[list[Node]], tuple[float, float, float]]  # width, height and depth


class Builtins(dict[str, Meaning]):
    """A module's control sequences. The decorators take names without backslashes, between spaces."""

    def command(self, names: str) -> Callable[[Command], Command]:
        return self._register(names, lambda run: run)

    def expandable(self, names: str) -> Callable[[Command], Command]:
        return self._register(names, Expandable)

    def _register(self, names: str, wrap: Callable[[Command], Meaning]) -> Callable[[Command], Command]:
        def register(run: Command) -> Command:
            self.update({f"\\{name}": wrap(_named(f"\\{name}", run)) for name in names.split()})
            return run

        return register


def _named(name: str, run: Command) -> Command:
    """Built-ins share code and tell themselves apart by `token`, which must not be a name that \\let gave."""

    def command(tex: "Engine") -> None:
        tex.token = name
        run(tex)

    return command


@dataclass(slots=True)
class Numbering:
    """Where the numbering of figures stands. Sub-captions mostly precede the caption that numbers them."""

    serial: int = 0  # counts figures; unlike their numbers, it never repeats
    continues: bool = False  # \ContinuedFloat: the next caption keeps the last number
    is_reserved: bool = False  # a sub-caption has claimed the next number
    may_reserve: bool = True  # not after this float's caption, nor in \captionof{subfigure}
    caption_on_top: Target | None = None
    graphics_before: int = 0
    last_subfigure: float = 0


@dataclass(slots=True)
class _Scope:
    style: Style
    saved: dict[str, Meaning | None] = field(default_factory=dict)


class Engine(TokenStream):
    def __init__(
        self, archive: Archive, meanings: dict[str, Meaning], max_depth: int, measure: Measure
    ) -> None:
        super().__init__(_BASE_BUDGET)
        self.archive = archive
        self.meanings = meanings
        self.measure = measure
        self.document_depth = 0  # 0 in the preamble; parts that compile alone have their own {document}
        self.document = Document()
        self.nodes = self.document.body  # where output goes
        self.style = Style()
        self.token = ""  # the control sequence being run
        self.root = ""  # the main file's folder
        self.open_files: list[str] = []
        self.sources: dict[str, Tokens] = {}
        self.reads_styles = True
        self.kernel: frozenset[str] = frozenset()  # the names that style files cannot redefine
        # The kernel, while a style file is read. What the file calls \caption is kept as \style@caption.
        self.protected: frozenset[str] = frozenset()
        self.next_is_global = self.next_is_negated = False  # after \global and \unless
        self.open_tests = 0  # conditionals whose test is being read; a number there ends at \else or \fi
        self.graphics_seen = 0
        self.numbering = Numbering()
        self.max_depth = max_depth
        self._scopes: list[_Scope] = []
        self._scope_floor = 0  # a stray closing brace cannot end a scope below this
        self._awaited: list[tuple[str, ...]] = []  # what ends each body that is being read
        self._expansions: list[int] = []  # where in `pending` each unfinished macro ends
        self._nesting = 0

    # Meanings and their scopes

    def define(self, name: str, meaning: Meaning | None, *, is_global: bool = False) -> None:
        is_global, self.next_is_global = is_global or self.next_is_global, False
        if name[:1] != "\\":
            return
        if name in self.protected:
            name = f"\\style@{name[1:]}"
        if is_global:
            self.spend(len(self._scopes))
            for scope in self._scopes:
                scope.saved.pop(name, None)
        elif self._scopes:
            self._scopes[-1].saved.setdefault(name, self.meanings.get(name))
        if meaning is None:
            self.meanings.pop(name, None)
        else:
            self.meanings[name] = meaning

    def meaning_of(self, token: str) -> Meaning | None:
        """A run means its first character."""
        return token[0] if token and token[0] not in NOT_TEXT else self.meanings.get(token)

    def open_scope(self) -> None:
        self._scopes.append(_Scope(self.style))

    def close_scope(self) -> None:
        if len(self._scopes) > self._scope_floor:
            scope = self._scopes.pop()
            self.style = scope.style
            for name, meaning in scope.saved.items():
                if meaning is None:
                    self.meanings.pop(name, None)
                else:
                    self.meanings[name] = meaning

    def value(self, register: str) -> float:
        meaning = self.meanings.get(register)
        return meaning.value if isinstance(meaning, Register) else 0.0

    def set_text(self, name: str, text: str, *, is_global: bool = False) -> None:
        self.define(name, Macro([text] if text else []), is_global=is_global)

    def restyle(self, **changes: Any) -> None:
        self.style = self.style._replace(**changes)

    # Expansion

    def expand(self, token: str) -> bool:
        """Replace `token`, which has just been read, by its expansion, if it has one."""
        meaning = self.meanings.get(token)
        if type(meaning) is Macro:
            self._call(token, meaning)
        elif type(meaning) is Expandable:
            meaning.run(self)
        else:
            return False
        return True

    def read_expanded(self) -> str:
        """The next token that cannot be expanded; empty at the end."""
        while self.pending:
            token = self.pending.pop()
            if not self.expand(token):
                return token
        return ""

    def expanded(self, tokens: Tokens) -> list[str]:
        """As \\edef stores them."""
        if self.meanings.keys().isdisjoint(tokens):
            return list(tokens)
        return self.within(tokens, self._expand_all)

    def string(self, tokens: Tokens) -> str:
        """The characters that `tokens` expand to: a name, a path or a number."""
        if len(tokens) == 1 and tokens[0][0] not in NOT_TEXT:
            return tokens[0].strip()
        if len(tokens) == 1 and tokens[0] not in self.meanings and tokens[0][0] == "\\":
            return ""
        return "".join(map(self._characters, self.expanded(tokens))).strip()

    def read_string(self) -> str:
        return self.string(self.read_argument())

    def read_options(self) -> dict[str, list[str]]:
        return key_values(self.expanded(self.read_optional() or ()))

    def _characters(self, token: str) -> str:
        if token[0] != "\\":
            return "" if token in "{}" else token
        meaning = self.meanings.get(token)
        return meaning if isinstance(meaning, str) else ""

    def _expand_all(self) -> list[str]:
        tokens: list[str] = []
        while token := self.read_expanded():
            if token in ("\\noexpand", "\\unexpanded"):
                tokens += self.read_argument()
            else:
                tokens.append(token)
        return tokens

    def _call(self, name: str, macro: Macro) -> None:
        body = macro.body
        if macro.parameters:
            arguments = [self._read_parameter(parameter) for parameter in macro.parameters]
            body = self.substitute(body, [argument for argument in arguments if argument is not None])
        expansions, end = self._expansions, len(self.pending)
        while expansions and expansions[-1] >= end:
            expansions.pop()
        expansions.append(end)
        if len(expansions) > self.max_depth:
            name = name[:_MAX_ERROR_NAME]
            raise PaperError(Cause.OVER_LIMIT, f"macros nest deeper than {self.max_depth} at {name}")
        self.push(body)

    def _read_parameter(self, parameter: Parameter) -> Tokens | None:
        kind, marks, default = parameter
        if kind == "required":
            return self.read_argument()
        if kind == "optional":
            if marks == "{}":
                self.skip_spaces()
                return self.read_argument() if self.peek() == "{" else default
            argument = self.read_optional(*marks)
            return default if argument is None else argument
        if kind == "flag":
            return ["\\BooleanTrue" if self.take(marks) else "\\BooleanFalse"]
        if kind == "delimited":
            return unbrace(self.read_until(marks) or [])
        if kind == "body":
            return self.read_body()
        self.take(marks)
        return None

    def read_body(self) -> list[str]:
        """What precedes the \\end of the current environment."""
        closing = ["\\end", "{", self.string(["\\@currenvir"]), "}"]
        body: list[str] = []
        while self.peek() not in ("", END_OF_FILE) and self.pending[-1:-5:-1] != closing:
            body.append(self.pending.pop())
        return body

    def substitute(self, body: Tokens, arguments: list[Tokens]) -> list[str]:
        tokens: list[str] = []
        for token in body:
            if token[0] != "#":
                tokens.append(token)
            elif token[1:2] == "#":
                tokens.append(token[token.count("#") // 2 :])
            elif token[1:] and (index := int(token[1]) - 1) < len(arguments):
                self.spend(len(arguments[index]))
                tokens += arguments[index]
        return tokens

    # Reading into nodes

    def within(self, tokens: Tokens, read: Callable[[], _Result]) -> _Result:
        """Call `read` with `tokens` as the whole input, so that nothing in them can consume what follows."""
        self.spend(len(tokens) + 1)
        outer = self.pending, self._awaited, self._expansions
        self.pending, self._awaited, self._expansions = list(tokens[::-1]), [], []
        result = read()
        self.pending, self._awaited, self._expansions = outer
        return result

    def parse(self, tokens: Tokens, width: float | None = None) -> list[Node]:
        return self.within(tokens, lambda: self.parse_until(width=width))

    def parse_argument(self) -> list[Node]:
        return self.parse(self.read_argument())

    def parse_until(self, *ends: str, width: float | None = None) -> list[Node]:
        """Read in a scope of its own, up to one of `ends`, which is left in `token`.

        With a `width`, the nodes are whole paragraphs for lines of that width.
        """
        self._nesting += 1
        if self._nesting > self.max_depth:
            raise PaperError(Cause.OVER_LIMIT, f"boxes and environments nest deeper than {self.max_depth}")
        nodes: list[Node] = []
        outer_nodes, self.nodes = self.nodes, nodes
        self.open_scope()
        if width is not None:
            self.define("\\linewidth", Register(width))
            self.define("\\hsize", Register(width))
        self._awaited.append(ends)
        end = self.run_balanced(ends)
        self._awaited.pop()
        if width is not None:
            nodes.append(Break(self.style))
        self.close_scope()
        self.nodes = outer_nodes
        self._nesting -= 1
        self.token = end
        return nodes

    def run_balanced(self, ends: tuple[str, ...] = ()) -> str:
        """Like `run`, but it ends in the scope that it began in, whatever braces it met."""
        outer_floor, self._scope_floor = self._scope_floor, len(self._scopes)
        end = self.run(ends)
        while len(self._scopes) > self._scope_floor:
            self.close_scope()
        self._scope_floor = outer_floor
        return end

    def run(self, ends: tuple[str, ...] = ()) -> str:
        """Run commands up to one of `ends`, which is returned."""
        pending, meanings = self.pending, self.meanings
        while pending:
            token = pending.pop()
            if token[0] not in NOT_TEXT:
                self.nodes.append(Text(token, self.style))
                continue
            if token in ends:
                return token
            meaning = meanings.get(token)
            if callable(meaning):
                self.token = token
                meaning(self)
            elif type(meaning) is Macro:
                self._call(token, meaning)
            elif type(meaning) is str:
                self.nodes.append(Text(meaning, self.style))
            elif self.ends_open_body(token):
                pending.append(token)
                break
            elif not self.expand(token) and token[0] == "\\":
                self.token = token
                self._run_builtin("\\assign register" if type(meaning) is Register else "\\unknown command")
        return ""

    def ends_open_body(self, token: str) -> bool:
        return token.startswith("\\end") and any(token in ends for ends in self._awaited)

    def _run_builtin(self, name: str) -> None:
        command = self.meanings[name]
        assert callable(command)
        command(self)

    # Files

    def find_file(self, name: str, suffixes: Iterable[str], folders: Iterable[str] = ("",)) -> str | None:
        """Search the folder of the current \\import, then the main file's, then the archive's root."""
        imported = self.string(["\\import@path"])
        bases = dict.fromkeys([posixpath.join(self.root, imported).rstrip("/"), self.root, ""])
        stems = [posixpath.join(base, folder, name) for base in bases for folder in folders]
        for suffix in suffixes:
            self.spend(len(stems))
            for stem in stems:
                if path := self.archive.find(stem + suffix):
                    return path
        return None

    def skip_file(self) -> None:
        while self.pending and self.pending[-1] is not END_OF_FILE:
            self.pending.pop()
