import json
import shutil
from itertools import count

import pyarrow.parquet as pq
import pytest

from demo.sample_papers import latex_paper, pdf_paper
from s2cv_builder import BuildSettings, RunOptions, UsageError, build, filter_dataset, pack, release, remove
from s2cv_builder.dataset.store import Store
from tests.replica import Entry
from tests.s2cv_builder.helpers import (
    cvpr_manifest,
    figure_of,
    figures,
    jpeg_copy,
    on_arxiv,
    pdf,
    s2cv,
    samples,
    scene,
    statuses,
    write,
)
from tests.s2cv_builder.reader import Reader
from tests.s2cv_builder.written_dataset import CATS, DOGS, done, figure, small_dataset, write_dataset

SETTINGS = BuildSettings(val_share=0)
PORTRAIT = scene("an astronaut", 0)


@pytest.fixture
def built(serve, tmp_path, out):
    """1901.00009 prints a portrait, and so does its journal version."""
    journal = pdf_paper([figure_of(jpeg_copy(PORTRAIT)), figure_of(scene("a cup of coffee", 0))])
    replica = serve(
        *on_arxiv(2),
        Entry("Taken down", pdf_paper([figure_of(PORTRAIT, caption="Unmistakable.")]), arxiv_id="1901.00009"),
        Entry("Journal", journal, doi="10.1000/journal", link="/journal.pdf"),
    )

    def run(*more, **options):
        options = RunOptions(cache=tmp_path / "cache", **options)
        return build([cvpr_manifest(tmp_path), *more], out, SETTINGS, options, services=replica.services())

    run()
    run.replica = replica
    return run


def holders(folder, content):
    return [path for path in folder.rglob("*") if path.is_file() and content in path.read_bytes()]


def test_every_copy_goes_and_stays_away(built, tmp_path, out):
    before = samples(out)
    (portrait,) = [
        row for row in figures(out) if row["kept"] and row["number"] == "1" and "cat" not in row["caption"]
    ]
    (shard,) = json.loads((out / "dataset.json").read_text())["shards"]
    write(out, {f"tokens/vqgan/{shard['sha256']}.arrow": "pixels", "tokens/vqgan/.x.json": "settings"})
    release(out)

    result = s2cv("remove", out, "https://arxiv.org/abs/1901.00009v1", replica=built.replica)
    assert result.stdout.startswith("Removed 1 papers with 1 figures, and 1 copies")
    assert samples(out) == {
        name: data for name, data in before.items() if not name.startswith(portrait["key"])
    }
    assert [row["drop_reason"] for row in figures(out) if row["paper_id"] == "10.1000/journal"] == [
        "removed",
        None,
    ]
    assert statuses(out)["1901.00009"] == "removed"
    assert not holders(out, before[portrait["key"] + ".png"]) + holders(out, b"Unmistakable")
    assert not holders(tmp_path / "cache", built.replica.library.on_arxiv["1901.00009"].pdf)
    assert holders(tmp_path / "cache", pdf(0))
    assert [path.name for path in (out / "tokens/vqgan").iterdir()] == [".x.json"]
    assert portrait["key"] not in (out / "release/figures.csv").read_text()

    renamed = {
        "copy.pdf": built.replica.library.on_arxiv["1901.00009"].pdf,
        "source.tar.gz": latex_paper([figure_of(PORTRAIT)]),
    }
    built.replica.visits.clear()
    built(write(tmp_path / "in", renamed), retry_failed=True, refresh=True)
    assert built.replica.paths("arxiv_bucket") == []
    assert (statuses(out)["copy"], len(samples(out))) == ("removed", 9)
    assert release(out).figures == 3


def test_a_release_of_which_only_the_parquet_file_was_kept_is_rewritten(out):
    def released():
        return pq.read_table(out / "release/figures.parquet")["paper_id"].to_pylist()

    paper = done("1901.00001", url="https://example.org/a.pdf")
    write_dataset(out, [figure(paper, 0, "A cat.", 0.9, graphics=("a.png",), phash="0" * 64)])
    release(out)
    (out / "release/figures.csv").unlink()
    assert "1901.00001" in released()
    remove(out, "1901.00001")
    assert "1901.00001" not in released()


def test_a_mistyped_name_removes_nothing(built, out):
    before = samples(out)
    with pytest.raises(UsageError, match="no paper typo"):
        remove(out, ["1901.00009", "typo"])
    assert samples(out) == before


def test_a_paper_can_be_removed_before_it_arrives(serve, tmp_path, out):
    services = serve(*on_arxiv(2)).services()
    build("1901.00001", out, services=services)
    assert Reader(tmp_path).run("s2cv remove dataset 1901.00002").splitlines() == [
        "Removed 0 papers with 0 figures, and 0 copies of those in other papers.",
        "1901.00002 was not in the dataset; later builds leave it out.",
    ]
    assert remove(out, ["1901.00003", "1901.00001"]).not_held == ("1901.00003",)
    build(cvpr_manifest(tmp_path), out, services=services)
    assert (set(statuses(out).values()), samples(out)) == ({"removed"}, {})


def test_a_removal_that_is_killed_is_finished_by_the_next_run(built, tmp_path, out, monkeypatch):
    clean = shutil.copytree(out, tmp_path / "clean")
    remove(clean, ["1901.00009"])
    real_write = Store.write
    for allowed in count(1):
        copy, writes = shutil.copytree(out, tmp_path / str(allowed)), count()

        def write_or_die(store, name, writes=writes, allowed=allowed):
            if store.exists("removals.json") and next(writes) + 1 >= allowed:
                raise KeyboardInterrupt
            return real_write(store, name)

        with monkeypatch.context() as patch:
            patch.setattr(Store, "write", write_or_die)
            try:
                remove(copy, ["1901.00009"])
                break
            except KeyboardInterrupt:
                pass
        pack(copy)
        assert (samples(copy), figures(copy)) == (samples(clean), figures(clean))
    assert allowed > 5


def test_a_file_that_is_named_for_its_arxiv_id_goes_with_that_id(replica, tmp_path, out):
    build(write(tmp_path / "in", {"1901.00001v2.pdf": pdf(0)}), out)
    assert remove(out, ["1901.00001", "1901.00007"]).figures == 1
    build(write(tmp_path / "in", {"1901.00007.pdf": pdf(1)}), out)
    assert samples(out) == {}


def held(dataset):
    return {row["paper_id"] for row in figures(dataset) if row["kept"]}


def test_a_takedown_reaches_what_was_filtered_also_after_a_move(tmp_path):
    project = tmp_path / "before"
    small_dataset(project / "all")
    filter_dataset(project / "all", project / "strict")
    filter_dataset(project / "strict", project / "stricter")
    project = project.rename(tmp_path / "after")
    png = samples(project / "stricter")[f"{CATS.key}_0000.png"]

    result = remove(project / "all", "arXiv:1901.00001")
    assert sorted(result.filtered) == [str(project / "strict"), str(project / "stricter")]
    assert not holders(project, png) + holders(project, b"Masks of a cat")
    assert held(project / "all") == held(project / "stricter") == {"dogs", "<b>odd</b>"}

    assert remove(project / "strict", "dogs.pdf").origin == str(project / "all")
    assert ("dogs" in held(project / "all"), "dogs" in held(project / "stricter")) == (True, False)


def test_a_takedown_leaves_unrelated_datasets_alone(tmp_path, out):
    small_dataset(out)
    for name in "filtered", "replaced":
        filter_dataset(out, tmp_path / name)
    shutil.rmtree(tmp_path / "replaced")
    small_dataset(tmp_path / "replaced")

    assert len(remove(shutil.copytree(out, tmp_path / "backup"), DOGS.paper_id).not_reached) == 2
    assert DOGS.paper_id in held(tmp_path / "filtered")
    assert remove(out, DOGS.paper_id).not_reached == (str(tmp_path / "replaced"),)
    assert DOGS.paper_id in held(tmp_path / "replaced") - held(tmp_path / "filtered")
