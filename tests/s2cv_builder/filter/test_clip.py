"""A tiny CLIP, taught two prompts on the spot and saved in the published layout."""

import json
import shutil

import numpy as np
import open_clip
import pytest
import torch
from safetensors.torch import save_file

from s2cv_builder import (
    BuildError,
    BuildSettings,
    ExtractSettings,
    FilterSettings,
    RunOptions,
    UsageError,
    build,
)
from s2cv_builder.filter import clip
from s2cv_builder.filter.api import filter_dataset
from s2cv_builder.filter.clip import ClipFilter
from s2cv_builder.filter.picture import Picture
from s2cv_builder.records import Paper
from s2cv_builder.samples import build_paper
from tests.s2cv_builder.filter.pictures import paper, photograph, plot, row
from tests.s2cv_builder.helpers import figures, write
from tests.s2cv_builder.reader import Reader

CONFIG = {
    "embed_dim": 8,
    "vision_cfg": {"image_size": 16, "patch_size": 8, "width": 16, "head_width": 8, "layers": 1},
    "text_cfg": {"context_length": 16, "width": 8, "heads": 1, "layers": 1},
}
PHOTOGRAPH, PLOT = "a photograph", "a line plot"


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    torch.manual_seed(0)
    model, preprocess = open_clip.CLIP(**CONFIG), open_clip.image_transform(16, is_train=False)
    images = torch.stack([preprocess(draw(seed)) for draw in (photograph, plot) for seed in range(4)])
    texts, wanted = open_clip.tokenize([PHOTOGRAPH, PLOT], 16), torch.arange(2).repeat_interleave(4)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(30):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model.get_logits(images, texts)[0], wanted).backward()
        optimizer.step()
    folder = write(
        tmp_path_factory.mktemp("clip"), {"open_clip_config.json": json.dumps({"model_cfg": CONFIG})}
    )
    save_file(model.state_dict(), folder / "open_clip_model.safetensors")
    return folder


@pytest.fixture
def prompted(model_folder, tmp_path):
    def settings(image=PHOTOGRAPH, no_image=PLOT):
        write(tmp_path, {"prompts.toml": f"image = [{image!r}]\nno_image = [{no_image!r}]"})
        return FilterSettings("clip", prompts=tmp_path / "prompts.toml", clip_model=model_folder)

    return settings


@pytest.mark.parametrize("keep", ["images", "all"])
def test_the_driver_judges_what_the_workers_let_pass(prompted, keep):
    settings = BuildSettings(ExtractSettings(max_side_px=320), keep, filter=prompted())
    built = [build_paper(Paper(str(seed)), paper(seed), settings) for seed in range(2)]
    assert [figure.has_image for figure in built[0].figures] == [True, True, False]

    for each in ClipFilter(settings.filter).rejudge(built, keep_all=keep == "all"):
        assert [figure.has_image for figure in each.figures] == [True, False, False]
        assert list(each.pngs) == [figure.key for figure in each.figures[: 3 if keep == "all" else 1]]
        assert bool(each.figures[1].thumbnail) == (keep == "images")


def test_a_build_uses_it(prompted, sources, out):
    swapped = prompted(image=PLOT, no_image=PHOTOGRAPH)
    build(
        sources, out, BuildSettings(ExtractSettings(max_side_px=320), filter=swapped), RunOptions(workers=1)
    )
    assert [figure["number"] for figure in figures(out) if figure["kept"]] == ["2"] * 4


def test_edited_prompts_change_the_verdicts_and_the_record(prompted, unfiltered, out):
    swapped = prompted(image=PLOT, no_image=PHOTOGRAPH)
    filter_dataset(unfiltered, out, swapped)
    assert {figure["number"] for figure in figures(out) if figure["kept"]} == {"2"}
    assert swapped.fixed()["prompts"] != prompted().fixed()["prompts"]
    assert not any("/" in str(value) for value in swapped.fixed().values())


def test_one_panel_is_enough_and_batches_play_no_part(prompted, monkeypatch):
    mixed = np.asarray(row([photograph(1), plot(0), plot(1), plot(2)]))
    pictures = [Picture(mixed), Picture(mixed, [(0, 0, 0.24, 1)]), Picture(np.asarray(plot()))]
    scorer = ClipFilter(prompted())
    scores = list(scorer.scores(pictures))
    assert [score >= 0.5 for score in scores] == [False, True, False]
    monkeypatch.setattr(clip, "PICTURES_PER_BATCH", 2)
    assert list(scorer.scores(pictures)) == pytest.approx(scores, abs=2e-4)


def test_the_printed_prompts_are_the_default_ones(model_folder, tmp_path, command):
    (copy := tmp_path / "prompts.toml").write_text(command("prompts"))
    settings = FilterSettings("clip", prompts=copy, clip_model=model_folder)
    assert settings.fixed() == FilterSettings("clip", clip_model=model_folder).fixed()
    assert 0 <= next(ClipFilter(settings).scores([Picture(np.asarray(plot()))])) <= 1


def test_the_documented_commands(model_folder, unfiltered, tmp_path):
    shutil.copytree(unfiltered, tmp_path / "dataset")
    Reader(tmp_path).follow("docs/filter.md", "CLIP", {"clip ": f"clip --clip-model {model_folder} "})
    assert json.loads((tmp_path / "zero-shot/dataset.json").read_text())["settings"]["filter"] == "clip"
    assert all(0 < row["score"] < 1 for row in figures(tmp_path / "zero-shot") if row["panels"])


def test_there_is_no_falling_back_to_random_weights(model_folder, tmp_path):
    shutil.copy(model_folder / "open_clip_config.json", tmp_path)
    with pytest.raises(BuildError, match="could not load the CLIP model"):
        ClipFilter(FilterSettings("clip", clip_model=tmp_path))
    with pytest.raises(UsageError, match="is no CLIP model"):
        ClipFilter(FilterSettings("clip", clip_model="ViT-B-32"))


def test_open_clip_knows_the_default_model():
    assert tuple(FilterSettings("clip").clip_name.split(":")) in open_clip.list_pretrained()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a photograph", "not valid UTF-8 TOML"),
        ("image = ['a']", "lacks `no_image`"),
        ("image = ['a']\nno-image = ['b']", "did you mean `no_image`"),
        ("image = []\nno_image = ['b']", "length >= 1 in `image`"),
    ],
)
def test_bad_prompts_are_refused(model_folder, tmp_path, text, cause):
    prompts = write(tmp_path, {"prompts.toml": text}) / "prompts.toml"
    with pytest.raises(UsageError, match=cause):
        ClipFilter(FilterSettings("clip", prompts=prompts, clip_model=model_folder))
