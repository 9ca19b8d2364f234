"""The sparse layer. Its gate sees a token's attributes and not its content, so tokens are routed in groups.

A batch has a handful of groups. They are sorted once for all layers, each expert runs on whole groups, no
token is ever dropped, and a decoder routes once for a whole answer.
"""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from improv_train.m2oe.sequence import Attribute

MLP_RATIO = 4
GATE_WIDTH = 32


class Groups(NamedTuple):
    """The tokens of a batch, by their attributes."""

    bits: Tensor  # [groups, 8]
    sizes: list[int]
    order: Tensor  # [tokens]: sorts the flattened batch by group
    inverse: Tensor  # undoes that
    shares: Tensor  # [batch, groups]: of each sequence's tokens, without the padding

    @classmethod
    def of(cls, attributes: Tensor) -> Self:
        values, group, sizes = attributes.unique(return_inverse=True, return_counts=True)
        bits = (values[:, None] >> torch.arange(len(Attribute), device=values.device)) & 1
        counts = F.one_hot(group, len(values)).sum(1) * (values != 0)
        order = group.flatten().argsort(stable=True)
        return cls(bits.float(), sizes.tolist(), order, order.argsort(), counts / counts.sum(1, keepdim=True))


class Route(NamedTuple):
    """Where one layer sends each group."""

    groups: Groups
    experts: list[list[int]]  # [groups, experts per token]
    weights: Tensor  # the same shape; a group's add up to 1
    imbalance: Tensor  # GShard's loss, which is 1 at an even load


class Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = nn.Linear(width, MLP_RATIO * width)
        self.down = nn.Linear(MLP_RATIO * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return _mlp(x, self.up.weight, self.up.bias, self.down.weight, self.down.bias)


class Experts(nn.Module):
    """The experts are slices of shared tensors, so that every parameter has a gradient at every step."""

    def __init__(self, width: int, count: int, per_token: int) -> None:
        super().__init__()
        self.count, self.per_token = count, per_token
        self.gate = nn.Sequential(
            nn.Linear(len(Attribute), GATE_WIDTH),
            nn.LayerNorm(GATE_WIDTH),
            nn.Linear(GATE_WIDTH, count, False),
        )
        self.up = nn.Linear(width, count * MLP_RATIO * width)
        self.down = nn.Linear(MLP_RATIO * width, count * width)

    def route(self, groups: Groups) -> Route:
        with torch.autocast(groups.bits.device.type, enabled=False):  # rounding would decide close calls
            odds = self.gate(groups.bits).softmax(-1)
            weights, experts = odds.topk(self.per_token)
            # Within each sequence, so that the loss does not depend on how a batch is cut into passes.
            load = groups.shares @ F.one_hot(experts, self.count).float().mean(1)
            imbalance = self.count * (load * (groups.shares @ odds)).sum(-1).mean()
        return Route(groups, experts.tolist(), weights / weights.sum(-1, keepdim=True), imbalance)

    @torch.compiler.disable  # type: ignore[untyped-decorator]  # the sizes of the groups vary
    def forward(self, x: Tensor, route: Route) -> Tensor:
        experts, groups = self._slices(), route.groups
        parts = x.flatten(0, 1).index_select(0, groups.order).split(groups.sizes)
        mixed = []
        for part, chosen, weights in zip(parts, route.experts, route.weights, strict=True):
            outputs = [_mlp(part, *experts[e]) * weight for e, weight in zip(chosen, weights, strict=True)]
            mixed.append(sum(outputs[1:], outputs[0]))
        return torch.cat(mixed).index_select(0, groups.inverse).view_as(x)

    def run_all(self, x: Tensor, route: Route) -> Tensor:
        """The plain way to the same result, for tests and `improv bench`: every expert on every token."""
        chosen, groups = torch.tensor(route.experts, device=x.device), route.groups
        weights = route.weights.new_zeros(len(chosen), self.count).scatter(1, chosen, route.weights)
        by_token = weights.repeat_interleave(torch.tensor(groups.sizes, device=x.device), 0)[groups.inverse]
        total = torch.zeros_like(x)
        for expert, weight in zip(self._slices(), by_token.T, strict=True):
            total = total + _mlp(x, *expert) * weight.view(*x.shape[:-1], 1)
        return total

    def _slices(self) -> list[tuple[Tensor, ...]]:
        tensors = self.up.weight, self.up.bias, self.down.weight, self.down.bias
        return list(zip(*(tensor.chunk(self.count) for tensor in tensors), strict=True))


def _mlp(x: Tensor, up: Tensor, up_bias: Tensor, down: Tensor, down_bias: Tensor) -> Tensor:
    return F.linear(F.gelu(F.linear(x, up, up_bias), approximate="tanh"), down, down_bias)
