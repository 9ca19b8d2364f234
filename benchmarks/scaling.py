"""CPU time of each call on an input and on ten times that input: `python -m benchmarks.scaling`.

The papers are made up and their figures tiny, so this shows the cost of tables and searches, not of pixels.
"""

import argparse
import hashlib
import io
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace
from PIL import Image

import s2cv_builder as s2cv
from benchmarks.measure import report
from s2cv_builder.clean.benchmark_images import BenchmarkImages
from s2cv_builder.clean.image_folders import images_in
from s2cv_builder.clean.likeness import figure_hashes
from s2cv_builder.dataset.folder import open_for_writing
from s2cv_builder.dataset.staging import Staging
from s2cv_builder.dataset.store import Store
from s2cv_builder.inputs.toml_files import read_toml
from s2cv_builder.laion.selection import LaionManifest, usable_rows
from s2cv_builder.listing.manifest import LAION_MANIFEST
from s2cv_builder.listing.sources import read_sources
from s2cv_builder.png import encode_png
from s2cv_builder.records import DONE, BuiltPaper, FigureRow, Paper

FIGURES_PER_PAPER = 5  # of which one is kept, as in S2CV
PAPERS_PER_IMAGE, PAPERS_PER_TAKEDOWN, LAION_ROWS_PER_PAPER = 20, 100, 100
NOWHERE = "http://127.0.0.1:1"  # these calls ask no service


def made_up(number: int, rng: np.random.Generator) -> BuiltPaper:
    arxiv_id = f"{19 + number // 99_999}01.{number % 99_999 + 1:05d}"
    paper = Paper(arxiv_id, arxiv_id, licence="cc0", url=f"{NOWHERE}/pdf/{arxiv_id}v1", status=DONE)
    paper = replace(paper, sha256=rng.bytes(32).hex(), figures=FIGURES_PER_PAPER)
    first, *others = (
        FigureRow(
            *(f"{paper.key}_{position:04d}", arxiv_id, str(position + 1), rng.bytes(100).hex(" ", 3), (), ()),
            *(0, (0, 0, 99, 99), (), (), paper.split(0.1), False, 0.0, False, "no_image"),
        )
        for position in range(FIGURES_PER_PAPER)
    )
    pixels = rng.integers(0, 256, (32, 32, 3), np.uint8)
    png = encode_png(pixels)
    first = replace(first, has_image=True, score=0.5 + rng.random() / 2, kept=True, drop_reason=None)
    first = replace(first, panels=((0, 0, 1, 1),), width=32, height=32, phash=figure_hashes(pixels, ())[0])
    return BuiltPaper(
        paper, [replace(first, sha256=hashlib.sha256(png).hexdigest()), *others], {first.key: png}
    )


def open_gallery(dataset: Path) -> None:
    with s2cv.serve_gallery(dataset) as url:
        build_opener(ProxyHandler({})).open(f"{url}api/figures?text=abc").close()


def calls(folder: Path, count: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each in an order in which it can run, after writing what it reads."""
    rng, dataset, images = np.random.default_rng(0), folder / "dataset", folder / "images"
    papers = [made_up(number, rng) for number in range(count)]
    ids = [built.paper.paper_id for built in papers]
    with open_for_writing(Store(dataset), s2cv.BuildSettings()) as opened:
        for built in papers:
            Staging(opened.store).add(built)
    yield "pack", lambda: s2cv.pack(dataset)
    yield "status", lambda: s2cv.status(dataset)
    yield "verify", lambda: s2cv.verify_dataset(dataset)
    yield "gallery, to its first search", lambda: open_gallery(dataset)
    yield "release", lambda: s2cv.release(dataset)
    services = s2cv.Services(*[NOWHERE] * 6)
    yield "plan, of that release", lambda: s2cv.plan(dataset / "release/figures.csv", services=services)
    (folder / "list.csv").write_text("title;id\n" + "".join(f"A paper;arXiv:{each}\n" for each in ids))
    yield "reading a list of ids", lambda: read_sources(folder / "list.csv")

    strict = s2cv.FilterSettings(threshold=0.75)
    yield "filter, into a table", lambda: s2cv.score_images(dataset, folder / "scores.csv", strict)
    yield "filter, into a dataset", lambda: s2cv.filter_dataset(dataset, folder / "strict", strict)
    yield "remove 1% of the papers, from both", lambda: s2cv.remove(dataset, ids[::PAPERS_PER_TAKEDOWN])

    images.mkdir()
    for built in papers[::PAPERS_PER_IMAGE]:
        ((key, png),) = built.pngs.items()
        Image.open(io.BytesIO(png)).resize((500, 375)).save(images / f"{key}.jpg")
    yield "filter, of an image for every 20 papers", lambda: s2cv.score_images(images, folder / "loose.csv")
    yield "loading those for --exclude-images", lambda: BenchmarkImages(images_in(images))
    labels = "".join(f"{built.figures[0].key},true\n" for built in papers[1::PAPERS_PER_TAKEDOWN])
    (folder / "labels.csv").write_text(f"key,has_image\n{labels}")
    yield (
        "refit, with a label for 1%",
        lambda: s2cv.refit_filter(dataset, folder / "labels.csv", folder / "m.json"),
    )

    rows = count * LAION_ROWS_PER_PAPER
    urls, manifest = [f"{NOWHERE}/{n}" for n in range(rows)], read_toml(LAION_MANIFEST, LaionManifest)
    pq.write_table(
        pa.table({"url": urls, "caption": urls, "punsafe": rng.random(rows) / 5}), folder / "l.parquet"
    )
    yield (
        "laion, choosing from 100 rows a paper",
        lambda: list(usable_rows([folder / "l.parquet"], manifest, rows, Counter())),
    )


def cpu_seconds(count: int) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, call in calls(Path(folder), count):
            started = time.process_time()
            call()
            seconds[name] = time.process_time() - started
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--papers", type=int, default=2_000, help="in the smaller input")
    count = parser.parse_args().papers
    cpu_seconds(PAPERS_PER_TAKEDOWN)  # pays for the imports
    small, large = cpu_seconds(count), cpu_seconds(10 * count)
    for name in small:
        report(name, f"{small[name]:.2f} s, then {large[name]:.2f} s: {large[name] / small[name]:.1f}x")


if __name__ == "__main__":
    main()
