import logging
import math
import shutil
import signal
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import improv_train as api
from improv_train import loader, trainer
from improv_train.checkpoint import Checkpoint
from improv_train.data.mix import Mix
from improv_train.data.tokens import stored_vqgans
from improv_train.improv.batches import Batches
from improv_train.improv.text import LEARNED, tokenize_texts
from improv_train.weights import read_weights
from tests.improv_train.figures import figure, write_dataset


def mix_of(weights, recipe):
    (fingerprint,) = stored_vqgans(next(iter(weights)))
    return Mix(weights, fingerprint, recipe)


def key_at(mix, step, slot):
    return mix.training_draw(step, slot, whole=False, rng=np.random.default_rng(0))[0].key


def validation_losses(history):
    return [losses.validation for losses in history]


def test_validation_loss_falls_well_below_guessing(run):
    history = Checkpoint(run).history()
    assert [losses.step for losses in history] == [0, 30, 60]
    assert history[-1].validation < min(history[0].validation, math.log(32)) - 0.3


def test_tensorboard_has_curves_and_inpaintings(run):
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [point.step for point in board.Scalars("loss/training")] == list(range(1, 61))
    assert [p.value for p in board.Scalars("loss/validation")] == pytest.approx(
        validation_losses(Checkpoint(run).history())
    )
    assert board.Scalars("speed/model_flops_utilisation")[-1].value > 0
    assert [(image.width, image.height) for image in board.Images("samples")] == [(4 * 224, 3 * 224)] * 3


@pytest.mark.parametrize(
    ("warned", "resumed"), [(False, [3, 4, 5, 6]), (True, [4, 5, 6])], ids=["killed", "SIGTERM"]
)
def test_interrupted_and_moved_run_resumes_to_the_same_losses_and_weights(
    warned, resumed, tokenized, dataset, quick, tmp_path
):
    unbroken = api.train(tokenized, tmp_path / "unbroken", quick())

    def interrupt(done, total, note):
        if done == 3:
            signal.raise_signal(signal.SIGTERM) if warned else sys.exit()

    with pytest.raises(api.ImprovError if warned else SystemExit):
        api.train(tokenized, tmp_path / "broken", quick(), progress=interrupt)
    moved = (tmp_path / "broken").rename(tmp_path / "moved")
    steps = []
    assert api.train(dataset, moved, quick(), progress=lambda done, *_: steps.append(done)) == unbroken
    assert steps == resumed
    weights = [read_weights(Checkpoint(folder).path) for folder in (moved, tmp_path / "unbroken")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_micro_batches_do_not_change_the_losses(tokenized, quick, tmp_path, float32):
    whole = api.train(tokenized, tmp_path / "whole", quick())
    parts = api.train(tokenized, tmp_path / "parts", quick(micro_batch_size=3))
    assert validation_losses(parts) == pytest.approx(validation_losses(whole), abs=1e-3)


def test_bfloat16_and_loader_workers_train_like_float32(tokenized, quick, tmp_path, float32, monkeypatch):
    plain = api.train(tokenized, tmp_path / "plain", quick(steps=2))
    monkeypatch.setattr(
        trainer, "mixed_precision", lambda device: torch.autocast(device.type, torch.bfloat16)
    )
    monkeypatch.setattr(loader, "loader_workers", lambda device: 1)
    mixed = api.train(tokenized, tmp_path / "mixed", quick(steps=2))
    assert mixed != plain
    assert validation_losses(mixed) == pytest.approx(validation_losses(plain), abs=0.05)


def test_non_finite_loss_stops_the_run_and_spares_the_checkpoint(tokenized, quick, tmp_path):
    with pytest.raises(api.ImprovError, match="the loss is nan"):
        api.train(tokenized, tmp_path, quick(learning_rate=1e30))
    assert all(tensor.isfinite().all() for tensor in read_weights(Checkpoint(tmp_path).path).values())


def test_other_settings_or_data_do_not_overwrite_a_run(run, dataset, vqgan, views, quick):
    before = Checkpoint(run).path.read_bytes()
    with pytest.raises(api.UsageError, match="steps = 60, not 6"):
        api.train(dataset, run, quick())
    api.tokenize(write_dataset(dataset, [range(6)], [range(12, 16)]), vqgan, views)
    with pytest.raises(api.UsageError, match="made with data"):
        api.train(dataset, run, quick(steps=60))
    assert Checkpoint(run).path.read_bytes() == before


def test_tokens_of_another_vqgan_are_refused(run, dataset, vqgan, other_vqgan, views, quick, tmp_path):
    with pytest.raises(api.ImprovError, match="tokens are not from the VQGAN"):
        api.train(dataset, tmp_path / "run", quick(), vqgan=other_vqgan)
    api.tokenize(dataset, other_vqgan, views)
    with pytest.raises(api.UsageError, match="choose one with --vqgan"):
        api.train(dataset, tmp_path / "run", quick())
    shutil.rmtree(dataset / "tokens" / api.load_vqgan(vqgan).fingerprint())
    with pytest.raises(api.ImprovError, match="tokens are not from the VQGAN"):
        api.train(dataset, run, quick(steps=60))


def test_model_without_text(tokenized, quick, tmp_path):
    api.train(tokenized, tmp_path, replace(quick(steps=1), text_encoder="none"))
    assert not [name for name in read_weights(Checkpoint(tmp_path).path) if "text" in name or "cross" in name]
    with pytest.raises(api.UsageError, match="without text"):
        api.Prompter(tmp_path).prompt(figure(0), text="segment")


@pytest.mark.parametrize(("split", "empty"), [("train", "validation"), ("val", "training")])
def test_empty_split_is_made_by_holding_images_out(split, empty, tmp_path, vqgan, views, quick, caplog):
    api.tokenize(write_dataset(tmp_path, **{split: [range(5)]}), vqgan, views)
    with caplog.at_level(logging.INFO):
        mix = mix_of({tmp_path: 1}, quick().recipe)
    assert f"has no {empty} split" in caplog.text
    assert {key_at(mix, 0, slot) for slot in range(4)} == {"fig0", "fig1", "fig2", "fig3"}
    assert (mix.validation_size, mix.validation_draw(0).key) == (1, "fig4")


def test_datasets_mix_by_weight_and_each_pass_is_a_new_order(tokenized, tmp_path, vqgan, views, quick):
    api.tokenize(write_dataset(tmp_path, [range(100, 102)], [range(102, 103)]), vqgan, views)
    mix = mix_of({tokenized: 3, tmp_path: 1}, quick().recipe)
    passes = [
        [key_at(mix, step, slot) for step in steps for slot in range(4)] for steps in (range(4), range(4, 8))
    ]
    assert passes[0] != passes[1]
    for keys in passes:
        assert Counter(keys) == {f"fig{seed}": 1 for seed in range(12)} | {"fig100": 2, "fig101": 2}
    with pytest.raises(api.UsageError, match="no place in a batch"):
        mix_of({tokenized: 100, tmp_path: 1}, quick().recipe)


def test_papers_masks_and_text_drop(tokenized):
    recipe = api.Recipe(batch_size=200)
    batch = Batches(mix_of({tokenized: 1}, recipe), recipe, LEARNED).training(0, range(200))
    assert batch.visible.shape == (200, 49)
    assert torch.cat([batch.visible, batch.hidden], 1).sort().values.eq(torch.arange(196)).all()
    assert 10 <= (batch.text_tokens == tokenize_texts([""], LEARNED)).all(1).sum() <= 30
    assert len(batch.codes.unique(dim=0)) > 30  # 12 images with 3 crops each
