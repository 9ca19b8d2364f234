"""Selects rows, checks the disk, runs img2dataset and publishes the shards that are whole."""

import importlib.util
import json
import math
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from s2cv_builder.dataset.lock import locked
from s2cv_builder.dataset.store import Store
from s2cv_builder.errors import BuildError, UsageError, missing_extra
from s2cv_builder.fetch.addresses import allowed_sockets
from s2cv_builder.fetch.client import ROBOT_NAME
from s2cv_builder.fetch.services import Services
from s2cv_builder.inputs.files import PathLike
from s2cv_builder.inputs.toml_files import read_toml
from s2cv_builder.laion import guarded
from s2cv_builder.laion.selection import SCHEMA, WORK, LaionManifest, metadata_files, usable_rows
from s2cv_builder.listing.manifest import LAION_MANIFEST
from s2cv_builder.settings import RunOptions

FORMAT_VERSION = 1
ROWS_PER_LIST = 1_000_000  # img2dataset loads one list at a time, whole
ROWS_PER_SHARD = 10_000
BYTES_PER_SQUARED_SIDE = 0.6  # a 4:3 JPEG at quality 95, with its text, JSON and tar headers


@dataclass(frozen=True)
class LaionProgress:
    rows: int  # selected
    left_out: dict[str, int]  # by reason
    estimated_bytes: int  # if every link still works
    tried: int = 0
    images: int = 0


def download_laion(
    metadata: PathLike,
    out: PathLike,
    limit: int,
    *,
    manifest: PathLike | None = None,
    workers: int | None = None,
    services: Services | None = None,
    on_progress: Callable[[LaionProgress], None] = lambda _: None,
) -> LaionProgress:
    """Try the first `limit` usable rows. The same call resumes, and a higher limit adds shards."""
    options = RunOptions(workers, limit)
    if importlib.util.find_spec("img2dataset") is None:
        raise missing_extra("s2cv laion", "laion")
    store = Store(out)
    if not store.is_local:
        raise UsageError("LAION shards are written to a local folder; copy them on from there")
    with store.reporting_errors():
        settings = read_toml(Path(manifest or LAION_MANIFEST), LaionManifest)
        files = metadata_files(Path(metadata))
        if not store.exists(WORK) and any(name[0] != "." for name in store.names()):
            raise UsageError(f"{store} is not empty: choose a new or empty folder")
        left_out: Counter[str] = Counter()
        rows = sum(map(len, usable_rows(files, settings, limit, left_out)))
        if not rows:
            raise BuildError(f"{metadata} has no usable row: {dict(left_out)} were left out")
        with locked(store):
            folder = Path(store.root)
            _require_same_job(store, files, settings)
            _publish_whole_shards(folder)
            for path, stats in _finished_shards(folder).items():
                if not stats.successes:  # as when the network was down
                    path.unlink()

            image_bytes = round(BYTES_PER_SQUARED_SIDE * settings.image_size**2)

            def progress() -> LaionProgress:
                return LaionProgress(rows, dict(left_out), rows * image_bytes, *_count_finished(folder))

            on_progress(start := progress())
            needed, free = (rows - start.tried) * image_bytes, shutil.disk_usage(folder).free
            if needed > free:
                raise BuildError(
                    f"{store} needs about {needed / 1e9:.1f} GB, and has {free / 1e9:.1f} GB free"
                )
            listed = _write_lists(store, usable_rows(files, settings, limit, Counter()))
            if start.tried < listed:
                reachable = services or Services.from_environment()
                processes = min(options.worker_count, math.ceil(listed / ROWS_PER_SHARD))
                _run_img2dataset(folder, settings, processes, reachable, lambda: on_progress(progress()))
            if (end := progress()).tried < listed:
                raise BuildError(
                    f"img2dataset stopped early; see {folder / WORK / 'log.txt'}, and run this again"
                )
            on_progress(end)
            return end


def _require_same_job(store: Store, files: list[Path], settings: LaionManifest) -> None:
    metadata = [(file.name, file.stat().st_size) for file in files]
    job = msgspec.json.encode({"format_version": FORMAT_VERSION, "metadata": metadata, "manifest": settings})
    if not store.exists(f"{WORK}/job.json"):
        store.save(f"{WORK}/job.json", job)
    elif store.read(f"{WORK}/job.json") != job:
        raise UsageError(f"{store} was made from other metadata or another manifest: choose another folder")


def _write_lists(store: Store, selected: Iterator[pa.Table]) -> int:
    """Shards are numbered by their place in the lists, so new rows only ever go into new lists."""
    lists = sorted(Path(store.root, WORK, "urls").glob("*.parquet"))
    count = len(lists)
    total = already_listed = sum(pq.read_metadata(path).num_rows for path in lists)
    waiting = SCHEMA.empty_table()
    for table in chain(selected, [None]):
        if table is not None:
            waiting = pa.concat_tables([waiting, table.slice(min(already_listed, len(table)))])
            already_listed = max(0, already_listed - len(table))
        while len(waiting) >= (ROWS_PER_LIST if table is not None else 1):
            with store.write(f"{WORK}/urls/{count:05d}.parquet") as file:
                pq.write_table(waiting.slice(0, ROWS_PER_LIST), file)
            written = min(ROWS_PER_LIST, len(waiting))
            count, total, waiting = count + 1, total + written, waiting.slice(written)
    return total


def _run_img2dataset(
    folder: Path, settings: LaionManifest, processes: int, services: Services, tick: Callable[[], None]
) -> None:
    for unfinished in set((folder / WORK / "shards").glob("*_stats.json")) - set(_finished_shards(folder)):
        unfinished.unlink()  # img2dataset would take the shard for done
    arguments = {
        "url_list": str(folder / WORK / "urls"),
        "input_format": "parquet",
        "caption_col": "caption",
        "output_folder": str(folder / WORK / "shards"),
        "output_format": "webdataset",
        "number_sample_per_shard": ROWS_PER_SHARD,
        "image_size": settings.image_size,
        "min_image_size": settings.min_image_size,
        "resize_mode": "keep_ratio",
        "resize_only_if_bigger": True,
        "max_aspect_ratio": 10,
        "extract_exif": False,  # it can hold names and places
        "processes_count": processes,
        "thread_count": 64,
        "retries": 1,
        "user_agent_token": ROBOT_NAME,
    }
    environment = os.environ | {
        guarded.ALLOWED_VARIABLE: json.dumps(allowed_sockets(services.allowed_urls)),
        "NO_ALBUMENTATIONS_UPDATE": "1",  # else importing it asks the internet for its latest version
    }
    # -P, or a `ray` or `wandb` folder in the working directory would be imported for the package.
    command = [sys.executable, "-P", "-m", guarded.__name__, json.dumps(arguments)]
    with (
        (folder / WORK / "log.txt").open("wb") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, start_new_session=True
        ) as process,
    ):
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=2)
            _publish_whole_shards(folder)
            tick()
    _publish_whole_shards(folder)


class _Stats(msgspec.Struct):
    count: int
    successes: int


def _finished_shards(folder: Path) -> dict[Path, _Stats]:
    """img2dataset writes a shard's statistics last."""
    finished = {}
    for path in (folder / WORK / "shards").glob("*_stats.json"):
        with suppress(msgspec.DecodeError):
            finished[path] = msgspec.json.decode(path.read_bytes(), type=_Stats)
    return finished


def _count_finished(folder: Path) -> tuple[int, int]:
    finished = _finished_shards(folder).values()
    return sum(stats.count for stats in finished), sum(stats.successes for stats in finished)


def _publish_whole_shards(folder: Path) -> None:
    for stats in _finished_shards(folder):
        for suffix in ".parquet", ".tar":
            file = stats.with_name(stats.name.replace("_stats.json", suffix))
            if file.exists():
                file.replace(folder / file.name)
