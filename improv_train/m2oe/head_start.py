"""Initial weights that spare a small model many thousands of steps. All of them go on training.

From random weights, a short run goes into finding that similar codes and neighbouring coordinates are
alike, and which patch of an image a token of its mask is about. Nothing here knows a class or a mask.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from improv_train.errors import require
from improv_train.m2oe.model import M2oeGpt
from improv_train.m2oe.settings import MAX_EXAMPLES
from improv_train.m2oe.vocabulary import BINS

STD = 0.15
BIN_BLUR = 0.1  # coordinates this share of the side apart start out alike
ADDRESS_WIDTH = 6  # the cosine and sine of a patch's pair, of its row and of its column
LOOK_WIDTH = 16  # the principal components of a code's vector

# Ranges of channels. A token has its OWN address and look. A position of an output is also given the address,
# and fetches the look, of the NEXT patch, which it predicts, and of the LAST, which its token is about.
OWN_ADDRESS, NEXT_ADDRESS, LAST_ADDRESS, OWN_LOOK, NEXT_LOOK, LAST_LOOK = (
    range(*ends) for ends in pairwise(accumulate([0, *[ADDRESS_WIDTH] * 3, *[LOOK_WIDTH] * 3]))
)
RESERVED = LAST_LOOK.stop
HEADS = 3


class _Head(NamedTuple):
    """Attends to the tokens whose `key` channels match its `query` channels, and copies from them."""

    query: range
    key: range
    sharpness: float
    reads: range
    writes: range
    gain: float = STD


FETCH_NEXT = _Head(NEXT_ADDRESS, OWN_ADDRESS, 2.0, OWN_LOOK, NEXT_LOOK)
FETCH_LAST = _Head(LAST_ADDRESS, OWN_ADDRESS, 2.0, OWN_LOOK, LAST_LOOK)
# What was output for the earlier patches that look like the next one.
RECALL = _Head(NEXT_LOOK, LAST_LOOK, 1.0, OWN_LOOK, OWN_LOOK, STD / 2)
# Over the image of the same pair, from which a box is read.
SURVEY = _Head(NEXT_ADDRESS[:2], OWN_ADDRESS[:2], 1.5, OWN_ADDRESS, OWN_ADDRESS)


@torch.no_grad()
def give_head_start(model: M2oeGpt, codebook: Tensor) -> None:
    stack = model.config.stack
    require(
        stack.width >= max(RESERVED, stack.heads * LOOK_WIDTH) and stack.heads >= HEADS and stack.depth >= 2,
        f"a head start needs {RESERVED} channels, 2 layers, and {HEADS} heads of {LOOK_WIDTH} channels each",
    )
    _embed_tokens(model, codebook)
    _embed_positions(model)
    heads = {(0, 0): FETCH_NEXT, (0, 1): FETCH_LAST, (1, 0): RECALL}
    for (layer, number), head in (heads | {(layer, 2): SURVEY for layer in range(1, stack.depth)}).items():
        _set_head(model, layer, number, head)


def _embed_tokens(model: M2oeGpt, codebook: Tensor) -> None:
    vocabulary, width = model.config.vocabulary, model.config.stack.width
    centred = codebook - codebook.mean(0)
    looks = centred @ torch.linalg.svd(centred).Vh[:LOOK_WIDTH].T
    looks /= looks.std(0).clamp(min=1e-6).sqrt()  # half whitened, so that brightness does not drown shape
    looks /= looks.std()

    table = torch.randn_like(model.token_embed.weight)
    table[vocabulary.codes] = 0.7 * looks @ torch.randn(LOOK_WIDTH, width) / LOOK_WIDTH**0.5
    table[vocabulary.codes, :RESERVED] = 0
    table[vocabulary.codes, OWN_LOOK.start : OWN_LOOK.stop] = 1.5 * looks
    if vocabulary.tags:  # random Fourier features of a Gaussian kernel
        phases = torch.linspace(0, 1, BINS)[:, None] * torch.randn(width) / BIN_BLUR
        table[vocabulary.bins] = 2**0.5 * torch.cos(phases + 2 * torch.pi * torch.rand(width))
    table[:, : LAST_ADDRESS.stop] = 0
    model.token_embed.weight.copy_(STD * table)


def _embed_positions(model: M2oeGpt) -> None:
    config, pairs = model.config, MAX_EXAMPLES + 1
    turns = torch.cartesian_prod(
        *(torch.arange(count) / count for count in (pairs, config.grid, config.grid))
    )
    angles = 2 * torch.pi * turns.view(pairs, config.image_tokens, 3)
    addresses = torch.stack([angles.cos(), angles.sin()], -1).flatten(2)

    table = 0.5 * torch.randn(config.positions // pairs, config.stack.width).repeat(pairs, 1, 1)
    table[..., :RESERVED] = 0
    patches = config.image_tokens
    for first, channels in (1, OWN_ADDRESS), (patches + 1, NEXT_ADDRESS), (patches + 2, LAST_ADDRESS):
        table[:, first : first + patches, channels] = 2 * addresses
    model.position_embed.weight.copy_(STD * table.flatten(0, 1))


def _set_head(model: M2oeGpt, layer: int, number: int, head: _Head) -> None:
    stack, attention = model.config.stack, f"blocks.{layer}.attention"
    into, out = (model.get_parameter(f"{attention}.{name}.weight") for name in ("query_key_value", "out"))
    # Each [head width, width].
    query, key, value = into.view(3, stack.heads, -1, stack.width)[:, number]
    for matrix, channels, scale in (
        (query, head.query, head.sharpness),
        (key, head.key, head.sharpness),
        (value, head.reads, 1),
        (out.T.unflatten(0, (stack.heads, -1))[number], head.writes, head.gain),
    ):
        matrix[: len(channels)] = scale * torch.eye(stack.width)[channels]
