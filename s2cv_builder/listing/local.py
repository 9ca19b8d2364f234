"""Papers on disk."""

import hashlib
import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from s2cv_builder.dataset.folder import INDEX_NAME
from s2cv_builder.errors import UsageError
from s2cv_builder.fetch.bulk import TAR_NAME
from s2cv_builder.inputs.files import visible_files
from s2cv_builder.records import Paper

log = logging.getLogger(__name__)

PAPER_SUFFIX = re.compile(r"\.(?:pdf|tar\.gz|tgz|tar|gz|zip)$", re.IGNORECASE)
PACK_THE_SOURCE = "pack the source with its graphics into a .tar.gz or .zip"


def local_paper(path: Path) -> Paper:
    if TAR_NAME.fullmatch(path.name):
        raise UsageError(
            f"{path} is one of arXiv's bulk tars: give a manifest, and their folder as --arxiv-bulk"
        )
    return Paper(id_of_file(path.name), path=str(path))


def id_of_file(name: str) -> str:
    name = os.fsencode(name).decode(errors="replace")  # a table holds only valid UTF-8
    name = unicodedata.normalize("NFC", name)  # macOS stores accents apart from their letters
    return PAPER_SUFFIX.sub("", name) or name


def papers_in_folder(folder: Path) -> Iterator[Paper]:
    """In name order, sub-folders included; hidden files and built datasets are passed over."""
    files = visible_files(folder, skip=lambda names: {INDEX_NAME, "papers", "figures"} <= names)
    warned = False
    for path in files:
        if PAPER_SUFFIX.search(path.name):
            yield local_paper(path)
        elif path.suffix.lower() == ".tex" and not warned:
            log.warning("%s is not read, nor is any other .tex file: %s", path, PACK_THE_SOURCE)
            warned = True


def with_checksum(paper: Paper, max_bytes: int) -> Paper:
    """A file is known by its name and its bytes together. The fetch reports one that cannot be read."""
    path = Path(paper.path or "")
    try:
        if path.stat().st_size > max_bytes:
            return paper
        with path.open("rb") as file:
            return replace(paper, sha256=hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return paper
