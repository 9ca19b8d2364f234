"""The files in the folders of images to exclude."""

import hashlib
import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.files import PathLike, one_or_many, visible_files

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".gif"})
MAX_IMAGES = 1_500_000  # ImageNet's training set fits, in about 6 GB


def images_in(folders: PathLike | Iterable[PathLike]) -> list[tuple[str, Path]]:
    """Each image's name inside its folder, and its path."""
    found: list[tuple[Path, Path]] = []
    for folder in map(Path, one_or_many(folders)):
        images = (path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES)
        before = len(found)
        found += ((folder, path) for path in islice(images, MAX_IMAGES + 1 - before))
        if len(found) == before:
            raise UsageError(f"{folder} holds no image")
        if len(found) > MAX_IMAGES:
            raise UsageError(f"at most {MAX_IMAGES:,} images can be excluded, and {folder} passes that")
    return sorted((path.relative_to(folder).as_posix(), path) for folder, path in found)


def identify(images: Iterable[tuple[str, Path]]) -> str:
    """By names and sizes, so that the folders may be moved."""
    lines = [f"{name} {path.stat().st_size}\n" for name, path in images]
    digest = hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    return f"{len(lines)} images, sha256:{digest[:16]}" if lines else ""
