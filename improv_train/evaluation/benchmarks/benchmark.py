"""What every benchmark is, once its folder has been read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from improv_train.errors import UsageError, require
from improv_train.images import open_image

CASES = 1000  # of a split, unless its protocol has another number
SCORED_PX = 111  # the hole of a 2x2 prompt. The answers of smaller grids are enlarged to it.


@dataclass(frozen=True, eq=False)
class Item:
    """An input and its target, which may serve as a query or as an example."""

    name: str  # of the image
    label: str  # its class; empty where a benchmark has none
    subject: str  # what `{class}` stands for in a text
    load: Callable[[], tuple[Image.Image, Image.Image]]


@dataclass(frozen=True)
class Split:
    name: str
    queries: Sequence[Item]  # in order; one may come round again
    pool: Sequence[Item]  # where examples come from


@dataclass(frozen=True)
class Benchmark:
    splits: Sequence[Split]
    metrics: Sequence[str]
    examples: str  # how its protocol chooses them
    resampling: Image.Resampling = Image.Resampling.BICUBIC
    notes: Sequence[str] = ()

    def cells(self, item: Item) -> tuple[Image.Image, Image.Image]:
        given, target = (image.resize((SCORED_PX, SCORED_PX), self.resampling) for image in item.load())
        return given, target


def require_files(paths: Sequence[Path], source: str) -> None:
    """Before any work, so that an evaluation does not fail hours in."""
    missing = [path for path in dict.fromkeys(paths) if not path.exists()]
    if missing:
        others = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
        raise UsageError(f"{missing[0]} is missing{others}: {source}")


def descend(folder: Path, *names: str) -> Path:
    """The data's own folder, whether that or one of its usual parents was given."""
    require(folder.is_dir(), f"{folder} is not a folder")
    for name in names:
        if (folder / name).is_dir():
            folder /= name
    return folder


def open_pair(given: Path, target: Path) -> tuple[Image.Image, Image.Image]:
    return open_image(given), open_image(target)
