"""A folder of queries, and where the answer to each goes."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from improv_train.errors import UsageError, require
from improv_train.folders import files_under
from improv_train.images import open_image
from improv_train.outputs import CANVAS_SUFFIX, is_ours

log = logging.getLogger(__name__)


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


def readable(paths: dict[Path, Path]) -> Iterator[tuple[Image.Image, Path]]:
    """Each image with the path of its answer. A file that is no image is reported and passed over."""
    for query, answer in paths.items():
        try:
            yield open_image(query), answer
        except UsageError as error:
            log.warning("Skipped: %s", error)
