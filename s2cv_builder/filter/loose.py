"""Finds the images in folders and in WebDataset shards, whoever wrote them."""

import logging
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from s2cv_builder.clean.image_folders import SUFFIXES
from s2cv_builder.dataset.store import Store
from s2cv_builder.errors import BuildError, UsageError
from s2cv_builder.inputs.files import visible_files

log = logging.getLogger(__name__)

SHARD_SUFFIXES = (".tar", ".tar.gz", ".tgz")
UNREAD_SUFFIXES = (".pdf", ".eps", ".svg", ".heic", ".avif")  # figures, which the user would miss
MAX_IMAGE_BYTES = 2**28  # a larger file is read this far, and so reported as truncated


@dataclass(frozen=True)
class LooseImage:
    key: str  # a file's path inside the folder, or a sample's key
    shard: str | None
    content: bytes
    error: str | None = None  # why the file could not be opened


def loose_images(store: Store) -> Iterator[LooseImage]:
    """`store` is an image, a shard, or a folder of either."""
    with store.reporting_errors():
        for name, path in _files(store):
            if _is_image(name):
                yield _image_file(store, name, path)
                continue
            try:
                with store.fs.open(path, "rb") as file, tarfile.open(fileobj=file, mode="r|*") as shard:
                    yield from _first_image_of_each_sample(shard, name)
            except (tarfile.TarError, EOFError, zlib.error) as error:
                raise BuildError(f"{path} is not a whole tar file: {error}") from None


def _image_file(store: Store, name: str, path: str) -> LooseImage:
    try:
        with store.fs.open(path, "rb") as file:
            return LooseImage(name, None, file.read(MAX_IMAGE_BYTES))
    except (FileNotFoundError, PermissionError) as error:  # of this file alone, unlike a network's fault
        return LooseImage(name, None, b"", error.strerror or type(error).__name__)


def _files(store: Store) -> list[tuple[str, str]]:
    """The name and the path of each image or shard."""
    if store.fs.isfile(store.root):
        folder, paths = store.root.rpartition("/")[0], [store.root]
    elif store.is_local:
        folder, paths = store.root, [path.as_posix() for path in visible_files(Path(store.root))]
    else:
        folder, paths = store.root, sorted(store.fs.find(store.root))
    named = [(path.removeprefix(folder).lstrip("/"), path) for path in paths]
    files = [(name, path) for name, path in named if _is_image(name) or name.lower().endswith(SHARD_SUFFIXES)]
    if unread := [name for name, _ in named if name.lower().endswith(UNREAD_SUFFIXES)]:
        log.warning(
            "%d files such as %s are not judged: convert figures to PNG, or build papers",
            len(unread),
            unread[0],
        )
    if not files:
        raise UsageError(f"{store} holds no image and no WebDataset shard")
    return files


def _first_image_of_each_sample(shard: tarfile.TarFile, shard_name: str) -> Iterator[LooseImage]:
    """WebDataset's rule: neighbouring files whose names agree up to the first dot are one sample."""
    last_key = None
    for member in shard:
        folder, slash, name = member.name.rpartition("/")
        key = folder + slash + name.partition(".")[0]
        if key != last_key and member.isfile() and _is_image(name) and (file := shard.extractfile(member)):
            last_key = key
            yield LooseImage(key, shard_name, file.read(MAX_IMAGE_BYTES))


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
