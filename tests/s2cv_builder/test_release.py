import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo.sample_papers import pdf_paper
from s2cv_builder import UsageError, build, release
from s2cv_builder.link_release.read import read_release
from s2cv_builder.link_release.rows import from_cell, to_cell
from s2cv_builder.listing.sources import read_sources
from s2cv_builder.records import Paper
from tests.replica import Entry
from tests.s2cv_builder.helpers import (
    CVPR_MANIFEST,
    SMALL,
    figure_of,
    figures,
    papers,
    pdf,
    s2cv,
    samples,
    scene,
    source,
    write,
)

FORMULA = '=HYPERLINK("x"), déjà vu; 50%.'


def library():
    return [
        Entry("Bucket", pdf(0), arxiv_id="1501.00010", versions=2, categories=()),
        Entry("Export", pdf(1), arxiv_id="cs/0012007", in_bucket=False, versions=3, categories=()),
        Entry("Source", pdf(2), source(2), arxiv_id="1901.00002", venue="arXiv.org"),
        Entry("Link", pdf_paper([figure_of(scene("a rocket", 0), caption=FORMULA)]), link="/3.pdf"),
        Entry("Proceedings", pdf(4), proceedings="CVPR2019", doi="10.1000/4"),
    ]


@pytest.fixture
def published(serve, tmp_path, out):
    replica = serve(*library())
    manifests = {"a.toml": CVPR_MANIFEST, "b.toml": 'prefer = "latex"\n[arxiv]\ncategories = ["cs.CV"]'}
    write(tmp_path, manifests | {"mine.pdf": pdf(5)})
    build([tmp_path / name for name in (*manifests, "mine.pdf")], out, SMALL, services=replica.services())
    result = release(out)
    assert (result.figures, result.figures_without_url, result.papers_without_url) == (5, 1, 1)
    return replica


def outcomes(dataset):
    lines = map(json.loads, (dataset / "row-report.jsonl").read_text().splitlines())
    return {papers(dataset)[line["paper_id"]]["title"]: line["outcome"] for line in lines}


@pytest.mark.parametrize("name", ["figures.csv", "figures.parquet"])
def test_a_release_rebuilds_the_very_samples(published, tmp_path, out, name):
    for entry in published.library.entries:
        entry.versions += 1
    published.visits.clear()
    result = build(out / "release" / name, tmp_path / "again", services=published.services())
    assert result.rows.outcomes == {"same": 5}
    mine = next(row["key"] for row in figures(out) if row["paper_id"] == "mine")
    assert samples(tmp_path / "again") == {key: data for key, data in samples(out).items() if mine not in key}
    assert {row["key"]: row["split"] for row in figures(tmp_path / "again")}.items() <= {
        row["key"]: row["split"] for row in figures(out)
    }.items()
    assert sorted(published.paths("arxiv")) == ["/pdf/cs/0012007v3", "/src/1901.00002v1"]
    assert published.paths("semantic_scholar") == []


def test_each_row_is_the_same_changed_or_unavailable(published, tmp_path, out):
    bucket, export, _, link, _ = published.library.entries
    bucket.pdf += b"\n% saved again\n"
    export.pdf, link.pdf = pdf(9), None
    result = s2cv("build", out / "release/figures.csv", "--out", tmp_path / "again", replica=published)
    assert "Rows:    5 distinct" in result.stdout
    assert outcomes(tmp_path / "again") == {
        "Bucket": "same",
        "Export": "changed",
        "Source": "same",
        "Link": "unavailable",
        "Proceedings": "same",
    }
    assert len(samples(tmp_path / "again")) == 9


def test_the_stored_position_counts_where_the_extractor_now_differs(published, tmp_path, out):
    table = pq.read_table(out / "release/figures.parquet")
    rows = [
        row | {"box": [edge + 0.3 for edge in row["box"]], "number": "9"}
        for row in table.to_pylist()
        if row["box"]
    ]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), tmp_path / "moved.parquet")
    assert build(
        tmp_path / "moved.parquet", tmp_path / "again", services=published.services()
    ).rows.outcomes == {"same": 4}
    rebuilt = {row["key"]: row["box"] for row in figures(tmp_path / "again")}
    assert all(rebuilt[row["key"]] == pytest.approx(row["box"]) for row in rows)


def test_a_spreadsheet_sees_text_and_its_copy_reads_the_same(published, tmp_path, out):
    with (out / "release/figures.csv").open(encoding="utf-8-sig") as file:
        header, *lines = csv.reader(file)
    cells = {cell for line in lines for cell in line}
    assert {f"'{FORMULA}", "'1501.00010"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]

    with (tmp_path / "saved.csv").open("w") as file:
        csv.writer(file, delimiter=";").writerows(
            [["My release"], [], [name.upper() for name in header], *lines, []]
        )
    original = read_release(out / "release/figures.parquet")
    assert read_release(tmp_path / "saved.csv") == read_release(out / "release/figures.csv") == original
    assert FORMULA in [row.caption for row in original]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("'1501.00010,", "1501.0001,", "a spreadsheet may have changed the id"),
        ("_0000,", "_0000/../x,", "key"),
        (",figure,1", ",figure,2", "has format 2"),
        ('"[50', '"(50', "must be JSON lists"),
        (",phash,", ",other,", "no column `phash`"),
    ],
)
def test_a_damaged_release_names_its_line(published, tmp_path, out, old, new, message):
    text = (out / "release/figures.csv").read_text().replace('"[49', '"[50')
    assert old in text
    with pytest.raises(UsageError, match=rf"line \d: .*{message}"):
        read_sources(write(tmp_path, {"bad.csv": text.replace(old, new)}) / "bad.csv")


@given(st.text(min_size=1) | st.sampled_from(["TRUE", "Mar 3", "1/2", "1e5", "'quoted", " x"]))
def test_text_comes_back_unchanged(text):
    cell = to_cell(text)
    assert from_cell("caption", cell) == text
    assert cell[0] == "'" or (cell[0].isalnum() and not cell[0].isdecimal() and cell not in ("TRUE", "Mar 3"))


def test_other_rendering_is_refused_and_not_ignored(tmp_path, out):
    row = {"key": f"{Paper('a').key}_0000", "paper_id": "a", "url": "http://127.0.0.1/a", "paper_sha256": "0"}
    row |= {"graphics": ["a.png"], "split": "val", "phash": "0" * 64}
    row |= {"dpi": 150, "max_side_px": 512, "unit": "figure", "format_version": 1}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "figures.parquet")
    with pytest.raises(UsageError, match="its own max_side_px, 512"):
        build(tmp_path / "figures.parquet", out, SMALL)
