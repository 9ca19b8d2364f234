"""A folder on disk or in an object store, whose files appear whole or not at all."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from s2cv_builder.errors import BuildError, UsageError, missing_extra
from s2cv_builder.inputs.files import PathLike

A = TypeVar("A")
B = TypeVar("B")

PARTIAL_SUFFIX = ".partial"
REQUESTS_AT_ONCE = 16  # to an object store, whose latency would otherwise add up


class Store:
    """Names are relative to the folder, with `/` between their parts."""

    def __init__(self, location: PathLike, **options: object) -> None:
        self.location = os.fspath(location)
        self.before_write: Callable[[], None] = lambda: None  # lets a lease veto a write
        self._errors: tuple[type[Exception], ...] = (OSError,)
        if "://" not in self.location:  # not through fsspec's URL syntax, where `::` has a meaning
            self.fs, self.root = LocalFileSystem(), Path(os.path.expanduser(location)).absolute().as_posix()  # noqa: PTH111 - Path's raises
        else:
            try:
                self.fs, self.root = fsspec.url_to_fs(self.location, use_listings_cache=False, **options)
            except ImportError as error:
                s3 = self.location.startswith("s3://")
                raise missing_extra("S3", "s3") if s3 else UsageError(f"{self}: {error}") from None
            except ValueError as error:
                raise UsageError(f"{self}: {error}") from None
            if "s3" in self.fs.protocol:
                from botocore.exceptions import BotoCoreError

                self._errors += (BotoCoreError,)
        self.is_local = isinstance(self.fs, LocalFileSystem)

    def __str__(self) -> str:
        return self.location

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Turn a full disk, missing credentials and the like into one line."""
        try:
            yield
        except self._errors as error:
            where, what = getattr(error, "filename", None), getattr(error, "strerror", None)
            raise BuildError(f"{where or self}: {what or error}") from error

    def exists(self, name: str) -> bool:
        return bool(self.fs.exists(self.path(name)))

    def names(self, folder: str = "") -> list[str]:
        """What a folder holds, sorted; nothing if it is not there."""
        try:
            paths = self.fs.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return []
        return sorted(name for path in paths if (name := path.rpartition("/")[2]))

    def read(self, name: str) -> bytes:
        return bytes(self.fs.cat_file(self.path(name)))

    def read_range(self, name: str, offset: int, length: int) -> bytes:
        return bytes(self.fs.cat_file(self.path(name), start=offset, end=offset + length))

    def open(self, name: str, block_bytes: int = 2**20) -> IO[bytes]:
        file: IO[bytes] = self.fs.open(self.path(name), "rb", block_size=block_bytes)
        return file

    @contextmanager
    def write(self, name: str) -> Iterator[IO[bytes]]:
        """Yields a file that can also be read and sought; it takes its name if the block ends well."""
        if self.is_local:
            path = Path(self.path(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            with _renamed_when_whole(path) as file:
                yield file
        else:  # an upload is atomic, but fsspec would also finish one that an error cut short
            with tempfile.TemporaryDirectory(prefix="s2cv-") as folder:
                with (copy := Path(folder, "upload")).open("w+b") as file:
                    yield file
                self.before_write()
                self.fs.put_file(str(copy), self.path(name))

    def save(self, name: str, content: bytes) -> None:
        with self.write(name) as file:
            file.write(content)

    def remove(self, *names: str) -> None:
        def remove_one(name: str) -> None:
            self.before_write()
            with suppress(FileNotFoundError):
                self.fs.rm_file(self.path(name))

        deque(self.map(remove_one, names), maxlen=0)

    def map(self, request: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
        """`map`, running a few requests ahead where the folder is remote."""
        if self.is_local:
            yield from map(request, items)
            return
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
            ahead: deque[Future[B]] = deque()
            for item in items:
                ahead.append(threads.submit(request, item))
                if len(ahead) == REQUESTS_AT_ONCE:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)


def file_at(location: PathLike) -> tuple[Store, str]:
    """Its folder and its name. Path would turn s3://bucket into a local folder."""
    folder, name = os.path.split(location)
    return Store(folder), name


@contextmanager
def _renamed_when_whole(path: Path) -> Iterator[IO[bytes]]:
    # Readers of a Parquet folder pass over names that start with a dot.
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
