"""Reads a dataset folder: one that `s2cv build` wrote, or img2dataset's folder of tars."""

import hashlib
import json
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path

from improv_train.data.samples import CorruptSample
from improv_train.errors import ImprovError, UsageError, one_line, require
from improv_train.files import remember
from improv_train.storage import Location, open_stream

DATASET_FORMAT_VERSION = 1
LISTING = "dataset.json"
TOKENS_FOLDER = "tokens"
IMAGE_EXTENSIONS = ("png", "jpg", "jpeg", "webp")


@dataclass(frozen=True)
class Shard:
    path: Location
    split: str
    sha256: str


@dataclass(frozen=True)
class Sample:
    key: str
    image: bytes  # as stored; empty where the sample has none
    caption: str


def list_shards(dataset: Location) -> list[Shard]:
    require(dataset.is_dir(), f"{dataset} is not a folder")
    listing = dataset / LISTING
    shards = _listed_shards(listing) if listing.exists() else _loose_shards(dataset)
    require(shards, f"{dataset} holds no shards: it needs a dataset.json that lists some, or *.tar files")
    return shards


def first_samples(shards: Sequence[Shard], count: int) -> Iterator[Sample]:
    return islice((sample for shard in shards for sample in read_samples(shard)), count)


def read_samples(shard: Shard) -> Iterator[Sample]:
    with _open_tar(shard.path) as tar:
        yield from _samples(tar)


def write_samples(path: Path, samples: Iterable[Sample]) -> None:
    """A scratch shard. Images are named as PNG whatever they are, since readers go by their bytes."""
    with tarfile.open(path, "w") as tar:
        for sample in samples:
            for extension, content in ("png", sample.image), ("txt", sample.caption.encode()):
                member = tarfile.TarInfo(f"{sample.key}.{extension}")
                member.size = len(content)
                tar.addfile(member, BytesIO(content))


def sample_extents(path: Location) -> list[tuple[int, int]]:
    """The bytes of the tar at which each sample starts and ends."""
    with _open_tar(path) as tar:
        samples = (list(members) for _, members in _groups(tar))
        return [(files[0].offset, files[-1].offset_data + files[-1].size) for files in samples]


def read_sample(extent: bytes) -> Sample:
    try:
        with tarfile.open(fileobj=BytesIO(extent + bytes(2 * tarfile.BLOCKSIZE)), mode="r:") as tar:
            return next(_samples(tar))
    except (tarfile.TarError, StopIteration) as error:
        raise CorruptSample(str(error)) from error


def file_sha256(path: Location) -> str:
    digest = hashlib.sha256()
    with open_stream(path) as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def data_fingerprint(shards: Iterable[Shard]) -> str:
    """Names the content of some shards, wherever they lie."""
    return hashlib.sha256("".join(shard.split + shard.sha256 for shard in shards).encode()).hexdigest()[:16]


@contextmanager
def _open_tar(path: Location) -> Iterator[tarfile.TarFile]:
    try:
        with open_stream(path) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            yield tar
    except tarfile.TarError as error:
        raise ImprovError(f"{path} is not a whole tar file: {one_line(error)}") from error


def _samples(tar: tarfile.TarFile) -> Iterator[Sample]:
    for key, members in _groups(tar):
        parts = {m.name[len(key) + 1 :].lower(): file.read() for m in members if (file := tar.extractfile(m))}
        image = next((parts[extension] for extension in IMAGE_EXTENSIONS if extension in parts), b"")
        yield Sample(key, image, parts.get("txt", b"").decode(errors="replace").strip())


def _groups(tar: tarfile.TarFile) -> Iterator[tuple[str, Iterator[tarfile.TarInfo]]]:
    """In WebDataset, a sample is a run of files that share a name up to the first dot."""
    return groupby(filter(tarfile.TarInfo.isfile, tar), _sample_key)


def _sample_key(member: tarfile.TarInfo) -> str:
    folder, slash, name = member.name.rpartition("/")
    return folder + slash + name.partition(".")[0]


def _listed_shards(listing: Location) -> list[Shard]:
    try:
        content = json.loads(listing.read_bytes())
        version = content["format_version"]
        require(
            version == DATASET_FORMAT_VERSION,
            f"{listing} has format version {version}, not {DATASET_FORMAT_VERSION}",
        )
        sizes = {
            Shard(listing.parent / entry["path"], entry["split"], entry["sha256"]): entry["bytes"]
            for entry in content["shards"]
        }
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{listing} is not a list of shards: {error!r}") from error
    for shard, size in sizes.items():
        if not shard.path.is_file() or shard.path.stat().st_size != size:
            raise ImprovError(f"{shard.path} is missing, or is not the file that {listing.name} lists")
    return list(sizes)


def _loose_shards(dataset: Location) -> list[Shard]:
    """Tars that no list vouches for. Their checksums are kept until a file's size or time changes."""
    cache = dataset / TOKENS_FOLDER / "checksums.json"
    known = json.loads(cache.read_bytes()) if cache.exists() else {}
    shards, checksums = [], {}
    for path in [dataset / name for name in sorted(path.name for path in dataset.glob("*.tar"))]:
        version = path.stat().st_mtime_ns if isinstance(path, Path) else path.fs.info(path.path).get("ETag")
        stamp = f"{path.name} {path.stat().st_size} {version or path.stat().st_mtime}"
        checksums[stamp] = known.get(stamp) or file_sha256(path)
        shards.append(Shard(path, "train", checksums[stamp]))
    if checksums != known:
        remember(cache, json.dumps(checksums).encode())
    return shards
