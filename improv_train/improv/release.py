"""Converts the authors' IMProv release: a diffusers pipeline, with a text encoder of its own."""

import json
from pathlib import Path

import numpy as np

from improv_train.files import Header
from improv_train.foreign import Weights, expecting, joined, read_hub_weights, renamed
from improv_train.improv.model import Improv, ImprovConfig
from improv_train.improv.text import TextConfig, clip_tokenizer
from improv_train.settings import IMPROV_RELEASE, Stack
from improv_train.vqgan.model import Vqgan
from improv_train.vqgan.published import from_diffusers

RELEASE_PARTS = ("image_encoder", "mask_image_model", "image_decoder", "text_encoder", "tokenizer")
# The release's code has variants that the paper does not describe. Ours is the model with these values.
FIXED = {
    "layer_norm": False,
    "in_context_cross_attention": False,
    "encoder_cross_attention": True,
    "decoder_cross_attention": True,
    "encoder_cross_attention_cat_encoder": False,
    "decoder_cross_attention_cat_encoder": False,
}
DEFAULT_STACKS = {"encoder": Stack(1024, 24, 16), "decoder": Stack(512, 8, 16)}

RENAMES = [
    (r"^proj\.", "patch_embed."),
    (r"^cls_token", "class_token"),
    (r"^(en|de)coder_(blocks|norm)\.", r"\1coder.\2."),
    (r"^decoder_pred\.", "head."),
    (r"\.norm1\.", ".self_attention.norm."),
    (r"\.norm2\.", ".cross_attention.norm."),
    (r"\.attn1\.", ".self_attention."),
    (r"\.attn2\.", ".cross_attention."),
    (r"\.to_q\.", ".query."),
    (r"\.to_out\.0\.", ".out."),
    (r"\.norm3\.", ".mlp.0."),
    (r"\.ff\.net\.0\.proj\.", ".mlp.1."),
    (r"\.ff\.net\.2\.", ".mlp.3."),
]
# From transformers' CLIPTextModel to open_clip's tower.
TEXT_RENAMES = [
    (r"^text_model\.", ""),
    (r"^embeddings\.token_embedding", "token_embedding"),
    (r"^embeddings\.position_embedding\.weight", "positional_embedding"),
    (r"^encoder\.layers\.", "transformer.resblocks."),
    (r"\.layer_norm(\d)\.", r".ln_\1."),
    (r"\.self_attn\.", ".attn."),
    (r"\.fc1\.", ".c_fc."),
    (r"\.fc2\.", ".c_proj."),
    (r"^final_layer_norm\.", "ln_final."),
    (r"^", "text_encoder.tower."),
]


def read_release(folder: Path) -> tuple[Improv, Vqgan]:
    with expecting("a copy of the IMProv release", folder):
        vqgan = from_diffusers(read_hub_weights(folder / "image_decoder"))
        model = Improv(_model_config(folder, vqgan.config.codes))
        weights = read_hub_weights(folder / "image_encoder") | read_hub_weights(folder / "mask_image_model")
        weights = joined(renamed(weights, RENAMES), (".to_k.", ".to_v."), ".key_value.")
        weights["patch_embed.weight"] = weights["patch_embed.weight"].flatten(1)
        model.load_state_dict(weights | _text_weights(folder))
    return model, vqgan


def _model_config(folder: Path, codes: int) -> ImprovConfig:
    pixels, model = (_json(folder / part / "config.json") for part in ("image_encoder", "mask_image_model"))
    for name, value in FIXED.items():
        if (pixels | model).get(name, value) != value:
            raise ValueError(f"it sets {name} to {not value}, a variant that this toolkit does not have")
    if _mean_and_std(_json(folder / "image_decoder/config.json")) != _mean_and_std({}):
        raise ValueError("its VQGAN does not draw pixels from -1 to 1")
    encoder, decoder = (
        Stack(
            width=model.get(f"{name}_embed_dim", default.width),
            depth=model.get(f"{name}_depth", default.depth),
            heads=model.get(f"{name}_num_heads", default.heads),
        )
        for name, default in DEFAULT_STACKS.items()
    )
    mean, std = _mean_and_std(pixels)
    class_token = model.get("with_cls_token", False)
    return ImprovConfig(
        encoder, decoder, _text_config(folder), codes, class_token=class_token, pixel_mean=mean, pixel_std=std
    )


def _mean_and_std(config: Header) -> list[tuple[float, ...]]:
    """Of each channel. The default maps pixels to the range from -1 to 1."""
    return [tuple(np.broadcast_to(config.get(key, 0.5), 3).tolist()) for key in ("pixel_mean", "pixel_std")]


def _text_config(folder: Path) -> TextConfig:
    tower = _json(folder / "text_encoder/config.json")
    activation = tower.get("hidden_act", "quick_gelu")
    if activation not in ("gelu", "quick_gelu"):
        raise ValueError(f"its text encoder uses {activation}, which CLIP does not")
    return TextConfig(
        name=IMPROV_RELEASE,
        width=tower["hidden_size"],
        depth=tower["num_hidden_layers"],
        heads=tower["num_attention_heads"],
        length=tower.get("max_position_embeddings", 77),
        quick_gelu=activation == "quick_gelu",
        padding=_padding_id(folder / "tokenizer"),
    )


def _padding_id(tokenizer: Path) -> int:
    """CLIP's tokenizers share a vocabulary but differ in how they pad, and IMProv attends to padding."""
    vocabulary, ours = _json(tokenizer / "vocab.json"), clip_tokenizer().encoder
    if len(vocabulary) != len(ours) or any(ours.get(word, i) != i for word, i in vocabulary.items()):
        raise ValueError("its tokenizer does not have CLIP's vocabulary")
    settings = _json(tokenizer / "tokenizer_config.json")
    if (special := tokenizer / "special_tokens_map.json").exists():
        settings |= _json(special)
    token = settings.get("pad_token", "<|endoftext|>")
    return int(vocabulary[token["content"] if isinstance(token, dict) else token])


def _text_weights(folder: Path) -> Weights:
    stored = read_hub_weights(folder / "text_encoder")
    weights = renamed({n: t for n, t in stored.items() if not n.endswith("position_ids")}, TEXT_RENAMES)
    return joined(weights, (".q_proj.", ".k_proj.", ".v_proj."), ".in_proj_")


def _json(path: Path) -> Header:
    return dict(json.loads(path.read_bytes()))
