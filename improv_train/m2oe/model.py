"""GPT-2, with a sparse mixture of experts in place of every second MLP."""

import math
from dataclasses import dataclass
from typing import Self, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from improv_train.files import Header
from improv_train.m2oe.experts import MLP_RATIO, Experts, Groups, Mlp, Route
from improv_train.m2oe.sequence import pair_tokens
from improv_train.m2oe.settings import MAX_EXAMPLES, M2oePreset
from improv_train.m2oe.vocabulary import Vocabulary
from improv_train.settings import PATCH_PX, Stack

Routes = list[Route | None]  # by layer; None for a dense one


@dataclass(frozen=True)
class M2oeConfig:
    stack: Stack
    vocabulary: Vocabulary
    image_px: int
    experts: int
    experts_per_token: int
    dropout: float
    norm_eps: float = 1e-12

    @classmethod
    def from_preset(cls, preset: M2oePreset, words: int, codes: int) -> Self:
        vocabulary = Vocabulary(words, codes, preset.tags)
        return cls(
            preset.stack,
            vocabulary,
            preset.image_px,
            preset.experts,
            preset.experts_per_token,
            preset.dropout,
        )

    @classmethod
    def from_header(cls, header: Header) -> Self:
        parts: Header = {"stack": Stack(**header["stack"]), "vocabulary": Vocabulary(**header["vocabulary"])}
        return cls(**header | parts)

    @property
    def grid(self) -> int:
        return self.image_px // PATCH_PX

    @property
    def image_tokens(self) -> int:
        return self.grid**2

    @property
    def positions(self) -> int:
        return (MAX_EXAMPLES + 1) * pair_tokens(self.image_tokens)

    def training_flops(self, sequences: int, length: int, scored: int) -> int:
        """Of the matrix products, forward and backward. Causal attention counts as half."""
        width, depth = self.stack.width, self.stack.depth
        mlps = depth + depth // 2 * (self.experts_per_token - 1)
        per_token = width * (depth * (4 * width + length) + mlps * 2 * MLP_RATIO * width)
        return 6 * (sequences * length * per_token + scored * width * self.vocabulary.size)


class Cache:
    """One layer's keys and values, in tensors that are allocated once for a whole answer."""

    def __init__(self, sequences: int, capacity: int) -> None:
        self._sequences, self._capacity, self._length = sequences, capacity, 0

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Takes and gives [batch, heads, tokens, head width]: the new tokens', and those of all so far.

        A batch of one stands for every sequence.
        """
        batch, heads, count, width = key.shape
        if not self._length:
            self._keys, self._values = key.new_empty(2, self._sequences, heads, self._capacity, width)
        start, self._length = self._length, self._length + count
        self._keys[:, :, start : self._length], self._values[:, :, start : self._length] = key, value
        return self._keys[:batch, :, : self._length], self._values[:batch, :, : self._length]


class M2oeGpt(nn.Module):
    def __init__(self, config: M2oeConfig) -> None:
        super().__init__()
        self.config, stack = config, config.stack
        self.token_embed = nn.Embedding(config.vocabulary.size, stack.width)
        self.position_embed = nn.Embedding(config.positions, stack.width)
        self.dropout = nn.Dropout(config.dropout)
        self.blocks = nn.ModuleList(
            Block(config, sparse=layer % 2 == 0) for layer in range(1, stack.depth + 1)
        )
        self.norm = nn.LayerNorm(stack.width, config.norm_eps)

        std = 0.02 * math.sqrt(768 / stack.width)  # GPT-2's at its width
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear | nn.Embedding) and ".gate." not in name:
                residual = name.endswith((".out", ".down"))
                nn.init.normal_(module.weight, std=std / math.sqrt(2 * stack.depth) if residual else std)
                if isinstance(module, nn.Linear):
                    nn.init.zeros_(module.bias)

    @classmethod
    def empty(cls, config: M2oeConfig) -> Self:
        """For weights that are about to be read: drawing random ones takes seconds."""
        with torch.device("meta"):
            model = cls(config)
        return model.to_empty(device="cpu")

    def forward(
        self, tokens: Tensor, positions: Tensor, attributes: Tensor, scored: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The logits [scored, vocabulary] at some places of the flattened batch, and the balance loss."""
        routes = self.route(attributes)
        states = self.states(tokens, positions, routes).flatten(0, 1).index_select(0, scored)
        imbalances = [route.imbalance for route in routes if route]
        return self.logits(states), sum(imbalances, states.new_zeros(())) / max(1, len(imbalances))

    def matrices(self) -> list[nn.Parameter]:
        """Those that map states to states: all but the embeddings and the gates."""
        return [p for name, p in self.blocks.named_parameters() if p.ndim == 2 and ".gate." not in name]

    def route(self, attributes: Tensor) -> Routes:
        groups = Groups.of(attributes)
        return [block.mlp.route(groups) if isinstance(block.mlp, Experts) else None for block in self.blocks]

    def states(
        self, tokens: Tensor, positions: Tensor, routes: Routes, caches: list[Cache] | None = None
    ) -> Tensor:
        """[batch, length, width]. With caches, the tokens follow those that the caches hold."""
        x = self.dropout(self.token_embed(tokens) + self.position_embed(positions))
        for layer, block in enumerate(self.blocks):
            x = block(x, routes[layer], caches[layer] if caches else None)
        return cast(Tensor, self.norm(x))

    def logits(self, states: Tensor, span: slice = slice(None)) -> Tensor:
        """Of the whole vocabulary or a span of it. The head is the token embedding."""
        return F.linear(states, self.token_embed.weight[span])


class Block(nn.Module):
    def __init__(self, config: M2oeConfig, sparse: bool) -> None:
        super().__init__()
        width = config.stack.width
        self.attention_norm = nn.LayerNorm(width, config.norm_eps)
        self.attention = Attention(config.stack, config.dropout)
        self.mlp_norm = nn.LayerNorm(width, config.norm_eps)
        self.mlp = Experts(width, config.experts, config.experts_per_token) if sparse else Mlp(width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, route: Route | None, cache: Cache | None) -> Tensor:
        x = x + self.dropout(self.attention(self.attention_norm(x), cache))
        normed = self.mlp_norm(x)
        return cast(Tensor, x + self.dropout(self.mlp(normed) if route is None else self.mlp(normed, route)))


class Attention(nn.Module):
    def __init__(self, stack: Stack, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = stack.heads, dropout
        self.query_key_value = nn.Linear(stack.width, 3 * stack.width)
        self.out = nn.Linear(stack.width, stack.width)

    def forward(self, x: Tensor, cache: Cache | None) -> Tensor:
        # Each [batch, heads, tokens, head width].
        query, key, value = self.query_key_value(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if cache:
            key, value = cache.extend(key, value)
        new, known = query.shape[2], key.shape[2]
        # `is_causal` is the faster, but would line the new tokens up with the first keys.
        mask = x.new_ones(new, known, dtype=torch.bool).tril(known - new) if 1 < new < known else None
        mixed = F.scaled_dot_product_attention(
            query, key, value, mask, self.dropout * self.training, is_causal=new == known
        )
        return cast(Tensor, self.out(mixed.transpose(1, 2).flatten(2)))
