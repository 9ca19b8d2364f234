"""A folder of queries, and where the answer to each goes."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from PIL import Image

from improv_train.errors import UsageError, require
from improv_train.folders import files_under
from improv_train.images import open_image
from improv_train.outputs import CANVAS_SUFFIX, is_ours
from improv_train.progress import Progress

log = logging.getLogger(__name__)

SAVED_AT_ONCE = 8


class Saves(Protocol):
    def save(self, path: Path) -> Sequence[Path]:
        """The files that it wrote, the answer first."""


def answer_paths(folder: Path, out: Path) -> dict[Path, Path]:
    """`out` mirrors the folder. Queries that differ only in their extension keep it in the answer's name."""
    folder, out = folder.resolve(), out.resolve()
    require(out.is_dir() or not out.exists(), f"{out} is a file, and a folder of queries needs a folder")
    require(not folder.is_relative_to(out), f"the answers would lie among the queries: {out} holds {folder}")
    queries = [
        path.relative_to(folder)
        for path in files_under(folder)
        if not path.is_relative_to(out) and not (path.name.endswith(CANVAS_SUFFIX) and is_ours(path))
    ]
    require(queries, f"{folder} holds no files")
    # Some file systems take two letter cases for one name.
    uses = Counter(str(query.with_suffix("")).casefold() for query in queries)

    def name(query: Path) -> str:
        stem = str(query.with_suffix(""))
        plain = uses[stem.casefold()] == 1 and not Path(stem).suffix
        return f"{stem if plain else query}.png"

    return {folder / query: out / name(query) for query in queries}


def save_answers(
    folder: str | Path,
    paths: dict[Path, Path],
    answer_all: Callable[[Iterator[Image.Image]], Iterator[Saves]],
    progress: Progress,
) -> list[Path]:
    """Returns the paths of the answers. A file that is no image is reported and passed over."""
    pending: deque[Path] = deque()

    def queries() -> Iterator[Image.Image]:
        for query, path in paths.items():
            try:
                image = open_image(query)
            except UsageError as error:
                log.warning("Skipped: %s", error)
                continue
            pending.append(path)
            yield image

    # Drawing and compressing the pictures takes longer than a GPU takes to answer.
    saving = []
    with ThreadPoolExecutor(SAVED_AT_ONCE) as threads:
        for answer in answer_all(queries()):
            saving.append(threads.submit(answer.save, pending.popleft()))
            if len(saving) > SAVED_AT_ONCE:
                saving[-SAVED_AT_ONCE - 1].result()
            progress(len(saving), len(paths), "")
    saved = [files.result()[0] for files in saving]
    require(saved, f"no file in {folder} is an image that can be read")
    return saved
