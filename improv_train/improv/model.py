"""The model: embed patches, encode the visible ones, decode the hidden ones, predict their codes."""

import math
from dataclasses import dataclass, replace
from typing import Self, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from improv_train.errors import require
from improv_train.files import Header
from improv_train.improv.text import TextConfig, TextEncoder
from improv_train.settings import GRID, PATCH_PX, PATCHES, Stack

NORM_EPS = 1e-6
MLP_RATIO = 4


@dataclass(frozen=True)
class ImprovConfig:
    encoder: Stack
    decoder: Stack
    text: TextConfig | None  # without text, the model is MAE-VQGAN
    codes: int
    position_scale: float = 1.0
    class_token: bool = True
    # Of RGB in [0, 1].
    pixel_mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    pixel_std: tuple[float, ...] = (0.5, 0.5, 0.5)

    @classmethod
    def from_header(cls, header: Header) -> Self:
        parts: Header = {name: Stack(**header[name]) for name in ("encoder", "decoder")}
        parts["text"] = header["text"] and TextConfig(**header["text"])
        parts |= {name: tuple(header[name]) for name in ("pixel_mean", "pixel_std")}
        return cls(**header | parts)

    def training_flops(self, visible: int, hidden: int) -> int:
        """Of one image's matrix products, forward and backward. The text encoder is left out."""
        words, text_width = (self.text.length, self.text.width) if self.text else (0, 0)
        products = visible * self.encoder.width * (3 * PATCH_PX**2 + self.decoder.width)
        products += hidden * self.decoder.width * self.codes
        for stack, patches in (self.encoder, visible), (self.decoder, PATCHES):
            tokens, width = patches + self.class_token, stack.width
            block = tokens * width * ((4 + 2 * MLP_RATIO) * width + 2 * tokens)
            if self.text:
                block += 2 * width * (tokens * (width + words) + words * text_width)
            products += stack.depth * block
        return 6 * products


class Improv(nn.Module):
    encoder_positions: Tensor
    decoder_positions: Tensor
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, config: ImprovConfig) -> None:
        super().__init__()
        self.config = config
        encoder, decoder = config.encoder, config.decoder
        text_width = config.text.width if config.text else None

        # A 16x16 convolution with stride 16, written as a linear layer to run on visible patches only.
        self.patch_embed = nn.Linear(3 * PATCH_PX**2, encoder.width)
        self.class_token = (
            nn.Parameter(0.02 * torch.randn(1, 1, encoder.width)) if config.class_token else None
        )
        self.encoder = Transformer(encoder, text_width)
        self.decoder_embed = nn.Linear(encoder.width, decoder.width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(1, 1, decoder.width))
        self.decoder = Transformer(decoder, text_width)
        self.head = nn.Linear(decoder.width, config.codes)
        self.place_patches(config.position_scale)
        for name, rgb in ("pixel_mean", config.pixel_mean), ("pixel_std", config.pixel_std):
            self.register_buffer(
                name, 255 * torch.tensor(rgb).repeat_interleave(PATCH_PX**2), persistent=False
            )
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)

        # Added last, so that it keeps open_clip's initialisation.
        self.text_encoder = TextEncoder(config.text) if config.text else None

    def place_patches(self, scale: float) -> None:
        """Positions are fixed, and no checkpoint of IMProv stores them."""
        require(0 < scale < math.inf, f"position scale must be above 0, not {scale}")
        self.config = replace(self.config, position_scale=scale)
        for name, stack in (
            ("encoder_positions", self.config.encoder),
            ("decoder_positions", self.config.decoder),
        ):
            self.register_buffer(name, sincos_positions(stack.width, scale), persistent=False)

    def forward(self, pixels: Tensor, text_tokens: Tensor, visible: Tensor, hidden: Tensor) -> Tensor:
        """Logits [batch, hidden, codes] for pixels [batch, 3, 224, 224].

        `visible` and `hidden` are [batch, count]: numbers of patches, which are counted row by row.
        """
        text = self.text_encoder(text_tokens) if self.text_encoder else None

        patches = F.pixel_unshuffle(pixels, PATCH_PX).flatten(2).mT  # [batch, 196, 768]
        x = self.patch_embed((_pick(patches, visible) - self.pixel_mean) / self.pixel_std)
        x = x + self.encoder_positions[visible]
        if self.class_token is not None:
            x = torch.cat([self.class_token.expand(len(x), -1, -1), x], dim=1)
        x = self.decoder_embed(self.encoder(x, text))  # [batch, class token + visible, decoder width]

        class_token, seen = x.tensor_split([int(self.config.class_token)], dim=1)
        grid = self.mask_token.to(x.dtype).expand(len(x), PATCHES, -1)
        grid = grid.scatter(1, visible[..., None].expand_as(seen), seen) + self.decoder_positions
        grid = self.decoder(torch.cat([class_token, grid], dim=1), text)[:, -PATCHES:]
        logits: Tensor = self.head(_pick(grid, hidden))
        return logits


class Transformer(nn.Module):
    def __init__(self, stack: Stack, text_width: int | None) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(stack, text_width) for _ in range(stack.depth))
        self.norm = nn.LayerNorm(stack.width, NORM_EPS)

    def forward(self, x: Tensor, text: Tensor | None) -> Tensor:
        for block in self.blocks:
            x = block(x, text)
        return cast(Tensor, self.norm(x))


class Block(nn.Module):
    """Self-attention, cross-attention to the text, and an MLP; each pre-norm and residual."""

    def __init__(self, stack: Stack, text_width: int | None) -> None:
        super().__init__()
        width = stack.width
        self.self_attention = Attention(stack, width)
        self.cross_attention = Attention(stack, text_width) if text_width else None
        self.mlp = nn.Sequential(
            nn.LayerNorm(width, NORM_EPS),
            nn.Linear(width, MLP_RATIO * width),
            nn.GELU(),
            nn.Linear(MLP_RATIO * width, width),
        )

    def forward(self, x: Tensor, text: Tensor | None) -> Tensor:
        x = x + self.self_attention(x)
        if self.cross_attention:
            x = x + self.cross_attention(x, text)
        return cast(Tensor, x + self.mlp(x))


class Attention(nn.Module):
    def __init__(self, stack: Stack, context_width: int) -> None:
        super().__init__()
        self.heads = stack.heads
        self.norm = nn.LayerNorm(stack.width, NORM_EPS)
        self.query = nn.Linear(stack.width, stack.width)
        self.key_value = nn.Linear(context_width, 2 * stack.width)
        self.out = nn.Linear(stack.width, stack.width)

    def forward(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        """`x` attends to `context`, which is not normed, or else to itself."""
        x = self.norm(x)
        key, value = self.key_value(x if context is None else context).chunk(2, dim=-1)
        # Each [batch, heads, tokens, head width].
        query, key, value = (
            t.unflatten(-1, (self.heads, -1)).transpose(1, 2) for t in (self.query(x), key, value)
        )
        update: Tensor = self.out(_attend(query, key, value).transpose(1, 2).flatten(2))
        return update


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.is_cpu and query.dtype == torch.bfloat16:  # where torch's fused kernel is three times slower
        scores: Tensor = query * query.shape[-1] ** -0.5 @ key.mT
        return scores.softmax(-1) @ value
    return F.scaled_dot_product_attention(query, key, value)


def sincos_positions(width: int, scale: float) -> Tensor:
    """[196, width], whose quarters are the sine and cosine of the column, then those of the row."""
    frequencies = 10_000 ** -(torch.arange(width // 4, dtype=torch.float64) / (width // 4))
    patch = torch.arange(PATCHES)
    column, row = (torch.outer(index * scale, frequencies) for index in (patch % GRID, patch // GRID))
    return torch.cat([column.sin(), column.cos(), row.sin(), row.cos()], dim=1).float()


def _pick(tokens: Tensor, indices: Tensor) -> Tensor:
    """[batch, 196, width] and [batch, count] to [batch, count, width]."""
    return tokens.gather(1, indices[..., None].expand(-1, -1, tokens.shape[-1]))
