"""The files in the folders of images to exclude."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.files import PathLike, one_or_many, visible_files

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".gif"})
MAX_IMAGES = 1_500_000  # ImageNet's training set fits, in about 6 GB


def images_in(folders: PathLike | Iterable[PathLike]) -> list[tuple[str, Path]]:
    """Each image's name inside its folder, and its path."""
    images = []
    for folder in map(Path, one_or_many(folders)):
        found = [path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES]
        if not found:
            raise UsageError(f"{folder} holds no image")
        images += [(path.relative_to(folder).as_posix(), path) for path in found]
    if len(images) > MAX_IMAGES:
        raise UsageError(f"at most {MAX_IMAGES:,} images can be excluded, not {len(images):,}")
    return sorted(images)


def identify(folders: PathLike | Iterable[PathLike]) -> str:
    """By names and sizes, so that the folders may be moved."""
    lines = [f"{name} {path.stat().st_size}\n" for name, path in images_in(folders)]
    digest = hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    return f"{len(lines)} images, sha256:{digest[:16]}" if lines else ""
