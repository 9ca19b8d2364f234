"""Paths, folders and small files."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from s2cv_builder.errors import UsageError

PathLike = str | os.PathLike[str]

MAX_SMALL_FILE_BYTES = 2**20  # far above a manifest, prompts or a filter's model


def one_or_many(given: PathLike | Iterable[PathLike]) -> tuple[str, ...]:
    """A string alone is one name, and not a sequence of letters."""
    return tuple(os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given))


def read_small_file(path: PathLike, role: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_SMALL_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path} as {role}: {error.strerror}") from None
    if len(content) > MAX_SMALL_FILE_BYTES:
        raise UsageError(f"{path} is too large to be {role}: it has over {MAX_SMALL_FILE_BYTES >> 20} MiB")
    return content


def visible_files(folder: Path, skip: Callable[[set[str]], bool] = lambda _: False) -> Iterator[Path]:
    """In name order, through sub-folders and links, but for a folder whose names `skip` accepts."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename}: {error.strerror}")

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited or skip({*folders, *files}):
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (here / name for name in sorted(files) if not name.startswith("."))
