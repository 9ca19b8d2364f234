"""A dataset folder's layout and index."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import msgspec

from s2cv_builder.dataset.lock import locked
from s2cv_builder.dataset.store import PARTIAL_SUFFIX, Store
from s2cv_builder.errors import UsageError
from s2cv_builder.records import SPLITS, Split
from s2cv_builder.settings import BuildSettings

FORMAT_VERSION = 1
INDEX_NAME = "dataset.json"
PAPERS_TABLE = "papers/papers.parquet"
FOLDERS = ("", "papers", "figures", "train", "val", "staging", "listings", "release")


@dataclass(frozen=True)
class Shard:
    path: str  # from the dataset folder
    split: Split
    samples: int
    bytes: int
    sha256: str


@dataclass(frozen=True)
class Index:
    """dataset.json. Writing it is what makes a part of the dataset count."""

    format_version: int
    settings: dict[str, str | int | float]
    name: str | None = None  # s2cv or ccvf, while that manifest has been the only source
    parts: int = 0  # part N is figures/N.parquet and, unless it keeps nothing, the shard N.tar
    shards: tuple[Shard, ...] = ()


@dataclass(frozen=True)
class _Versioned:
    format_version: int


def figure_table(part: int) -> str:
    return f"figures/{part:06d}.parquet"


def shard_name(part: int, split: Split) -> str:
    return f"{split}/{part:06d}.tar"


@dataclass
class Dataset:
    store: Store
    index: Index

    @property
    def val_share(self) -> float:
        return float(self.index.settings["val_share"])

    @property
    def keeps_duplicates(self) -> bool:
        return self.index.settings.get("duplicates") == "kept"

    @property
    def paper_tables(self) -> list[str]:
        """Empty until the first pack."""
        return [PAPERS_TABLE] if self.store.exists(PAPERS_TABLE) else []

    @property
    def figure_tables(self) -> list[str]:
        return [figure_table(part) for part in range(self.index.parts)]

    def commit_part(self, shard: Shard | None) -> None:
        shards = (*self.index.shards, shard) if shard else self.index.shards
        self.index = replace(self.index, parts=self.index.parts + 1, shards=shards)
        self.save_index()

    def replace_shard(self, old: Shard, new: Shard | None) -> None:
        shards = (new if shard == old else shard for shard in self.index.shards)
        self.index = replace(self.index, shards=tuple(filter(None, shards)))
        self.save_index()

    def note_source(self, name: str | None) -> None:
        """`name` is the built-in manifest of this run, or None for any other sources."""
        is_new = not (self.index.parts or self.store.names("staging"))
        if (lasting := name if is_new or name == self.index.name else None) != self.index.name:
            self.index = replace(self.index, name=lasting)
            self.save_index()

    def save_index(self) -> None:
        self.store.save(INDEX_NAME, msgspec.json.format(msgspec.json.encode(self.index)) + b"\n")

    def discard_unfinished_files(self) -> None:
        """Remove what a killed run was writing. Its papers are still staged."""
        part = self.index.parts
        self.store.remove(figure_table(part))  # first, since its rows point at the shard
        self.store.remove(*(shard_name(part, split) for split in SPLITS))
        for folder in FOLDERS if self.store.is_local else ():
            names = (
                name for name in self.store.names(folder) if name[0] == "." and name.endswith(PARTIAL_SUFFIX)
            )
            self.store.remove(*(f"{folder}/{name}" for name in names))


def open_for_reading(store: Store) -> Dataset:
    try:
        text = store.read(INDEX_NAME)
        if (version := msgspec.json.decode(text, type=_Versioned).format_version) != FORMAT_VERSION:
            raise UsageError(f"{store} has format {version}: upgrade to a release that knows it")
        return Dataset(store, msgspec.json.decode(text, type=Index))
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{store} is not a dataset: it has no {INDEX_NAME}") from None
    except msgspec.DecodeError as error:
        raise UsageError(f"{store}/{INDEX_NAME} is not the index of a dataset: {error}") from None


def require_free_or_dataset(store: Store) -> None:
    """Nothing of the user's is ever written over. A plan may have left its listings."""
    if store.exists(INDEX_NAME):
        open_for_reading(store)
    elif store.fs.isfile(store.root) or any(name[0] != "." and name != "listings" for name in store.names()):
        raise UsageError(f"{store} exists and is not a dataset: choose a new or empty folder")


@contextmanager
def open_for_writing(
    store: Store, settings: BuildSettings | None, excluded_images: str = ""
) -> Iterator[Dataset]:
    """Lock a dataset. With settings, a new or empty folder becomes one."""
    with store.reporting_errors():
        fixed = settings.fixed(excluded_images) if settings else {}
        if fixed:
            require_free_or_dataset(store)
        else:
            open_for_reading(store)
        with locked(store):
            if fixed and not store.exists(INDEX_NAME):
                Dataset(store, Index(FORMAT_VERSION, fixed)).save_index()
            dataset = open_for_reading(store)
            for name, value in fixed.items():
                if (built_with := dataset.index.settings.get(name)) != value:
                    raise UsageError(
                        f"{store} was built with {name} = {built_with!r}, not {value!r}: "
                        "give the same setting, or another folder"
                    )
            dataset.discard_unfinished_files()
            yield dataset
