"""AdamW and its schedule, as MAE sets them, with Muon for the matrices of a model that asks for it."""

import math
from collections.abc import Collection
from itertools import islice
from typing import Any

from torch import nn
from torch.optim import AdamW, Muon, Optimizer


def make_optimizer(model: nn.Module, weight_decay: float, muon: Collection[nn.Parameter] = ()) -> Optimizer:
    matrices = set(muon)
    trained = [p for p in model.parameters() if p.requires_grad and p not in matrices]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},  # biases and norms
    ]
    adam = AdamW(groups, betas=(0.9, 0.95), fused=trained[0].device.type in ("cuda", "cpu"))
    if not muon:
        return adam
    # Scaled so that one learning rate suits both.
    return _Joined(adam, Muon(list(muon), weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"))


class _Joined(Optimizer):
    """Several optimisers with one list of groups and one state, as a checkpoint has."""

    def __init__(self, *parts: Optimizer) -> None:
        super().__init__([group for part in parts for group in part.param_groups], {})
        self._parts = parts

    def step(self, closure: Any = None) -> Any:
        groups = iter(self.param_groups)
        for part in self._parts:  # at every step, because loading a state replaces both objects
            part.param_groups, part.state = list(islice(groups, len(part.param_groups))), self.state
            part.step()


def schedule(step: int, steps: int, warmup_share: float) -> float:
    """The share of the peak learning rate at a 0-based step: a linear rise, then a cosine fall to 0."""
    warmup = round(steps * warmup_share)
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def take_step(optimizer: Optimizer, learning_rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = learning_rate
    optimizer.step()
    optimizer.zero_grad()
