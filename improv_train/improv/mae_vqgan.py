"""Converts the checkpoints of MAE-VQGAN, from "Visual Prompting via Image Inpainting"."""

from pathlib import Path

import torch

from improv_train.foreign import Weights, expecting, read_pickled, renamed
from improv_train.improv.model import Improv, ImprovConfig
from improv_train.settings import Stack
from improv_train.vqgan.model import Vqgan
from improv_train.vqgan.published import from_taming

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Weights do not show the number of heads. These are the authors', by the width of the encoder.
ENCODER_HEADS, DECODER_HEADS = {384: 12, 768: 12, 1024: 16}, 16

RENAMES = [
    (r"^patch_embed\.proj\.", "patch_embed."),
    (r"^cls_token", "class_token"),
    (r"^(blocks|norm)\.", r"encoder.\1."),
    (r"^decoder_(blocks|norm)\.", r"decoder.\1."),
    (r"^decoder_pred\.", "head."),
    (r"\.norm1\.", ".self_attention.norm."),
    (r"\.attn\.proj\.", ".self_attention.out."),
    (r"\.norm2\.", ".mlp.0."),
    (r"\.mlp\.fc1\.", ".mlp.1."),
    (r"\.mlp\.fc2\.", ".mlp.3."),
]


def read_mae_vqgan(path: Path) -> tuple[Improv, Vqgan]:
    with expecting("an MAE-VQGAN checkpoint", path):
        weights = read_pickled(path, "model")
        vqgan = from_taming(
            {n.removeprefix("vae."): weights.pop(n) for n in list(weights) if n.startswith("vae.")}
        )
        stored_positions = weights.pop("pos_embed"), weights.pop("decoder_pos_embed")
        weights = _split_qkv(renamed(weights, RENAMES))
        weights["patch_embed.weight"] = weights["patch_embed.weight"].flatten(1)

        width, decoder_width = weights["class_token"].shape[-1], weights["mask_token"].shape[-1]
        if width not in ENCODER_HEADS:
            raise ValueError(f"none of its sizes has an encoder of width {width}")
        config = ImprovConfig(
            encoder=Stack(width, _depth(weights, "encoder"), ENCODER_HEADS[width]),
            decoder=Stack(decoder_width, _depth(weights, "decoder"), DECODER_HEADS),
            text=None,
            codes=vqgan.config.codes,
            pixel_mean=IMAGENET_MEAN,
            pixel_std=IMAGENET_STD,
        )
        model = Improv(config)
        model.load_state_dict(weights)
        for stored, ours in zip(
            stored_positions, (model.encoder_positions, model.decoder_positions), strict=True
        ):
            if not torch.allclose(stored[0, 1:].float(), ours, atol=1e-3):
                raise ValueError("its positions are not MAE's sines and cosines")
    return model, vqgan


def _split_qkv(weights: Weights) -> Weights:
    for name in [name for name in weights if ".attn.qkv." in name]:
        qkv = weights.pop(name)
        width = len(qkv) // 3
        weights[name.replace("attn.qkv", "self_attention.query")] = qkv[:width]
        weights[name.replace("attn.qkv", "self_attention.key_value")] = qkv[width:]
    return weights


def _depth(weights: Weights, stack: str) -> int:
    return sum(name.startswith(f"{stack}.blocks.") and name.endswith("mlp.0.bias") for name in weights)
