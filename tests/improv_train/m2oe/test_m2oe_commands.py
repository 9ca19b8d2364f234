import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import improv_train as api
from improv_train import cli
from improv_train.data.regions import Box, Region
from improv_train.images import read_image, to_image
from improv_train.m2oe.answering import Answerer, Reply
from improv_train.m2oe.bench import Workload
from improv_train.m2oe.caption_metrics import Captioned, dense_map
from improv_train.m2oe.sequence import Episode, Pair
from improv_train.m2oe.settings import Task
from tests.documented import commands, run_python
from tests.improv_train.test_cli import improv


@pytest.fixture
def here(tmp_path, monkeypatch, coco):
    monkeypatch.chdir(tmp_path)
    read_image(coco / "val2017" / "1.jpg").resize((120, 80)).save("in.png")
    Image.fromarray(np.tri(80, 120, dtype=bool)).save("mask.png")
    (tmp_path / "mine.json").write_text("[]")
    return tmp_path


@pytest.fixture
def oracle(monkeypatch):
    """Answers with the truth."""

    def answer(self, episodes):
        for episode in episodes:
            truth = episode.pairs[-1].output
            yield Reply(truth if isinstance(truth, Region) else to_image(truth), 1.0)

    monkeypatch.setattr(Answerer, "answer", answer)


def succeeds(command, **paths):
    result = improv(command, **paths)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_prompts_give_a_mask_or_a_boxed_caption_at_the_querys_size(here, both, coco):
    for options in "--example in.png mask.png " * 3, "--class Lemon":
        succeeds(f"prompt {{run}} --query in.png {options} --out answer.png", run=both)
        mask = read_image(here / "answer.png")
        assert mask.size == (120, 80)
        assert set(np.unique(mask)) <= {0, 255}
    for options in "--region in.png lemon 1,2,100,50 yellow", "--class lemon --task captioning":
        printed = succeeds(f"prompt {{run}} --query in.png {options} --out answer.png", run=both)
        left, top, right, bottom = json.loads((here / "answer.json").read_text())["box_px"]
        assert 0 <= left <= right <= 120
        assert 0 <= top <= bottom <= 80
        assert f"Bboxes: {[left, top, right, bottom]}. Caption:" in printed
    succeeds("prompt {run} --query {coco}/val2017 --class leaf --out all --batch-size 3", run=both, coco=coco)
    assert len(list(here.glob("all/*.canvas.png"))) == 8


def test_the_manuals_prompts_and_python_run(here, both, coco, capsys):
    for name, target in {"RUN": both, "COCO": coco, "photo.png": "in.png", "other.png": "in.png"}.items():
        (here / name).symlink_to(target)
    for line in commands("docs/m2oegpt.md")["Commands"]:
        if line.startswith("improv prompt"):
            assert CliRunner().invoke(cli.app, shlex.split(line)[1:]).exit_code == 0, line
    assert {path.stem for path in here.glob("*.canvas.png")} == {
        "answer.canvas",
        "boxed.canvas",
        "named.canvas",
    }
    assert run_python("docs/m2oegpt.md", "Python", here)["mask"].size == (120, 80)
    assert "Category: " in capsys.readouterr().out


def test_figure_shards_train_a_captioner(here, tokenized):
    train = (
        "train {data} --model m2oegpt --preset tiny --steps 1 --batch-size 2 --no-tags --image-px 224 --out R"
    )
    assert "task figure-captioning, 12 cases" in succeeds(train, data=tokenized)
    succeeds("prompt R --query in.png --out answer.png")
    assert json.loads((here / "answer.json").read_text())["box_px"] is None
    assert "| cases | bleu4 | cider" in succeeds("eval R figure-captioning {data} --out E", data=tokenized)


def test_masks_are_scored_by_shots_on_seen_and_held_out_classes(here, both, coco):
    succeeds("eval {run} segmentation {coco} --out E --cases 3", run=both, coco=coco)
    rows = json.loads((here / "E" / "results.json").read_text())["rows"]
    settings = [(row["setting"]["classes"], row["setting"]["shots"]) for row in rows]
    assert settings == [(classes, shots) for classes in ("seen", "held-out") for shots in range(4)]
    assert all(row["scores"]["miou"]["mean"] < 0.5 for row in rows)
    assert len(list(here.glob("E/sheet-*.png"))) == 8


def test_an_interrupted_evaluation_resumes(both, coco, tmp_path):
    def crash(done, total, note):
        if "held-out" in note:
            raise KeyboardInterrupt

    options = {"shots": [1], "cases": 2}
    with pytest.raises(KeyboardInterrupt):
        api.evaluate_m2oe(both, "segmentation", coco, tmp_path, **options, progress=crash)
    with pytest.raises(api.UsageError, match="seed = 0"):
        api.evaluate_m2oe(both, "segmentation", coco, tmp_path, **options, seed=1)
    resumed = api.evaluate_m2oe(both, "segmentation", coco, tmp_path, **options)
    assert resumed == api.evaluate_m2oe(both, "segmentation", coco, **options)


def test_the_querys_true_output_is_withheld(both):
    answerer, image = api.M2oePrompter(both).answerer, torch.arange(36) % 32
    told, untold = (
        answerer.prompts([Episode(Task.SEGMENT, [Pair(image, image), Pair(image, truth)])])
        for truth in (image, None)
    )
    assert torch.equal(told.tokens, untold.tokens)


def test_true_masks_score_perfectly(both, coco, oracle):
    for row in api.evaluate_m2oe(both, "segmentation", coco, shots=[1]).rows:
        assert (row.scores["miou"].mean, row.scores["mae"].mean) == (1, 0)


@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_true_captions_score_perfectly(both, genome, oracle):
    seen = api.evaluate_m2oe(both, "captioning", genome, shots=[2]).rows[0]
    means = {name: score.mean for name, score in seen.scores.items()}
    assert means == pytest.approx({"bleu4": 1, "cider": 10, "map": 1, "box-iou": 1, "class-accuracy": 1})


def test_map_wants_both_the_box_and_the_caption():
    truth, elsewhere = Region("cat", Box(0, 0, 1, 0.5)), Region("cat", Box(0, 0.9, 0.1, 1))
    case = Captioned(Region("cat", Box(0, 0, 0.55, 0.5)), 0.9, [elsewhere, truth])
    # 3 of 5 thresholds of IoU, and 3 of 6 of METEOR.
    assert dense_map([case], [0.12]) == pytest.approx(3 / 5 * 3 / 6)
    right, wrong = Captioned(truth, 0.5, [truth]), Captioned(elsewhere, 0.9, [truth])
    assert dense_map([right, wrong], [1, 1]) == pytest.approx(0.25, abs=0.01)


def test_bench_compares_each_fast_path_with_its_plain_one(monkeypatch):
    tiny = api.M2OE_PRESETS["tiny"]
    monkeypatch.setitem(api.M2OE_PRESETS, "tiny", replace(tiny, stack=api.Stack(16, 2, 2)))
    monkeypatch.setattr(
        "improv_train.m2oe.bench.ON_CPU", Workload(batch_size=2, compared_tokens=36, repeats=1)
    )
    figures = json.loads(succeeds("bench --model m2oegpt --preset tiny --json"))
    assert figures["cache_gives_same_tokens"]
    assert figures["sparse_largest_difference"] < 1e-4
    assert len(figures["single_answers_per_s"]) == len(figures["batched_answers_per_s"]) == 4


TRAIN = "train {coco} --out R --model m2oegpt --preset tiny --vqgan {run} "
PROMPT = "prompt {run} --query in.png --out answer.png "


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (TRAIN + "--hold-out lemmon", "no dataset has the class 'lemmon': is it 'lemon'?"),
        (TRAIN + "--classes nut --hold-out nut", "no class with two training images"),
        (TRAIN + "--shots 4", "from 0 to 3"),
        (TRAIN + "--image-px 100", "multiple of 16"),
        (TRAIN + "--image-px 32", "no room for a box"),
        (TRAIN + "--hole-share 0.5", "M2oEGPT takes no --hole-share"),
        (TRAIN + "--init .", "has no tokenizer.json"),
        ("train {coco} --out R --preset tiny --shots 1", "takes no --shots"),
        ("train {coco} --out R --preset tiny", "add --model m2oegpt"),
        (PROMPT, "name it with --class"),
        (PROMPT + "--class nut --grid 2x2", "M2oEGPT takes no --grid"),
        (PROMPT + "--class nut --task depth", "has no task depth"),
        (PROMPT + "--class nut --example in.png mask.png", "not both"),
        (PROMPT + "--example in.png mask.png " * 4, "with 0, 1, 2, 3 examples, not 4"),
        (PROMPT + "--example in.png mask.png --region in.png a 1,1,2,2 b", "all masks or all regions"),
        (PROMPT + "--example {coco}/val2017/1.jpg mask.png", "mask is 120x80, and its image 96x96"),
        (PROMPT + "--region in.png a 1,1,2 b", "LEFT,TOP,RIGHT,BOTTOM"),
        (PROMPT + "--region in.png a 1,1,200,2 b", "in an image of (120, 80)"),
        (PROMPT + "--class nut --task captioning --out mine.png", "mine.json is some other file"),
        (PROMPT + "--class nut --out mask.png", "mask.png is some other file"),
        ("eval {run} captioning {coco} --out E", "a dataset for segmentation, not captioning"),
        ("eval {run} figure-captioning {coco} --out E", "has learnt captioning and segmentation"),
        ("eval {run} segmentation . --out E", "holds no annotations"),
        ("eval {run} segmentation {coco} --out E --examples clip", "same-class or other-class"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(here, both, coco, command, cause):
    before = set(here.iterdir())
    result = improv(command, run=both, coco=coco)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert set(here.iterdir()) == before
