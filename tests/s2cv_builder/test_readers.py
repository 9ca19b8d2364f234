"""Opens a built dataset with the real readers, by running the code that docs/reading.md shows."""

import io
import shutil

import pytest
from PIL import Image

from s2cv_builder import BuildSettings, ExtractSettings, RunOptions, build
from s2cv_builder.datasheet import write_datasheet
from s2cv_builder.verify import verify_dataset
from tests.documented import run_python
from tests.replica import Replica
from tests.s2cv_builder.helpers import cvpr_manifest, figures, on_arxiv, samples, source, write
from tests.s2cv_builder.written_dataset import CATS, DOGS, figure, write_dataset

PAGE = "docs/reading.md"


@pytest.fixture(scope="module", autouse=True)
def offline(tmp_path_factory):
    """The readers look at these when they are first imported."""
    cache = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROISSANT_CACHE", str(cache / "croissant"))
        patch.setenv("HF_DATASETS_CACHE", str(cache / "datasets"))
        patch.setenv("HF_DATASETS_OFFLINE", "1")
        yield


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """PDFs and a LaTeX source, in both splits."""
    folder = tmp_path_factory.mktemp("readers")
    sources = [cvpr_manifest(folder), write(folder / "in", {"own.tar.gz": source(20)})]
    settings = BuildSettings(ExtractSettings(max_side_px=192), keep="all", val_share=0.4)
    with Replica(on_arxiv(7)) as replica:
        build(sources, folder / "dataset", settings, RunOptions(workers=1), services=replica.services())
    return folder / "dataset"


@pytest.fixture
def run(built, monkeypatch):
    def run_block(reader, folder=built):
        monkeypatch.chdir(folder.parent)  # the readers open their files later
        return run_python(PAGE, reader, folder.parent)

    return run_block


def captions(folder, split):
    found = {row["key"]: row["caption"] for row in figures(folder) if row["kept"] and row["split"] == split}
    assert found
    return found


def assert_is_the_sample(folder, key, image):
    assert image.tobytes() == Image.open(io.BytesIO(samples(folder)[f"{key}.png"])).tobytes()


def test_the_build_is_sound(built):
    result = verify_dataset(built)
    assert (result.samples, result.problems) == (8, ())


def test_webdataset(built, run):
    names = run("webdataset")
    assert {fields["key"]: caption for _, caption, fields in names["samples"]} == captions(built, "train")
    assert_is_the_sample(built, names["fields"]["key"], names["image"])


def test_datasets(built, run):
    names = run("datasets")
    for split in "train", "val":
        assert {row["json"]["key"]: row["txt"] for row in names["splits"][split]} == captions(built, split)
    streamed = names["datasets"].load_dataset(str(built), split="val", streaming=True)
    assert {row["__key__"]: row["txt"] for row in streamed} == captions(built, "val")
    assert_is_the_sample(built, names["sample"]["__key__"], names["sample"]["png"])


def test_datasets_with_one_split_late_fields_and_a_change(run, out):
    """A field that the first five samples leave empty is what `datasets` cannot guess the type of."""
    bare = [figure(DOGS, n, "A dog.", 1.0) for n in range(6)]
    placed = figure(CATS, 0, "A cat.", 1.0, page=1, box=(0.0, 0.0, 1.0, 1.0), panels=((0.0, 0.0, 0.5, 1.0),))
    write_datasheet(write_dataset(out, [*bare, placed]), None)
    assert run("datasets", out)["splits"]["train"][6]["json"]["panels"] == [[0, 0, 0.5, 1]]

    shutil.rmtree(out)
    write_datasheet(write_dataset(out, bare), None)
    assert run("datasets", out)["splits"].num_rows == {"train": 6}  # not what its cache holds


def test_pandas(built, run):
    kept = run("pandas")["kept"]
    assert dict(zip(kept.key, kept.caption, strict=True)) == captions(built, "train") | captions(built, "val")
    assert kept.year.value_counts().to_dict() == {2019: 7}


def test_duckdb(run):
    assert run("DuckDB")["counts"].fetchall() == [(2019, 7, 7), (None, 1, 1)]


def test_croissant(built, run):
    names = run("Croissant")
    dataset = names["mlcroissant"].Dataset(built / "croissant.json")  # a record set can be read only once
    assert not dataset.metadata.issues.errors
    records = {name: list(dataset.records(name)) for name in ("papers", "figures", "samples")}
    assert [len(rows) for rows in records.values()] == [8, 8, 8]
    found = {row["samples/key"].decode(): row["samples/caption"].decode() for row in records["samples"]}
    assert found == captions(built, "train") | captions(built, "val")
    assert_is_the_sample(built, names["record"]["samples/key"].decode(), names["record"]["samples/image"])
