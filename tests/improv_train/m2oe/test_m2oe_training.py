import shutil
from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
import torch

import improv_train as api
from improv_train.checkpoint import Checkpoint
from improv_train.m2oe.batches import Batches
from improv_train.m2oe.run import read_run
from improv_train.m2oe.sequence import Attribute
from improv_train.m2oe.sources import open_sources
from improv_train.m2oe.vocabulary import Mark


@pytest.fixture
def train(coco, genome, scene_vqgan, tmp_path):
    return lambda name, preset, **options: api.train_m2oe(
        [coco, genome], tmp_path / name, preset, vqgan=scene_vqgan, **options
    )


def batches(datasets, grammar, weights=None, **changes):
    recipe = api.M2oeRecipe(**{"steps": 200, "batch_size": 2} | changes)
    return Batches(
        open_sources(datasets, recipe, 96, None), weights or [None] * len(datasets), recipe, grammar
    )


def test_each_step_has_one_task_drawn_by_the_root_of_its_size(coco, genome, grammar):
    mixed = batches([coco, genome], grammar, examples=1)
    assert mixed.shares[1] / mixed.shares[0] == pytest.approx((570 / 36) ** 0.5)
    kinds = Counter()
    for step in range(200):
        (bits,) = (mixed.training(step, range(2)).attributes[:, 0] & 15).unique().tolist()
        kinds.update(Attribute(bits))
    assert kinds[Attribute.IMAGE_OUT] / 200 == pytest.approx(mixed.shares[0], abs=0.08)
    assert kinds[Attribute.TEXT_IN] / 200 == pytest.approx(0.2, abs=0.08)
    assert batches([coco, genome], grammar, [3, None]).shares == [0.75, 0.25]


def test_the_loss_is_on_all_outputs_and_for_captions_alone_on_inputs_too(coco, genome, grammar):
    masks = batches([coco], grammar, named_share=0).training(0, range(2))
    outputs = [pair * 75 + 38 + place for pair in range(4) for place in range(36)]
    assert (masks.scored + 1).tolist() == [*outputs, *(300 + place for place in outputs)]
    assert masks.weights.sum() == pytest.approx(1)

    for asked, expected in (None, 0.5), (0, 0), (2, 2):
        captions = batches([genome], grammar, named_share=0, input_weight=asked).training(0, range(2))
        targets = captions.scored + 1
        written = (captions.attributes.flatten()[targets] & Attribute.IS_OUTPUT) > 0
        assert (captions.weights[written].sum(), captions.weights[~written].sum()) == pytest.approx(
            (1, expected)
        )
        assert (
            captions.tokens.flatten()[targets] == grammar.vocabulary[Mark.PAD]
        ).sum() == 8  # one ends each


def test_a_held_out_class_is_never_asked_for(coco, genome, both):
    for source in open_sources([coco, genome], api.M2oeRecipe(held_out=("nut",)), 96, None):
        asked = {case.category for split in (source.train, source.validation) for case in split.cases}
        assert asked == {"brick", "leaf", "lemon", "plum"} == set(Checkpoint(both).config()["classes"])


def test_a_resumed_run_with_dropout_and_muon_equals_an_unbroken_one(train, brief):
    preset = brief({"dropout": 0.1}, checkpoint_every=2, muon=True)

    def crash(done, total, note):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", preset, progress=crash)
    assert train("broken", preset) == train("unbroken", preset)
    with pytest.raises(api.UsageError, match="was made with tags = True"):
        train("broken", replace(preset, tags=False))


def test_passes_and_compiled_blocks_leave_the_losses_as_they_are(train, brief, monkeypatch, float32):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    preset = partial(brief, named_share=0, steps=2)
    plain = train("plain", preset())[-1]
    split = train("split", preset(micro_batch_size=2), compiled=True)[-1]
    assert (split.train, split.validation) == pytest.approx((plain.train, plain.validation), abs=1e-4)
    assert train("clipped", preset(clip_norm=1e-12))[-1].validation > plain.validation + 0.01


def test_the_tiny_preset_learns(train):
    tiny = api.M2OE_PRESETS["tiny"]
    recipe = replace(tiny.recipe, steps=30, batch_size=2, examples=1, validation_images=8)
    first, last = train("tiny", replace(tiny, recipe=recipe))
    assert last.validation < 0.75 * first.validation


def test_it_starts_from_a_gpt2_in_a_folder_or_from_a_run(train, brief, both, tmp_path):
    from transformers import GPT2Config, GPT2LMHeadModel

    start = read_run(both)
    theirs = GPT2LMHeadModel(
        GPT2Config(
            vocab_size=start.tokenizer.get_vocab_size(), n_positions=64, n_embd=24, n_layer=2, n_head=2
        )
    )
    theirs.save_pretrained(tmp_path / "gpt2")
    shutil.copy(both / "tokenizer.json", tmp_path / "gpt2")
    for init, words in (
        (tmp_path / "gpt2", theirs.transformer.wte.weight),
        (both, start.model.token_embed.weight),
    ):
        for _ in "started", "resumed":
            train(f"from-{init.name}", brief(steps=1, learning_rate=1e-9), init=init)
        tuned = read_run(tmp_path / f"from-{init.name}").model
        torch.testing.assert_close(tuned.token_embed.weight[: len(words)], words)


def test_a_class_that_the_first_run_saw_is_not_held_out_from_the_second(train, brief, both, tmp_path):
    train("second", brief(steps=1, classes=("nut", "zebra")), init=both)
    assert read_run(tmp_path / "second").skills.classes == {"brick", "leaf", "lemon", "nut", "plum"}


def test_an_unreadable_photograph_is_replaced_and_missing_ones_are_named(coco, grammar, tmp_path):
    copy = shutil.copytree(coco, tmp_path / "coco")
    (copy / "train2017" / "1.jpg").write_bytes(b"not an image")
    data = batches([copy], grammar, batch_size=36)
    assert data.training(0, range(36)).skipped >= 3
    shutil.rmtree(copy / "train2017")
    with pytest.raises(api.ImprovError, match=r"100 samples in a row .*train2017"):
        data.training(0, range(1))
