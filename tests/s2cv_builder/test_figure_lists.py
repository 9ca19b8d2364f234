"""CCVF from the published lists."""

import json

import numpy as np
import pytest

from demo.pictures import loss_plot, png_bytes
from demo.sample_papers import tar
from s2cv_builder import (
    BuildSettings,
    ExtractSettings,
    Services,
    UsageError,
    build,
    filter_dataset,
    release,
    remove,
    verify_dataset,
)
from tests.replica import Entry
from tests.s2cv_builder.helpers import SMALL, figures, jpeg_copy, pdf, photo, samples, scene, write
from tests.s2cv_builder.reader import Reader

TEX = r"""\documentclass{article}\begin{document}
\begin{figure}\includegraphics{figs/a}\includegraphics{figs/plot.eps}\includegraphics{unlisted}
\caption{Results and loss.}\end{figure}
\begin{figure}\includegraphics{figs/a}\caption{Printed again.}\end{figure}\end{document}"""


def archive():
    members = {
        "./main.tex": TEX.encode(),
        "./figs/a.png": photo(0),
        "./figs/plot.eps": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 100 100\n",
        "./figs/plot-eps-converted-to.pdf": loss_plot(np.random.default_rng(0), "pdf"),
        "./unlisted.png": photo(1),
        "./old/a, é.png": photo(0),
        "./broken.png": b"no image",
    }
    return tar(members, compress=True)


def test_each_distinct_row_is_a_sample_or_is_reported(serve, tmp_path, out, monkeypatch):
    replica = serve(
        Entry("One", pdf(0), archive(), arxiv_id="1501.00010"),
        Entry("Moved category", pdf(0), archive(), arxiv_id="1901.00002", categories=("cs.LG",)),
        Entry("Now only a PDF", pdf(0), arxiv_id="1901.00003"),
        Entry("Not in the lists", pdf(0), archive(), arxiv_id="1901.00004"),
    )
    names = [
        "figs_a.png",
        "figs_a.png",
        "figs_plot-eps-converted-to.pdf",
        '"old_a, é.png"',
        "broken.png",
        "gone.png",
    ]
    train = [*(f"1501.00010,{name}" for name in names), "1901.00003,a.png"]
    lists = {
        "df_train.csv": "paper_id,img_name\n" + "\n".join(train),
        "df_val.csv": "paper_id,img_name\n1901.00002,figs_a.png",
    }
    monkeypatch.setattr(Services, "from_environment", replica.services)
    printed = Reader(write(tmp_path, lists)).run(
        f"s2cv build ccvf --figure-list {' '.join(lists)} --out dataset"
    )
    assert "Rows:    7 distinct" in printed
    assert "our filter's selection" not in printed

    kept = [
        (row["paper_id"], *row["graphics"], row["caption"], row["split"])
        for row in figures(out)
        if row["kept"]
    ]
    assert sorted(kept) == [
        ("1501.00010", "figs/a.png", "Results and loss.", "train"),
        ("1501.00010", "figs/plot-eps-converted-to.pdf", "Results and loss.", "train"),
        ("1501.00010", "old/a, é.png", "", "train"),
        ("1901.00002", "figs/a.png", "Results and loss.", "val"),
    ]
    report = [json.loads(line) for line in (out / "row-report.jsonl").read_text().splitlines()]
    assert {line["img_name"]: line["outcome"] for line in report if line["outcome"] != "captioned"} == {
        "broken.png": "unrenderable",
        "gone.png": "file_not_found",
        "old_a, é.png": "no_caption",
        "a.png": "unavailable",
    }

    release(out)
    build(out / "release/figures.csv", tmp_path / "again", services=replica.services())
    assert samples(tmp_path / "again") == samples(out)


def test_without_the_lists_the_selection_is_said_to_be_ours(serve, out):
    replica = serve(Entry("One", pdf(0), archive(), arxiv_id="1501.00010"))
    (notice,) = build("ccvf", out, SMALL, services=replica.services()).notices
    assert "not the published CCVF" in notice
    assert [row["graphics"] for row in figures(out) if row["kept"]] == [["figs/a.png"], ["unlisted.png"]]


def test_local_archives_go_by_their_names_and_a_takedown_finds_their_copies(replica, tmp_path, out):
    portrait = scene("an astronaut", 0)
    files = {
        "in/arXiv-1901.00001v2.tar.gz": tar({"a.png": png_bytes(portrait)}),
        "in/1901.00002.tar.gz": tar({"a.png": png_bytes(jpeg_copy(portrait)), "b.png": photo(0)}),
        "train.csv": "paper_id,img_name\n1901.00001,a.png\n1901.00002,a.png\n1901.00002,b.png",
    }
    write(tmp_path, files)
    assert build(tmp_path / "in", out, figure_lists=[tmp_path / "train.csv"]).rows.outcomes == {
        "no_caption": 3
    }
    assert remove(out, "1901.00001").copies == 1
    assert [row["graphics"] for row in figures(out) if row["kept"]] == [["b.png"]]


def test_filtering_keeps_the_published_duplicates_and_is_sound(replica, tmp_path, out):
    files = {f"in/1901.0000{n}.tar.gz": tar({"a.png": photo(0), f"{n}.txt": b""}) for n in (1, 2)}
    lists = {
        f"{split}.csv": f"paper_id,img_name\n1901.0000{n},a.png" for n, split in ((1, "train"), (2, "val"))
    }
    write(tmp_path, files | lists)
    build(tmp_path / "in", out, figure_lists=[tmp_path / name for name in lists])
    assert filter_dataset(out, tmp_path / "filtered").dataset.figures_kept == 2
    assert verify_dataset(tmp_path / "filtered").problems == ()
    assert "built from assign the splits" in (tmp_path / "filtered/README.md").read_text()


def test_a_unit_that_is_asked_for_is_used_or_refused(serve, tmp_path, out):
    services = serve(Entry("One", pdf(0), archive(), arxiv_id="1501.00010")).services()
    whole = BuildSettings(ExtractSettings(unit="figure"))
    build("ccvf", out, whole, services=services)
    assert [len(row["graphics"]) for row in figures(out)] == [3, 1]
    listed = write(tmp_path, {"val.csv": "paper_id,img_name\n1501.00010,figs_a.png"}) / "val.csv"
    with pytest.raises(UsageError, match="their unit is graphic"):
        build("ccvf", tmp_path / "listed", whole, figure_lists=str(listed), services=services)
