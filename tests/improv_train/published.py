"""Small models with random weights, built from the published libraries in the published layouts."""

import json

import open_clip
import torch
from diffusers import VQModel
from diffusers.models.attention import BasicTransformerBlock
from diffusers.models.embeddings import get_2d_sincos_pos_embed
from safetensors.torch import save_file
from taming.modules.diffusionmodules.model import Decoder, Encoder
from taming.modules.vqvae.quantize import VectorQuantizer2
from timm.layers import PatchEmbed
from timm.models.vision_transformer import Block
from torch import nn
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

CODES = 16


def taming_vqgan(channels, code_width, codes):
    """The parts of taming's VQModel, under its names and with the ImageNet model's structure."""
    torch.manual_seed(0)
    settings = {
        "ch": channels,
        "ch_mult": (1, 1, 2, 2, 4),
        "num_res_blocks": 2,
        "attn_resolutions": [16],
        "resolution": 256,
        "in_channels": 3,
        "out_ch": 3,
        "z_channels": code_width,
        "double_z": False,
    }
    model = torch.nn.ModuleDict(
        {
            "encoder": Encoder(**settings),
            "decoder": Decoder(**settings),
            "quantize": VectorQuantizer2(codes, code_width, beta=0.25),
            "quant_conv": torch.nn.Conv2d(code_width, code_width, 1),
            "post_quant_conv": torch.nn.Conv2d(code_width, code_width, 1),
            "loss": torch.nn.Linear(1, 1),
        }
    )
    torch.nn.init.normal_(model.quantize.embedding.weight, std=0.2)
    for module in model.modules():
        if isinstance(module, torch.nn.GroupNorm):  # all start alike, which would hide a mix-up
            torch.nn.init.normal_(module.weight, 1, 0.1)
            torch.nn.init.normal_(module.bias, 0, 0.1)
    return model.eval()


def positions(width):
    return get_2d_sincos_pos_embed(width, 14, base_size=14, output_type="pt").float()[None]


def scramble(model):
    """Norms and biases all start alike, which would hide a mix-up."""
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model.eval()


def inpaint(model, tokens, visible, encode, decode):
    """MAE's flow from embedded patches [1, 196, width] to logits at every patch."""
    x = (tokens + positions(tokens.shape[-1]))[:, visible]
    extra = int(hasattr(model, "cls_token"))
    x = model.decoder_embed(encode(torch.cat([model.cls_token, x], 1) if extra else x))
    grid = model.mask_token.repeat(1, 196, 1)
    grid[:, visible] = x[:, extra:]
    x = decode(torch.cat([x[:, :extra], grid + positions(grid.shape[-1])], 1))
    return model.decoder_pred(model.decoder_norm(x))[:, extra:]


def normalise(pixels, mean, std):
    return (pixels / 255 - torch.tensor(mean).view(-1, 1, 1)) / torch.tensor(std).view(-1, 1, 1)


class MaeVqgan(nn.Module):
    def __init__(self):
        super().__init__()
        self.patch_embed = PatchEmbed(224, 16, 3, 384)
        self.cls_token, self.mask_token = (nn.Parameter(torch.zeros(1, 1, width)) for width in (384, 64))
        self.blocks = nn.Sequential(
            *(Block(384, 12, qkv_bias=True, norm_layer=nn.LayerNorm) for _ in range(2))
        )
        self.decoder_blocks = nn.Sequential(Block(64, 16, qkv_bias=True, norm_layer=nn.LayerNorm))
        self.norm, self.decoder_norm = nn.LayerNorm(384), nn.LayerNorm(64)
        self.decoder_embed, self.decoder_pred = nn.Linear(384, 64), nn.Linear(64, CODES)
        for module in scramble(self).modules():
            if isinstance(module, nn.LayerNorm):
                module.eps = 1e-6
        for name, width in ("pos_embed", 384), ("decoder_pos_embed", 64):
            self.register_buffer(name, torch.cat([torch.zeros(1, 1, width), positions(width)], 1))
        self.vae = taming_vqgan(channels=32, code_width=8, codes=CODES)

    def forward(self, pixels, visible):
        tokens = self.patch_embed(normalise(pixels, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
        return inpaint(self, tokens, visible, lambda x: self.norm(self.blocks(x)), self.decoder_blocks)


class Release:
    """The IMProv release, whose text encoder is wider than its decoder."""

    MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)

    def __init__(self, class_token, pad_token):
        def blocks(width, heads):
            options = {"activation_fn": "gelu", "attention_bias": True, "norm_eps": 1e-6}
            return nn.ModuleList(
                [BasicTransformerBlock(width, heads, width // heads, cross_attention_dim=24, **options)]
            )

        self.image_encoder = nn.ModuleDict({"proj": nn.Conv2d(3, 32, 16, 16)})
        self.model = model = nn.Module()
        model.encoder_blocks, model.decoder_blocks = blocks(32, 4), blocks(16, 2)
        model.encoder_norm, model.decoder_norm = nn.LayerNorm(32, 1e-6), nn.LayerNorm(16, 1e-6)
        model.decoder_embed, model.decoder_pred = nn.Linear(32, 16), nn.Linear(16, CODES)
        model.mask_token = nn.Parameter(torch.zeros(1, 1, 16))
        if class_token:
            model.cls_token = nn.Parameter(torch.zeros(1, 1, 32))
        scramble(model)
        self.config = {"with_cls_token": class_token, "encoder_embed_dim": 32, "decoder_embed_dim": 16}
        self.config |= {
            "encoder_depth": 1,
            "decoder_depth": 1,
            "encoder_num_heads": 4,
            "decoder_num_heads": 2,
        }
        sizes = {"hidden_size": 24, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 2}
        self.text_encoder = scramble(CLIPTextModel(CLIPTextConfig(**sizes, hidden_act="gelu")))
        bpe = open_clip.SimpleTokenizer()
        marks = {"<start_of_text>": "<|startoftext|>", "<end_of_text>": "<|endoftext|>"}
        self.vocabulary = {marks.get(word, word): number for word, number in bpe.encoder.items()}
        self.tokenizer = CLIPTokenizer(self.vocabulary, list(bpe.bpe_ranks), pad_token=pad_token)
        self.vqgan = VQModel(
            down_block_types=["DownEncoderBlock2D"] * 4 + ["AttnDownEncoderBlock2D"],
            up_block_types=["AttnUpDecoderBlock2D"] + ["UpDecoderBlock2D"] * 4,
            block_out_channels=(32, 32, 32, 32, 64),
            layers_per_block=2,
            latent_channels=8,
            num_vq_embeddings=CODES,
        )

    def save(self, folder):
        decoder = {
            n: t for n, t in self.vqgan.state_dict().items() if not n.startswith(("encoder", "quant_conv"))
        }
        for part, weights, config in [
            (
                "image_encoder",
                self.image_encoder.state_dict(),
                {"pixel_mean": self.MEAN, "pixel_std": self.STD},
            ),
            ("mask_image_model", self.model.state_dict(), self.config),
            ("image_decoder", decoder, {}),
        ]:
            (folder / part).mkdir(parents=True)
            save_file(weights, folder / part / "diffusion_pytorch_model.safetensors")
            (folder / part / "config.json").write_text(json.dumps(config))
        self.text_encoder.save_pretrained(folder / "text_encoder")
        self.tokenizer.save_pretrained(folder / "tokenizer")
        (folder / "tokenizer/vocab.json").write_text(json.dumps(self.vocabulary))
        return folder

    def __call__(self, pixels, visible, text):
        ids = self.tokenizer([text], padding="max_length", max_length=77, return_tensors="pt").input_ids
        context, model = {"encoder_hidden_states": self.text_encoder(ids).last_hidden_state}, self.model
        tokens = self.image_encoder.proj(normalise(pixels, self.MEAN, self.STD)).flatten(2).mT
        return inpaint(
            model,
            tokens,
            visible,
            lambda x: model.encoder_norm(model.encoder_blocks[0](x, **context)),
            lambda x: model.decoder_blocks[0](x, **context),
        )
