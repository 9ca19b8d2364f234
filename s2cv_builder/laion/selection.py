"""Chooses the rows of LAION's metadata that may be downloaded."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from s2cv_builder.errors import UsageError
from s2cv_builder.inputs.files import visible_files

# img2dataset writes under the final names, so it works in this sub-folder, and whole shards move up.
WORK = ".img2dataset"
SCHEMA = pa.schema({"url": pa.string(), "caption": pa.string()})
TRUE_WORDS = ("true", "1", "yes", "y")


class LaionManifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    image_size: Annotated[int, msgspec.Meta(ge=16, le=4096)]
    min_image_size: Annotated[int, msgspec.Meta(ge=0)]
    max_punsafe: Annotated[float, msgspec.Meta(ge=0, le=1)]
    opt_out_columns: list[str]


def metadata_files(metadata: Path) -> list[Path]:
    if metadata.is_file():
        return [metadata]
    # An earlier run's shards may lie inside it, each with a Parquet file of its own.
    found = visible_files(metadata, skip=lambda names: WORK in names) if metadata.is_dir() else ()
    if files := sorted(path for path in found if path.suffix.lower() == ".parquet"):
        return files
    raise UsageError(f"{metadata}: no such Parquet file, or folder of them")


def usable_rows(
    files: list[Path], manifest: LaionManifest, limit: int, left_out: Counter[str]
) -> Iterator[pa.Table]:
    """The first `limit` of them. Counts the rows passed over on the way in `left_out`, by reason."""
    for file in files:
        for columns in _batches(file, manifest):
            reasons = _reasons_to_leave_out(columns, manifest)
            usable = pc.indices_nonzero(reasons.is_null())[:limit]
            limit -= len(usable)
            passed = reasons if limit else reasons[: usable[-1].as_py()]
            left_out.update(passed.drop_null().to_pylist())
            yield pa.table({name: columns[name].take(usable) for name in SCHEMA.names}, SCHEMA)
            if not limit:
                return


def _batches(file: Path, manifest: LaionManifest) -> Iterator[dict[str, pa.Array]]:
    """Columns by their name in lower case; LAION-400M's TEXT is `caption`."""
    try:
        table = pq.ParquetFile(file)
        names = {
            "caption" if name.lower() == "text" else name.lower(): name for name in table.schema_arrow.names
        }
        if not {"url", "caption"} <= names.keys():
            raise UsageError(f"{file} needs a URL column, and a TEXT or caption column")
        if not {"nsfw", "punsafe"} & names.keys():
            raise UsageError(
                f"{file} has neither an NSFW nor a punsafe column, so no row is known to be safe"
            )
        wanted = names.keys() & {
            "url",
            "caption",
            "nsfw",
            "punsafe",
            *map(str.lower, manifest.opt_out_columns),
        }
        for batch in table.iter_batches(columns=[names[name] for name in wanted]):
            yield {
                name: batch[names[name]].cast(pa.float64() if name == "punsafe" else pa.string())
                for name in wanted
            }
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise UsageError(f"{file} is not LAION metadata in Parquet: {error}") from None


def _reasons_to_leave_out(columns: dict[str, pa.Array], manifest: LaionManifest) -> pa.Array:
    """Null for a usable row. A missing value never counts as safe."""
    conditions = []
    if "nsfw" in columns:
        conditions.append(("unsafe", pc.equal(pc.utf8_upper(columns["nsfw"]), "UNLIKELY")))
    if "punsafe" in columns:
        conditions.append(("unsafe", pc.less_equal(columns["punsafe"], manifest.max_punsafe)))
    for name in columns.keys() & set(map(str.lower, manifest.opt_out_columns)):
        conditions.append(
            ("opted_out", pc.invert(pc.is_in(pc.utf8_lower(columns[name]), pa.array(TRUE_WORDS))))
        )
    conditions.append(("no_web_address", pc.match_substring_regex(columns["url"], "(?i)^https?://")))
    conditions.append(("no_caption", pc.match_substring_regex(columns["caption"], r"\S")))

    reasons = pa.nulls(len(columns["url"]), pa.string())
    for reason, holds in reversed(conditions):
        reasons = pc.if_else(holds.fill_null(False), reasons, reason)
    return reasons
