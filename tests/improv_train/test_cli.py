import subprocess
import sys

import pytest
from typer.testing import CliRunner

from improv_train import cli
from improv_train.images import read_image
from tests.improv_train.figures import figure, write_dataset


def improv(command, **paths):
    return CliRunner().invoke(
        cli.app, [word.format(**paths) for word in command.split()], catch_exceptions=False
    )


def test_from_shards_to_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "D", [range(4)], [range(4, 6)])
    figure(0).save("in.png")
    train = "train D:2 --out R --preset tiny --steps 2"
    for command, printed in [
        ("fit-vqgan D --out V --steps 3", "of 512 codes in use"),
        ("tokenize D --vqgan V", "6 images, 16 views each"),
        (train, "Step 0: validation loss"),
        (train, "Resuming from step 2 of 2"),
        ("prompt R --query in.png --example in.png in.png --text copy --out out.png", "out.png"),
    ]:
        result = improv(command)
        assert result.exit_code == 0, result.output
        assert printed in result.stdout
    assert read_image(tmp_path / "out.png").size == figure(0).size
    assert read_image(tmp_path / "out.canvas.png").width > 2 * 224


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("fit-vqgan {tmp}/absent --out {tmp}/V", 2, "absent is not a folder"),
        ("fit-vqgan {tmp} --out {tmp}/V", 2, "holds no shards"),
        ("fit-vqgan {data} --out {tmp}/notes.txt", 2, "is a file"),
        ("tokenize {data} --vqgan {tmp}/absent", 2, "no VQGAN at"),
        ("tokenize {data} --vqgan {tmp}/notes.txt", 2, "not an f16 VQGAN"),
        ("tokenize {data} --vqgan {run}/checkpoint.safetensors", 2, "not a VQGAN file"),
        ("tokenize {data} --vqgan {run} --crops 0", 2, "crops must be above 0"),
        ("train {data} --out {tmp}/R --preset huge", 2, "choose from tiny"),
        ("train {data}:heavy --out {tmp}/R --preset tiny", 2, "DIR:WEIGHT"),
        ("train {data}:-1 --out {tmp}/R --preset tiny", 2, "must be above 0"),
        ("train {data} {data} --out {tmp}/R --preset tiny", 2, "named twice"),
        ("train {vqgan}/dataset --out {tmp}/R --preset tiny", 1, "could not get imagenet-f16-1024"),
        ("train {data} --out {tmp}/R --init {run} --text-encoder none", 2, "brings its text encoder"),
        ("tokenize {data} --vqgan {run} --precision int4", 2, "unknown precision"),
        (
            "prompt {tmp}/notes.txt --query {tmp}/notes.txt --out {tmp}/p.png",
            2,
            "not an MAE-VQGAN checkpoint",
        ),
        ("prompt {tmp} --query {tmp}/notes.txt --out {tmp}/p.png", 2, "not a run"),
        ("prompt {run} --query {tmp}/notes.txt --out {tmp}/p.png", 2, "cannot read the image"),
        ("prompt {run} --query q --example a b --example c d --grid 2x2 --out {tmp}/p.png", 2, "not 2"),
        ("prompt {run} --query q --mask m --example a b --out {tmp}/p.png", 2, "--mask takes one image"),
        ("prompt {run} --query q --task segmentation --text a --out {tmp}/p.png", 2, "not both"),
        (
            "prompt {run} --query q --task segmentation --text-level class --out {tmp}/p.png",
            2,
            "none is given",
        ),
        ("prompt {run} --query q --class cat --out {tmp}/p.png", 2, "--class needs a --task"),
        ("prompt {tmp} --query q.png --out {tmp}/p.png", 2, "q.png does not exist"),
        ("prompt {run} --query {tmp} --out {tmp}/out", 2, "no file in"),
    ],
)
def test_wrong_call_gets_one_line(command, status, cause, tmp_path, tokenized, vqgan, run):
    (tmp_path / "notes.txt").write_text("some notes")
    result = improv(command, tmp=tmp_path, data=tokenized, vqgan=vqgan, run=run)
    assert result.exit_code == status
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    result = improv("tokenize D")
    assert result.exit_code == 1
    assert f"{sys.executable} -m pip install " in result.stderr
    assert ('"open-clip-torch>=' in result.stderr, "pytest" in result.stderr) == (True, False)


@pytest.mark.parametrize(
    ("code", "forbidden"),
    [
        (
            "from improv_train.cli import app; app(['train', '--help'], standalone_mode=False)",
            {"torch", "numpy"},
        ),
        ("from improv_train import *", {"s2cv_builder", "pymupdf", "aiohttp"}),
    ],
    ids=["help", "api"],
)
def test_imports(code, forbidden):
    script = f"{code}; import sys; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = set(result.stdout.splitlines()[-1].split())
    assert "improv_train" in modules
    assert not modules & forbidden
