import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from s2cv_builder import BuildError
from s2cv_builder.dataset.store import Store
from tests.s2cv_builder.helpers import S2CV, cvpr_manifest, on_arxiv, pdf, s2cv, write
from tests.s2cv_builder.reader import Reader, exit_status


def test_the_summary(replica, tmp_path):
    write(tmp_path / "in", {"a.pdf": pdf(0), "b.pdf": pdf(0), "[red]\x1b[2J.pdf": "<html>"})
    result = s2cv("build", "in", "--out", "D", "--val-share", "0", replica=replica, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert [" ".join(line.split()) for line in result.stdout.splitlines()[:4]] == [
        "Papers: 2 done, 1 failed",
        "1 html [red] [2J: a web page in place of the paper, such as a login or landing page",
        "Figures: 2 found, 1 kept, 1 dropped",
        "1 duplicate",
    ]
    assert re.fullmatch(r"Samples: 1 train, 0 val; .* in D", result.stdout.splitlines()[4])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("build missing.pdf --out D", 2, "missing.pdf: no such file or folder"),
        ("build empty --out D", 2, "empty holds no PDF"),
        ("build m.toml --out D", 2, "unknown key 'year'; did you mean `years`?"),
        ("build a.pdf --out D --workers 0", 2, "workers must be at least 1"),
        ("build a.pdf --out D --timeout inf", 2, "the time limit"),
        ("build a.pdf --out a.pdf", 2, "a.pdf exists and is not a dataset"),
        ("build a.pdf --out nowhere://D", 2, "nowhere"),
        ("build a.pdf --out D --figure-list=val.csv train.csv", 2, "train.csv: No such file"),
        ("build ccvf --out D --arxiv-bulk empty", 2, "empty holds no tar"),
        ("build a.pdf --out a.pdf/D", 1, "Not a directory"),
        ("build page.pdf --out D", 1, "no paper succeeded"),
        ("plan s2cv --years 19", 2, "like 2019 or 2019-2021"),
        ("status empty", 2, "empty is not a dataset"),
        ("pack missing", 2, "missing is not a dataset"),
        ("laion a.pdf --limit 1", 2, "a.pdf is not LAION metadata"),
    ],
)
def test_a_wrong_call_gets_one_line(replica, tmp_path, capfd, arguments, status, message):
    write(tmp_path, {"a.pdf": pdf(0), "page.pdf": "<html>", "m.toml": "year = 2019", "empty/.keep": ""})
    write(tmp_path, {"val.csv": "paper_id,img_name\n1501.00010,a.png"})
    assert exit_status(["s2cv", *arguments.split()], tmp_path) == status
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert status == 1 or not ((tmp_path / "D").exists() or (tmp_path / "laion").exists())


def test_plan(serve, tmp_path):
    result = s2cv("plan", cvpr_manifest(tmp_path), replica=serve(*on_arxiv(3)), cwd=tmp_path)
    text = " ".join(result.stdout.split())
    assert "By year: 3 2019 By route: 3 arxiv_bucket Papers: 3, of which 0 have no open copy Time:" in text
    assert [path.name for path in tmp_path.iterdir()] == ["cvpr.toml"]


def test_a_terminal_shows_counts_rate_and_time_left(replica, tmp_path, out):
    folder = write(tmp_path / "in", {"a.pdf": pdf(0)})
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "CI"} | {"TERM": "xterm"}
    with subprocess.Popen([*S2CV, "build", folder, "--out", out], stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert re.search(rb"1 of 1 papers, [\d.]+/s, 0:00:00 left", shown)


def test_help_imports_nothing_heavy():
    code = "import sys, s2cv_builder.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"typer", "aiohttp", "pyarrow", "pymupdf", "torch", "numpy"} & set(modules) == {"typer"}


def test_a_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    def without_s3fs(*_, **__):
        raise ImportError

    monkeypatch.setattr("fsspec.url_to_fs", without_s3fs)
    stated = ["numpy>=2", "s3fs>=2025.3; extra == 'dev'", "s3fs>=2025.3; extra == 's3'"]
    monkeypatch.setattr("importlib.metadata.requires", lambda _: stated)
    monkeypatch.setattr(sys, "executable", "/my env/python")
    with pytest.raises(BuildError, match=r'extra: "/my env/python" -m pip install "s3fs>=2025.3"$'):
        Store("s3://bucket/dataset")


def test_the_summary_counts_what_gave_no_figure(replica, tmp_path):
    figure = r"\begin{figure}\includegraphics{gone}\includegraphics{lost}\caption{A cat.}\end{figure}"
    write(tmp_path, {"a.gz": rf"\documentclass{{article}}\begin{{document}}{figure}\end{{document}}"})
    assert "Notes:   2, " in Reader(tmp_path).run("s2cv build a.gz --out dataset")
