"""Runs the commands and the code of the manual's pages, from data to a model to a score."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from PIL import Image
from typer.main import get_command
from typer.testing import CliRunner

import improv_train as api
from improv_train import cli
from tests.documented import ROOT, commands, run_python
from tests.improv_train.evaluation.folders import photograph, write_pairs, write_pascal_5i
from tests.improv_train.figures import write_dataset

BRIEFLY = {"fit-vqgan": ["--steps", "3"], "train": ["--steps", "2"], "eval": ["--cases", "2"]}


def follow(page, heading, **replacing):
    """In this process, which spares each command the seconds that torch takes to load."""
    printed = []
    for line in commands(page)[heading]:
        program, *words = (replacing.get(word, word) for word in shlex.split(line))
        if program == "improv":
            result = CliRunner().invoke(cli.app, [*words, *BRIEFLY.get(words[0], [])], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            printed.append(result.stdout)
    return printed


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["photo.jpg", "input.png", "output.png", "photos/a.jpg", "photos/b.png"]):
        photograph(seed, tmp_path / name)
    mask = Image.new("L", photograph(0).size)
    mask.paste(255, (10, 10, 60, 60))
    mask.save("mask.png")
    write_pascal_5i(tmp_path, per_fold=3)
    write_pairs(tmp_path / "my-task", classes=("cat", "dog"))
    return tmp_path


def test_from_data_to_a_model_to_a_score(desk):
    write_dataset(desk / "DATA", [range(4)], [range(4, 6)])
    assert "Model in RUN" in follow("docs/training.md", "Training")[-1]
    assert len(follow("docs/prompting.md", "Prompting")) == 4
    assert len(list((desk / "answers").iterdir())) == 4
    assert run_python("docs/prompting.md", "Prompting", desk)["answer"].text.endswith("of horse")
    main, ablation, own = follow("docs/evaluation.md", "Evaluation")
    assert ("0.405" in main, ablation.count("| mean "), "Mask of {class}" in own) == (True, 4, True)
    assert len(run_python("docs/evaluation.md", "Evaluation", desk)["report"].rows) == 10


def test_training_in_python(desk, monkeypatch, vqgan, quick):
    shutil.copytree(vqgan / "dataset", desk / "data")
    monkeypatch.setitem(api.PRESETS, "tiny", quick(steps=2))
    fit = api.fit_vqgan
    monkeypatch.setattr(api, "fit_vqgan", lambda *paths: fit(*paths, replace(api.FitSettings(), steps=2)))
    assert run_python("docs/training.md", "Python", desk)["losses"][-1].step == 2


def test_published_models_page(desk, run, tokenized):
    stand_ins = {"improv-v1": str(run), "mae-vqgan-cvf": str(run), "DATA": str(tokenized)}
    assert "Model in RUN" in follow("docs/published-models.md", "Published models", **stand_ins)[-1]


def test_every_documented_command_parses():
    """Also those that need a download or a GPU."""
    group = get_command(cli.app)
    pages = ["README.md", *(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
    lines = [line for page in pages for section in commands(page).values() for line in section]
    calls = [
        shlex.split(match[1])
        for line in lines
        if (match := re.search(r"(?:^improv|-m improv_train) (.*)", line))
    ]
    for name, *words in calls:
        group.commands[name].make_context(name, words)
    assert {name for name, *_ in calls} >= {"fit-vqgan", "tokenize", "train", "prompt", "eval"}
