"""A dataset and those that `s2cv filter` made of it know each other, so that a takedown reaches them all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from s2cv_builder.dataset.store import Store

ORIGIN_NAME = "filtered-from.txt"
COPIES_FOLDER = "filtered-into"  # a file for each, since filters take no lock on their input


def note_origin(copy: Store, origin: Store) -> None:
    copy.save(ORIGIN_NAME, _address(origin, seen_from=copy))


def note_copy(origin: Store, copy: Store) -> None:
    address = _address(copy, seen_from=origin)
    origin.save(f"{COPIES_FOLDER}/{hashlib.sha256(address).hexdigest()[:16]}.txt", address)


def origin_of(copy: Store) -> Store | None:
    return _follow(copy, ORIGIN_NAME) if copy.exists(ORIGIN_NAME) else None


def noted_copies(origin: Store) -> Iterator[Store]:
    names = (name for name in origin.names(COPIES_FOLDER) if not name.startswith("."))
    return (_follow(origin, f"{COPIES_FOLDER}/{name}") for name in names)


def is_copy_of(copy: Store, origin: Store) -> bool:
    """Both must say so: another dataset may have taken the place of either."""
    claimed = origin_of(copy)
    return claimed is not None and whereabouts(claimed) == whereabouts(origin)


def whereabouts(store: Store) -> str:
    """The same for every spelling of a folder's name."""
    return str(Path(store.root).resolve()) if store.is_local else store.location.rstrip("/")


def _address(store: Store, seen_from: Store) -> bytes:
    """Relative where it can be, so that the folders may be moved together."""
    address = whereabouts(store)
    if store.is_local and seen_from.is_local:
        with suppress(ValueError):  # on another drive
            address = os.path.relpath(address, whereabouts(seen_from))
    return os.fsencode(address) + b"\n"


def _follow(store: Store, name: str) -> Store:
    address = os.fsdecode(store.read(name)).rstrip("\r\n")
    if store.is_local and "://" not in address:
        return Store(Path(store.root, address).resolve())
    return Store(address)
