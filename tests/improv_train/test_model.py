import json
import math
from dataclasses import replace

import open_clip
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch.utils.flop_counter import FlopCounterMode

import improv_train as api
from improv_train.improv.head_start import give_head_start
from improv_train.improv.layout import TWO_BY_TWO
from improv_train.improv.model import Improv, ImprovConfig, sincos_positions
from improv_train.improv.text import LEARNED, text_config, tokenize_texts
from improv_train.optimizer import schedule

SMALL = api.Stack(width=96, depth=1, heads=3)


def test_paper_preset_has_the_papers_size():
    paper = api.PRESETS["paper"]
    text = text_config(paper.text_encoder)
    with torch.device("meta"):
        model = Improv(ImprovConfig(paper.encoder, paper.decoder, text, codes=1024))
    assert round(sum(p.numel() for p in model.parameters() if p.requires_grad) / 1e6) == 428
    assert (text.width, text.depth, text.length, text.quick_gelu) == (768, 12, 77, True)


def test_paper_schedule():
    recipe = api.PRESETS["paper"].recipe
    shares = [schedule(step, recipe.steps, recipe.warmup_share) for step in (999, 1999, 76_000, 149_999)]
    assert shares == pytest.approx([0.5, 1, 0.5, 0], abs=1e-6)


def test_flops_equal_torchs_count():
    paper = api.PRESETS["paper"]
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        config = ImprovConfig(
            replace(paper.encoder, depth=2), replace(paper.decoder, depth=1), LEARNED, codes=1024
        )
        text, visible, hidden = (torch.zeros(1, count, dtype=torch.long) for count in (24, 49, 147))
        Improv(config)(torch.zeros(1, 3, 224, 224), text, visible, hidden).sum().backward()
    assert config.training_flops(49, 147) == pytest.approx(counter.get_total_flops(), rel=0.02)


@given(
    st.lists(
        st.sampled_from([*"ab I's2.-!(\n", " ", " ", "café", "&amp;", "≥", "ﬁ", "“", "segmentation"])
    ).map("".join)
)
def test_texts_get_open_clips_tokens(text):
    assert torch.equal(
        tokenize_texts([text, 9 * text], LEARNED), open_clip.tokenize([text, 9 * text], LEARNED.length)
    )


def test_positions_hold_the_column_then_the_row():
    row, column = 2, 5
    expected = [f(index * w) for index in (column, row) for f in (math.sin, math.cos) for w in (1, 0.01)]
    assert sincos_positions(8, scale=1)[row * 14 + column].tolist() == pytest.approx(expected)


@torch.no_grad()
def test_logits_depend_on_visible_pixels_and_text_but_not_on_hidden_pixels():
    model = Improv(ImprovConfig(SMALL, SMALL, LEARNED, codes=10))
    visible, hidden = (torch.from_numpy(patches)[None] for patches in TWO_BY_TWO.patches())

    def logits(white=None, text=""):
        pixels = torch.zeros(1, 3, 224, 224, dtype=torch.uint8)
        if white:
            pixels[..., white[0], white[1]] = 255
        return model(pixels, tokenize_texts([text], LEARNED), visible, hidden)

    assert logits().shape == (1, 49, 10)
    assert torch.equal(logits(), logits(white=(slice(112, None), slice(112, None))))
    assert not torch.equal(logits(), logits(white=(111, 112)))
    assert not torch.equal(logits(), logits(text="segmentation"))


@torch.no_grad()
def test_head_start_looks_at_the_neighbouring_panels():
    model = Improv(
        ImprovConfig(SMALL, SMALL, None, codes=10, position_scale=api.PRESETS["tiny"].position_scale)
    )
    give_head_start(model, torch.randn(10, 4))
    attention = model.decoder.blocks[0].self_attention
    x = attention.norm(model.decoder_positions)
    queries, keys = attention.query(x).split(32, 1), attention.key_value(x).split(32, 1)
    hole = torch.from_numpy(TWO_BY_TWO.patches().hidden)
    assert torch.equal((queries[0] @ keys[0].T).argmax(1)[hole], hole - 7)
    assert torch.equal((queries[1] @ keys[1].T).argmax(1)[hole], hole - 7 * 14)


def test_pretrained_text_encoder_is_open_clips_stays_frozen_and_travels_with_the_run(
    tmp_path, tokenized, quick
):
    config = {
        "embed_dim": 8,
        "quick_gelu": True,
        "vision_cfg": {"image_size": 16, "patch_size": 16, "layers": 1, "width": 64},
        "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 2},
    }
    (tmp_path / "Small-CLIP.json").write_text(json.dumps(config))
    open_clip.add_model_config(tmp_path / "Small-CLIP.json")
    clip, weights = open_clip.create_model("Small-CLIP").eval(), tmp_path / "clip.safetensors"
    save_file(clip.state_dict(), weights)

    api.train(tokenized, tmp_path / "run", replace(quick(steps=2), text_encoder=f"Small-CLIP:{weights}"))
    weights.unlink()
    encoder = api.load_model(tmp_path / "run")[0].text_encoder

    texts, after_final_norm = ["Left - input image", ""], []
    clip.ln_final.register_forward_hook(lambda module, inputs, output: after_final_norm.append(output))
    clip.encode_text(open_clip.get_tokenizer("Small-CLIP")(texts))
    torch.testing.assert_close(encoder(tokenize_texts(texts, encoder.config)), after_final_norm[0])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("clip", "unknown text encoder"),
        ("ViT-L-14-quickgelu", "names no weights"),
        ("ViT-L-14:openai", "use ViT-L-14-quickgelu:openai"),
        ("ViT-B-16-SigLIP:webli", "CLIP's kind of text tower"),
    ],
)
def test_text_encoder_is_never_random_or_subtly_wrong(name, message):
    with pytest.raises(api.UsageError, match=message):
        text_config(name)
