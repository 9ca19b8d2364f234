"""Runs what the builder's pages show, against the replica and without its waits between requests."""

import csv
import json
import re
import shlex
import shutil
from types import SimpleNamespace

import pytest
import requests
import typer

from demo.pictures import png_bytes
from s2cv_builder import Services, build, cli, plan
from tests.documented import ROOT, blocks, commands, run_python
from tests.replica import Entry, Replica
from tests.s2cv_builder.filter.pictures import paper, photograph, plot
from tests.s2cv_builder.helpers import figures, papers, pdf, photo, samples, source, statuses, write
from tests.s2cv_builder.reader import Reader

ECCV = "European Conference on Computer Vision"
UNMAPPED_CVPR = "2019 IEEE/CVF Conference on Computer Vision and Pattern Recognition"
CC_BY = "http://creativecommons.org/licenses/by/4.0/"
# Each page's sections that show commands or code. All are run below, but for those noted.
SECTIONS = {
    "building": {"Building a dataset", "One venue and year", "Rebuild S2CV", "Rebuild CCVF", "From Python"}
    | {"LAION"},  # in test_laion.py
    "manifests": {"Manifests"},
    "harvesting": {"On S3"} | {"On a cluster"},  # only parsed; test_cluster.py has its Python call
    "pdf-extraction": {"Seeing why a crop is wrong"},
    "latex-extraction": set(),
    "filter": {"Use", "Refitting", "From Python"} | {"CLIP", "Accuracy"},  # in test_clip.py; not run
    "gallery": {"The gallery", "From Python"},
    "curation": {
        "Benchmark images",
        "Licences",
        "Takedowns",
        "Publish a link release",
        "Rebuild from a release",
    },
    "dataset": set(),
    "reading": {"Checking a copy"}
    | {"webdataset", "datasets", "pandas", "DuckDB", "Croissant"},  # test_readers.py
    "benchmarks": set(),
}


@pytest.fixture(scope="module")
def library():
    entries = [
        Entry("Segmentation", pdf(0), source(0), arxiv_id="1901.00001", licence=CC_BY),
        Entry("Unmapped", pdf(1), venue=UNMAPPED_CVPR, doi="10.1109/CVPR.2019.00453", link="/1.pdf"),
        Entry("A year later", pdf(2), source(2), arxiv_id="2001.00001", year=2020),
        Entry("Elsewhere", paper(3), arxiv_id="2312.01771", venue=ECCV, categories=("eess.IV",)),
    ]
    with Replica(entries) as replica, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Services, "from_environment", replica.services)
        yield replica


@pytest.fixture
def reader(library, tmp_path):
    write(tmp_path, {"papers/mine.pdf": pdf(4), "images/cat.png": png_bytes(photograph())})
    write(tmp_path, {"images/loss.png": png_bytes(plot())})
    return Reader(tmp_path)


@pytest.fixture(scope="module")
def built(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "dataset"
    build("s2cv", folder, venues=["CVPR", "ECCV"])
    return folder


@pytest.fixture
def dataset(built, tmp_path):
    return shutil.copytree(built, tmp_path / "dataset")


@pytest.fixture
def corrected(dataset):
    """The key of a plot, which its label calls an image."""
    (key,) = [row["key"] for row in figures(dataset) if row["thumbnail"]]
    write(dataset, {"corrections.csv": f"key,has_image\n{key},true"})
    return key


def titles(dataset):
    return {row["title"] for row in papers(dataset).values() if row["status"] == "done"}


def reasons(dataset):
    return {row["paper_id"]: row["drop_reason"] for row in figures(dataset) if row["number"] == "1"}


def has_image(table):
    return {row["key"]: row["has_image"] for row in csv.DictReader(table.read_text().splitlines())}


@pytest.mark.parametrize("name", SECTIONS)
def test_no_section_is_forgotten_and_every_command_parses(name):
    page = f"docs/{name}.md"
    assert {*commands(page), *blocks(page, "python")} == SECTIONS[name]
    group = typer.main.get_command(cli.app)
    for line in (line for lines in commands(page).values() for line in lines if line.startswith("s2cv ")):
        _, command, *arguments = shlex.split(line.partition(" > ")[0])
        group.commands[command].make_context(command, arguments)


@pytest.mark.parametrize("name", SECTIONS)
def test_links_and_options_exist(name):
    text = (ROOT / f"docs/{name}.md").read_text("utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = ROOT / "docs" / (path or f"{name}.md")
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
    parameters = [each for one in typer.main.get_command(cli.app).commands.values() for each in one.params]
    options = {option for each in parameters for option in (*each.opts, *each.secondary_opts)}
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= options


def test_a_first_build(reader, out):
    reader.follow("docs/building.md", "Building a dataset")
    assert statuses(out) == {"mine": "done", "2312.01771": "done"}


def test_one_venue_and_year(reader, tmp_path):
    reader.follow("docs/building.md", "One venue and year")
    assert titles(tmp_path / "cvpr") == {"Segmentation", "Unmapped"}


def test_s2cv(reader, library, tmp_path):
    library.visits.clear()
    _, planned, _, status = reader.follow("docs/building.md", "Rebuild S2CV")
    assert "Papers:   4," in planned
    assert "Papers:  4 done, 0 failed" in status
    assert len(library.paths("semantic_scholar")) == 40  # once for each venue: the build asked nothing again


def test_ccvf(reader, tmp_path):
    for split, paper_id in ("train", "1901.00001"), ("val", "2001.00001"):
        write(tmp_path, {f"df_{split}.csv": f",paper_id,img_name\n0,{paper_id},figures_1-0.png\n"})
    reader.follow("docs/building.md", "Rebuild CCVF")
    assert {(row["paper_id"], row["split"], row["caption"]) for row in figures(tmp_path / "ccvf")} == {
        ("1901.00001", "train", "A cat, seen for time number 0."),
        ("2001.00001", "val", "A cat, seen for time number 2."),
    }


def test_building_from_python(reader, tmp_path):
    assert run_python("docs/building.md", "From Python", tmp_path)["result"].dataset.figures_kept == 1


def test_manifests(reader, tmp_path):
    assert "Papers:   2," in reader.follow("docs/manifests.md", "Manifests")[-1]
    (example,) = blocks("docs/manifests.md", "toml")["Manifests"]
    assert plan(write(tmp_path, {"example.toml": example}) / "example.toml").papers == 2


def test_on_s3(reader, s3_bucket):
    (printed,) = reader.follow(
        "docs/harvesting.md", "On S3", {"--out s3://bucket": f"--limit 1 --out {s3_bucket}/docs"}
    )
    assert "Papers:  1 done" in printed


def test_inspecting(reader, tmp_path):
    write(tmp_path, {"paper.pdf": pdf(0)})
    reader.follow("docs/pdf-extraction.md", "Seeing why a crop is wrong")
    assert (tmp_path / "look/report.txt").read_text().startswith("Figure 1: kept")


def test_filtering(reader, dataset, tmp_path):
    reader.follow("docs/filter.md", "Use")
    assert all(row["score"] >= 0.9 for row in figures(tmp_path / "stricter") if row["kept"])
    assert has_image(tmp_path / "scores.csv") == {"cat.png": "true", "loss.png": "false"}


def test_refitting(reader, corrected, tmp_path):
    reader.follow("docs/filter.md", "Refitting")
    assert [row["has_image"] for row in figures(tmp_path / "refiltered") if row["key"] == corrected] == [True]


def test_filtering_from_python(reader, corrected, tmp_path):
    run_python("docs/filter.md", "From Python", tmp_path)
    assert [row["has_image"] for row in figures(tmp_path / "refiltered") if row["key"] == corrected] == [True]
    assert has_image(tmp_path / "scores.csv") == {"cat.png": "true", "loss.png": "false"}


def test_the_gallery(reader, dataset, tmp_path, monkeypatch):
    matches = []

    def look(text):
        matches.append(requests.get(re.search(r"http://[\d.:]+/", text)[0] + "api/figures").json()["matches"])

    def press_control_c(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", look)
    monkeypatch.setattr(cli.curating, "time", SimpleNamespace(sleep=press_control_c))
    reader.follow("docs/gallery.md", "The gallery")
    run_python("docs/gallery.md", "From Python", tmp_path, input=look)
    assert matches == [len(figures(dataset))] * 2


def test_benchmark_images(reader, tmp_path):
    write(tmp_path, {"VOC2012/JPEGImages/a.png": photo(0), "imagenet/val/b.png": png_bytes(plot())})
    reader.follow("docs/curation.md", "Benchmark images")
    assert reasons(tmp_path / "s2cv")["1901.00001"] == "excluded_image"


def test_licences(reader, tmp_path):
    reader.follow("docs/curation.md", "Licences")
    assert [paper_id for paper_id, reason in reasons(tmp_path / "open").items() if not reason] == [
        "1901.00001"
    ]


def test_takedowns(reader, dataset):
    reader.follow("docs/curation.md", "Takedowns")
    assert titles(dataset) == {"A year later", "Elsewhere"}
    assert reader.follow("docs/reading.md", "Checking a copy")[0].startswith("No damage")


def test_publishing_and_rebuilding(reader, dataset, tmp_path):
    reader.follow("docs/curation.md", "Publish a link release")
    shutil.copy(dataset / "release/figures.csv", tmp_path)
    reader.follow("docs/curation.md", "Rebuild from a release")
    assert samples(tmp_path / "rebuilt") == samples(dataset)
    report = (tmp_path / "rebuilt/row-report.jsonl").read_text().splitlines()
    assert [json.loads(line)["outcome"] for line in report] == ["same"] * 4
