"""Reads a TOML file into a struct, and says what is wrong with it in the file's own terms."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import inspect

from s2cv_builder.errors import UsageError, plainly
from s2cv_builder.inputs.files import read_small_file

T = TypeVar("T", bound=msgspec.Struct)


def read_toml(path: Path, shape: type[T]) -> T:
    return parse_toml(read_small_file(path, "a manifest"), str(path), shape)


def parse_toml(content: bytes, name: str, shape: type[T]) -> T:
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
        for key, choices in _choices(shape):
            if key in table:
                given, table[key] = table[key], str(table[key]).lower()
                if table[key] not in choices:
                    raise UsageError(f"{name}: `{key}` must be {' or '.join(choices)}, not {given!r}")
        return msgspec.convert(table, shape)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{name} is not valid UTF-8 TOML: {error}") from None
    except msgspec.ValidationError as error:
        raise UsageError(f"{name}: {_explain(error, shape)}") from None


def _kinds(shape: type[msgspec.Struct]) -> Iterator[tuple[str, inspect.Type]]:
    """Each key with each type that its value may have."""
    for field in msgspec.structs.fields(shape):
        kind = inspect.type_info(field.type)
        for each in kind.types if isinstance(kind, inspect.UnionType) else [kind]:
            yield field.name, each


def _choices(shape: type[msgspec.Struct]) -> Iterator[tuple[str, list[str]]]:
    for key, kind in _kinds(shape):
        if isinstance(kind, inspect.LiteralType):
            yield key, list(map(str, kind.values))


def _explain(error: Exception, shape: type[msgspec.Struct]) -> str:
    unknown = re.match(r"Object contains unknown field `(.*?)`", str(error), re.DOTALL)
    if not unknown:
        return plainly(error)
    homes = dict.fromkeys(shape.__struct_fields__, "at the top, above every table")
    for table, kind in _kinds(shape):
        if isinstance(kind, inspect.StructType):
            homes |= {field.name: f"under [{table}]" for field in kind.fields}
    key = unknown[1]
    if key in homes:
        return f"`{key}` belongs {homes[key]}"
    close = difflib.get_close_matches(key.lower(), homes, n=1)
    return f"unknown key {key!r}; " + (f"did you mean `{close[0]}`?" if close else f"use {', '.join(homes)}")
