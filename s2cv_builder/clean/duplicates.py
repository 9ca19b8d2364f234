"""Keeps each figure once, whichever versions of its paper print it."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict
from PIL import Image

from s2cv_builder.clean.likeness import HASH_BYTES, Look, same_figure
from s2cv_builder.clean.neighbours import near_pairs
from s2cv_builder.dataset.folder import Dataset
from s2cv_builder.dataset.pictures import PNG_COLUMNS, read_png
from s2cv_builder.dataset.staging import Staging
from s2cv_builder.dataset.tables import read_rows
from s2cv_builder.records import BuiltPaper, FigureRow, Paper

MAX_HASH_DISTANCE = 56  # of 256 bits. Versions of a figure are within 35, and unrelated ones around 124.


class Print(msgspec.Struct, frozen=True, gc=False):
    """One printing of a figure, as small as millions of them need to be."""

    key: str
    paper_id: str
    sha256: bytes
    hashes: bytes  # of the whole and, where there is one, of the panels
    area_px: int
    panels: bytes  # float32 corners
    place: tuple[str, int, int] | None = None  # shard, offset and length, once it is packed


def choose_originals(prints: Sequence[Print], look_alike: Callable[[Print, Print], bool]) -> dict[str, str]:
    """For the key of each duplicate that is not packed yet, the key of the print that stays.

    The preference is fixed, so order of arrival plays no part: packed, then larger, then the lower key.
    """
    first_by_checksum: dict[bytes, Print] = {}
    ranked = sorted(prints, key=lambda each: (each.place is None, -each.area_px, each.key))
    distinct = [each for each in ranked if first_by_checksum.setdefault(each.sha256, each) is each]
    stays: dict[str, Print] = {}
    for later, earlier in _candidates(distinct):
        copy, original = distinct[later], stays.get(distinct[earlier].key, distinct[earlier])
        # Two figures of one paper are never versions of each other, however alike.
        open_case = copy.place is None and copy.key not in stays and copy.paper_id != original.paper_id
        if open_case and look_alike(original, copy):
            stays[copy.key] = original
    for each in ranked:
        if each.place is None and (first := first_by_checksum[each.sha256]) is not each:
            stays[each.key] = stays.get(first.key, first)
    return {key: original.key for key, original in stays.items()}


def _candidates(prints: Sequence[Print]) -> Iterator[tuple[int, int]]:
    found = []
    for start in 0, HASH_BYTES:
        owners = np.flatnonzero([len(each.hashes) > start for each in prints])
        hashes = b"".join(prints[index].hashes[start : start + HASH_BYTES] for index in owners.tolist())
        pairs = near_pairs(np.frombuffer(hashes, np.uint8).reshape(-1, HASH_BYTES), MAX_HASH_DISTANCE)
        found.append(np.column_stack([owners[pairs[:, :2]], pairs[:, 2]]))
    pairs = np.concatenate(found)
    return ((int(later), int(earlier)) for later, earlier, _ in pairs[np.lexsort(pairs.T[[1, 2, 0]])])


def duplicates_among_staged(
    dataset: Dataset, papers: list[Paper], admissible: Callable[[Paper, FigureRow], FigureRow]
) -> dict[str, str]:
    store, staging = dataset.store, Staging(dataset.store)
    columns = ["key", "paper_id", "sha256", "phash", "panel_hash", "width", "height", "panels"]
    packed = read_rows(
        store, dataset.figure_tables, [*columns, "shard", "png_offset", "png_bytes"], having="shard"
    )
    prints = [_print(row, (sys.intern(row["shard"]), row["png_offset"], row["png_bytes"])) for row in packed]
    for paper, rows in zip(papers, staging.figures(papers), strict=True):
        prints += [_print(asdict(row)) for row in rows if admissible(paper, row).kept]

    @lru_cache(maxsize=4)
    def staged(paper_id: str) -> BuiltPaper:
        return next(staging.load([Paper(paper_id)]))

    def look(at: Print) -> Look:
        if at.place:
            png = read_png(store, dict(zip(PNG_COLUMNS, (at.key, *at.place, at.sha256.hex()), strict=True)))
        else:
            png = staged(at.paper_id).pngs[at.key]
        return Look(Image.open(io.BytesIO(png)), np.frombuffer(at.panels, np.float32).reshape(-1, 4).tolist())

    return choose_originals(prints, lambda one, other: same_figure(look(one), look(other)))


def _print(row: dict[str, Any], place: tuple[str, int, int] | None = None) -> Print:
    return Print(
        key=row["key"],
        paper_id=sys.intern(row["paper_id"]),
        sha256=bytes.fromhex(row["sha256"]),
        hashes=bytes.fromhex(row["phash"] + (row["panel_hash"] or "")),
        area_px=row["width"] * row["height"],
        panels=np.array(row["panels"], np.float32).tobytes(),
        place=place,
    )
