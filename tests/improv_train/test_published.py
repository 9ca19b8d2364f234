import argparse
import io
import json

import pytest
import torch

import improv_train as api
from improv_train.images import from_signal, to_pixels
from improv_train.improv import published
from improv_train.improv.layout import TWO_BY_TWO
from improv_train.improv.text import tokenize_texts
from tests.improv_train.figures import figure, write_dataset
from tests.improv_train.published import MaeVqgan, Release

PIXELS = to_pixels(figure(0).resize((224, 224)))[None]
VISIBLE, HIDDEN = map(torch.from_numpy, TWO_BY_TWO.patches())


def logits(model, text=""):
    return model(PIXELS, tokenize_texts([text], model.config.text), VISIBLE[None], HIDDEN[None])


def pickled(weights):
    file = io.BytesIO()
    torch.save({"model": weights, "args": argparse.Namespace(model="mae_vit_large_patch16")}, file)
    return file.getvalue()


@pytest.fixture(scope="module")
def mae():
    return MaeVqgan()


@pytest.fixture(scope="module")
def release():
    return Release(class_token=False, pad_token="<|endoftext|>")


def test_mae_vqgan_by_name_gives_timms_logits_and_is_downloaded_once(mae, replies):
    body = pickled(mae.state_dict())
    replies.append((200, body, len(body)))
    for model, vqgan in (api.load_model("mae-vqgan-cvf") for _ in range(2)):
        torch.testing.assert_close(logits(model), mae(PIXELS, VISIBLE)[:, HIDDEN], atol=1e-4, rtol=1e-4)
        assert torch.equal(vqgan.codebook, mae.vae.quantize.embedding.weight)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("blocks.1.attn.proj.bias"), "Missing key"),
        (lambda weights: weights.update(spare=torch.zeros(1)), "Unexpected key"),
        (lambda weights: weights.update(pos_embed=-weights["pos_embed"]), "positions"),
        (lambda weights: weights.update(cls_token=torch.zeros(1, 1, 512)), "width 512"),
    ],
)
def test_mae_vqgan_is_checked_strictly(mae, change, cause, tmp_path):
    weights = mae.state_dict()
    change(weights)
    (tmp_path / "mae.pth").write_bytes(pickled(weights))
    with pytest.raises(api.UsageError, match=cause):
        api.load_model(tmp_path / "mae.pth")


@pytest.mark.parametrize(("class_token", "pad_token"), [(False, "<|endoftext|>"), (True, "!")])
def test_release_by_name_gives_diffusers_and_transformers_logits(
    class_token, pad_token, tmp_path, monkeypatch
):
    theirs, text = Release(class_token, pad_token), "Left - input image, right: Segmentation of a horse."
    monkeypatch.setattr(published, "snapshot_download", lambda repository, **_: theirs.save(tmp_path))
    model, vqgan = api.load_model("improv-v1")
    torch.testing.assert_close(
        logits(model, text), theirs(PIXELS, VISIBLE, text)[:, HIDDEN], atol=1e-4, rtol=1e-4
    )
    codes = torch.arange(4).view(1, 2, 2)
    latents = theirs.vqgan.quantize.embedding(codes).permute(0, 3, 1, 2)
    expected = from_signal(theirs.vqgan.decode(latents, force_not_quantize=True).sample)
    torch.testing.assert_close(vqgan.decode(codes), expected, atol=1, rtol=0)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("mask_image_model", {"in_context_cross_attention": True}, "in_context_cross_attention"),
        ("image_decoder", {"pixel_std": [0.5, 0.5, 0.2]}, "pixels from -1 to 1"),
    ],
)
def test_release_of_another_design_is_refused(release, tmp_path, part, change, cause):
    config = release.save(tmp_path) / part / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(api.UsageError, match=cause):
        api.load_model(tmp_path)


def test_release_answers_with_its_decoder_alone_and_fine_tunes_with_its_whole_vqgan(
    release, vqgan, quick, tmp_path
):
    folder, run = release.save(tmp_path / "release"), tmp_path / "run"
    assert api.Prompter(folder).prompt(figure(1), text="copy").image.size == figure(1).size

    data, preset = write_dataset(tmp_path / "data", [range(1)], [range(1, 2)]), quick(steps=1, batch_size=1)
    with pytest.raises(api.ImprovError, match="codes of another VQGAN"):
        api.train(data, run, preset, init=folder, vqgan=vqgan)
    release.vqgan.save_pretrained(tmp_path / "vqgan")
    history = api.train(data, run, preset, init=folder, vqgan=tmp_path / "vqgan")
    before, after = (api.load_model(source)[0] for source in (folder, run))
    torch.testing.assert_close(
        after.text_encoder.state_dict(), before.text_encoder.state_dict(), atol=0, rtol=0
    )
    assert 0 < (after.head.weight - before.head.weight).abs().max() < 2 * preset.recipe.learning_rate
    assert api.train(data, run, preset, init=folder) == history
    with pytest.raises(api.UsageError, match="made with init"):
        api.train(data, run, preset)
