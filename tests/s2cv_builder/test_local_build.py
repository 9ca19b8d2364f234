import asyncio
import io
import json
import shutil

import pymupdf
import pytest
from PIL import Image

from demo.sample_papers import latex_paper, pdf_paper, sample_figures
from s2cv_builder import BuildSettings, ExtractSettings, Limits, RunOptions, UsageError, build
from tests.documented import Terminal
from tests.s2cv_builder.helpers import SMALL, figures, papers, pdf, samples, source, statuses, write

pytestmark = pytest.mark.usefixtures("replica")


@pytest.mark.parametrize(("name", "typeset"), [("a.pdf", pdf_paper), ("a.tar.gz", latex_paper)])
def test_photographs_are_kept_and_drawings_dropped(tmp_path, out, name, typeset):
    drawn = sample_figures(seed=1, grids=2)
    summary = build(write(tmp_path / "in", {name: typeset(drawn)}), out).dataset

    rows = figures(out)
    assert [row["caption"] for row in rows] == [figure.caption for figure in drawn]
    assert [row["drop_reason"] for row in rows] == ["no_image", None, None, "no_image"]
    assert (summary.figures_found, summary.figures_kept, summary.figures_dropped) == (4, 2, {"no_image": 2})
    # The drawing that is a bitmap had to be looked at; the other was never rendered.
    assert [row["thumbnail"] is not None for row in rows[::3]] == [
        each.file_format == "png" for each in drawn[::3]
    ]

    members, row = samples(out), rows[1]
    assert list(members)[:3] == [row["key"] + suffix for suffix in (".png", ".txt", ".json")]
    image = Image.open(io.BytesIO(members[row["key"] + ".png"]))
    assert (image.mode, image.size) == ("RGB", (row["width"], row["height"]))
    assert 900 < max(image.size) <= 1024
    assert members[row["key"] + ".txt"].decode() == row["caption"]
    assert json.loads(members[row["key"] + ".json"])["paper_id"] == "a"


def test_keep_all_keeps_the_drawings_and_their_verdict(tmp_path, out):
    folder = write(tmp_path / "in", {"a.pdf": pdf_paper(sample_figures(seed=1, grids=1))})
    build(folder, out, BuildSettings(keep="all"))
    assert [(row["kept"], row["has_image"]) for row in figures(out)] == [
        (True, False),
        (True, True),
        (True, False),
    ]
    assert len(samples(out)) == 9


def test_bad_papers_are_recorded_and_the_run_goes_on(tmp_path, out):
    locked = pymupdf.open(stream=pdf(1)).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
    files = {
        "good.pdf": pdf(0),
        "locked.pdf": locked,
        "page.pdf": "\n<!DOCTYPE html><html><body>Sign in</body></html>",
        "junk.pdf": b"%PDF-1.5\n" + bytes(range(256)),
        "empty.pdf": b"",
        "cut.tar.gz": source(2)[:200],
        "huge.pdf": pdf(3) + bytes(10**6),
    }
    folder = write(tmp_path / "in", files)
    (folder / "dangling.pdf").symlink_to("nowhere")
    result = build(folder, out, BuildSettings(ExtractSettings(limits=Limits(file_bytes=10**6))))

    assert statuses(out) == {
        "good": "done",
        "locked": "encrypted",
        "page": "html",
        "junk": "corrupt",
        "empty": "corrupt",
        "cut": "corrupt",
        "huge": "over_limit",
        "dangling": "unreadable",
    }
    assert all(row["error"] for row in papers(out).values() if row["status"] != "done")
    assert (result.papers_listed, result.papers_done, result.dataset.papers_failed["corrupt"]) == (8, 1, 3)
    assert str(tmp_path) not in str(papers(out))


def test_names_as_people_have_them(tmp_path, out):
    files = {
        "2106.10823v2.PDF": pdf(0),
        "Müller et al [2019]/étude 1.pdf": pdf(1),
        "x/paper.pdf": pdf(2),
        "y/paper.pdf": pdf(3),
        "z/paper.tar.gz": source(4),
        "z/._paper.pdf": b"resource fork",
        "z/notes.docx": b"no paper",
    }
    folder = write(tmp_path / "in", files)
    (folder / "x" / "loop").symlink_to(folder)
    build(folder, out, SMALL)
    ids = sorted(statuses(out))
    assert ids[:2] + ids[4:] == ["2106.10823v2", "paper", "étude 1"]
    assert all(paper_id.startswith("paper-") for paper_id in ids[2:4])
    assert len(samples(out)) == 15
    assert all(row["key"].replace("_", "").isalnum() for row in figures(out))


def test_a_rerun_does_nothing_and_more_sources_add(tmp_path, out):
    first = write(tmp_path / "first", {"a.pdf": pdf(0), "b.pdf": pdf(1)})
    build(first, out, SMALL)
    before = {path: path.stat().st_mtime_ns for path in out.glob("*/*.tar")}
    seen = []
    build(first, out, SMALL, on_progress=seen.append)
    assert (seen[-1].papers, seen[-1].papers_finished) == ({"done": 2}, 0)

    # Another paper under a known name, and a known picture under another.
    build([write(tmp_path / "second", {"a.pdf": pdf(2), "copy.pdf": pdf(1)}), first], out, SMALL)
    assert {path: path.stat().st_mtime_ns for path in before} == before
    verdicts = {row["paper_id"][:2]: (row["caption"][-2], row["drop_reason"]) for row in figures(out)}
    assert verdicts == {"a": ("0", None), "b": ("1", None), "a-": ("2", None), "co": ("1", "duplicate")}
    assert len(samples(out)) == 9


def test_a_mended_file_replaces_its_failure(tmp_path, out):
    build(write(tmp_path / "in", {"a.pdf": "<html>"}), out, SMALL)
    assert (statuses(out), figures(out)) == ({"a": "html"}, [])
    build(write(tmp_path / "in", {"a.pdf": pdf(0)}), out, SMALL)
    assert statuses(out) == {"a": "done"}


def test_a_final_failure_is_tried_again_only_on_request(tmp_path, out):
    folder = write(tmp_path / "in", {"a.pdf": pdf(0)})
    build(folder, out, BuildSettings(ExtractSettings(limits=Limits(paper_seconds=1e-6))))
    build(folder, out)
    assert statuses(out) == {"a": "timeout"}
    build(folder, out, options=RunOptions(retry_failed=True))
    assert statuses(out) == {"a": "done"}


def test_the_result_does_not_depend_on_order_or_workers(tmp_path):
    folder = write(tmp_path / "in", {f"{seed}.pdf": pdf(seed % 7) for seed in range(10)})
    files = sorted(folder.iterdir())
    build(files, tmp_path / "one", SMALL, RunOptions(workers=1))
    build(files[::-1], tmp_path / "two", SMALL, RunOptions(workers=3))
    assert (tmp_path / "one/dataset.json").read_text() == (tmp_path / "two/dataset.json").read_text()
    assert figures(tmp_path / "one") == figures(tmp_path / "two")
    assert len(samples(tmp_path / "one")) == 7 * 3


def test_a_dataset_inside_its_source_folder_is_not_read_as_papers(tmp_path):
    folder = write(tmp_path, {"a.pdf": pdf(0)})
    for _ in range(2):
        assert build(folder, folder / "dataset", SMALL).papers_listed == 1


def test_other_settings_and_other_folders_are_refused(tmp_path, out):
    folder = write(tmp_path / "in", {"a.pdf": pdf(0)})
    build(folder, out, SMALL)
    with pytest.raises(UsageError, match="max_side_px = 192, not 1024"):
        build(folder, out)
    with pytest.raises(UsageError, match="is not a dataset"):
        build(folder, folder)
    assert [path.name for path in folder.iterdir()] == ["a.pdf"]

    newer = shutil.copytree(out, tmp_path / "newer")
    (newer / "dataset.json").write_text('{"format_version": 2}')
    with pytest.raises(UsageError, match="has format 2"):
        build(folder, newer, SMALL)


def test_build_works_inside_a_running_event_loop(tmp_path, out):
    async def notebook_cell():
        return build(write(tmp_path / "in", {"a.pdf": pdf(0)}), out, SMALL)

    assert asyncio.run(notebook_cell()).papers_done == 1


def test_a_script_with_no_main_guard_under_spawn(replica, tmp_path):
    script = """import multiprocessing, s2cv_builder
multiprocessing.set_start_method("spawn")
print(s2cv_builder.build("a.pdf", "dataset").papers_done)"""
    write(tmp_path, {"a.pdf": pdf(0), "script.py": script})
    assert Terminal(tmp_path).run("python script.py") == "1\n"
