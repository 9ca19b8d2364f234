"""Optimiser steps and validation. They know nothing of the model: a `Task` supplies batches and the loss."""

import math
import time
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from improv_train.device import best_device, compile_blocks, default_micro_batch, mixed_precision
from improv_train.errors import require
from improv_train.loader import load
from improv_train.optimizer import make_optimizer, schedule, take_step
from improv_train.settings import Recipe
from improv_train.world import join_world


class Batches(Protocol):
    """A batch is a named tuple that depends only on the arguments that asked for it.

    Its field `skipped` counts the corrupt samples that others replaced.
    """

    @property
    def validation_size(self) -> int: ...

    def training(self, step: int, slots: range) -> Any: ...

    def validation(self, positions: range) -> Any: ...


class Task(Protocol):
    @property
    def batches(self) -> Batches:
        """The part that runs in loader workers."""

    def loss(self, model: Any, batch: Any) -> Tensor:
        """The mean over the batch."""

    def flops(self, model: Any, batch: Any) -> int:
        """Of the trained layers, forward and backward."""

    def picture(self, model: Any) -> Tensor:
        """[3, height, width]: what the model makes of a few validation samples."""


@dataclass(frozen=True)
class Step:
    """Loss and counts are those of all processes together."""

    done: int
    loss: float
    learning_rate: float
    skipped: int
    flops: float
    waited_s: float  # for this process's batches


class Trainer:
    def __init__(
        self,
        model: nn.Module,
        task: Task,
        recipe: Recipe,
        compiled: bool | None = None,
        clip_norm: float | None = None,
        muon: Collection[nn.Parameter] = (),
    ) -> None:
        self.world, self.device = join_world(), best_device()
        require(
            recipe.batch_size >= self.world.size, "the batch size must be at least the number of processes"
        )
        self.model, self.task, self.recipe = model.to(self.device), task, recipe
        self.clip_norm = clip_norm
        self.optimizer = make_optimizer(model, recipe.weight_decay, muon)
        self.micro_batch_size = recipe.micro_batch_size or default_micro_batch(self.device)
        if self.device.type == "cuda" if compiled is None else compiled:
            compile_blocks(model)

    def steps(self, start: int) -> Generator[Step, None, None]:
        """Takes the recipe's steps from `start` on, and yields after each."""
        recipe, world = self.recipe, self.world
        replica = world.replicate(self.model, self.device)
        passes = self._passes()
        calls = ((step, slots) for step in range(start, recipe.steps) for slots in passes)
        with closing(load(self.task.batches.training, calls, self.device)) as batches:
            for step in range(start, recipe.steps):
                loss, skipped, flops, waited_s = torch.zeros((), device=self.device), 0, 0, 0.0
                for slots in passes:
                    asked = time.perf_counter()
                    batch = next(batches)
                    waited_s += time.perf_counter() - asked
                    loss += self._backward(replica, batch, len(slots), last=slots is passes[-1])
                    skipped += batch.skipped
                    flops += self.task.flops(self.model, batch)
                rate = recipe.learning_rate * schedule(step, recipe.steps, recipe.warmup_share)
                if self.clip_norm:
                    nn.utils.clip_grad_norm_(self.model.parameters(), self.clip_norm)
                take_step(self.optimizer, rate)
                mean, all_skipped, all_flops = world.total(loss.item(), skipped, flops)
                yield Step(step + 1, mean, rate, int(all_skipped), all_flops, waited_s)

    @torch.no_grad()
    def validate(self) -> float:
        mine = range(self.world.rank, self.task.batches.validation_size, self.world.size)
        parts = [mine[i : i + self.micro_batch_size] for i in range(0, len(mine), self.micro_batch_size)]
        batches = load(self.task.batches.validation, [(positions,) for positions in parts], self.device)
        with self._evaluating():
            mine_total = sum(
                self.task.loss(self.model, batch).item() * len(positions)
                for batch, positions in zip(batches, parts, strict=True)
            )
        return self.world.total(mine_total)[0] / self.task.batches.validation_size

    @torch.no_grad()
    def picture(self) -> Tensor:
        with self._evaluating():
            return self.task.picture(self.model)

    def _passes(self) -> list[range]:
        """This process's slots of a batch, pass by pass. They interleave, so all get the same mix of data."""
        batch_size, processes = self.recipe.batch_size, self.world.size
        each = min(math.ceil(batch_size / (processes * self.micro_batch_size)), batch_size // processes)
        count = each * processes
        return [range(first, batch_size, count) for first in range(self.world.rank, count, processes)]

    def _backward(self, replica: Any, batch: Any, size: int, last: bool) -> Tensor:
        """Adds a pass to the gradient, and returns its part of the batch's mean loss."""
        # Gradients travel between processes once a step, during its last pass.
        with nullcontext() if last or self.world.size == 1 else replica.no_sync():
            with mixed_precision(self.device):
                loss = self.task.loss(replica, batch) * size / self.recipe.batch_size
            (loss * self.world.size).backward()  # DDP takes the mean of the processes, where we want the sum
        return loss.detach()

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Eager, because its few passes would not repay compiling for their shapes."""
        self.model.eval()
        with torch.compiler.set_stance("force_eager"), mixed_precision(self.device):
            yield
        self.model.train()
