"""Lists a user's folder."""

import os
from pathlib import Path

CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def files_under(folder: Path) -> list[Path]:
    """In its sub-folders too, linked or not, without what a file manager hides."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(parent)
        # A link back to a folder on the way here would never end.
        above = {path.resolve() for path in (here, *here.parents)} if folders else set()
        folders[:] = [name for name in filter(_shown, folders) if (here / name).resolve() not in above]
        files += (here / name for name in filter(_shown, names))
    return sorted(files)


def _shown(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in CLUTTER


def _raise(error: OSError) -> None:
    raise error
