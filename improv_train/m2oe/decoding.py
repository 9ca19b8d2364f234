"""Greedy decoding of a batch of prompts, within the grammar and with a key-value cache."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from improv_train.m2oe.grammar import Choice, Grammar, Parsed
from improv_train.m2oe.model import Cache, M2oeGpt
from improv_train.m2oe.sequence import pair_tokens
from improv_train.m2oe.settings import Task

PLAUSIBLE_SHARE = 0.01  # of the likeliest code's probability


class Decoded(NamedTuple):
    parsed: Parsed
    tokens: list[int]
    confidence: float  # the geometric mean of the tokens' probabilities, among those allowed


class Prompts(NamedTuple):
    """Each is [batch, length]. They are of one task, and all stop at the mark that opens the answer."""

    tokens: Tensor
    positions: Tensor
    attributes: Tensor


class Continuation:
    """The states from which the model predicts each next token."""

    def __init__(self, model: M2oeGpt, prompts: Prompts) -> None:
        self._model, self._position = model, prompts.positions[:, -1:]
        sequences, length = prompts.tokens.shape
        self._caches = [Cache(sequences, length + model.config.image_tokens) for _ in model.blocks]
        if shared := _shared_examples(prompts, pair_tokens(model.config.image_tokens)):
            self._read(*(part[:1, :shared] for part in prompts))
        self._read(*(part[:, shared:] for part in prompts))
        self._routes = model.route(prompts.attributes[:, -1:])  # an answer has the attributes of its mark

    def append(self, tokens: Tensor) -> None:
        self._position = self._position + 1
        self.states = self._model.states(tokens[:, None], self._position, self._routes, self._caches)[:, 0]

    def _read(self, tokens: Tensor, positions: Tensor, attributes: Tensor) -> None:
        routes = self._model.route(attributes)
        self.states = self._model.states(tokens, positions, routes, self._caches)[:, -1]


def _shared_examples(prompts: Prompts, pair_length: int) -> int:
    """The length of the examples that all of several prompts start with, which need reading only once."""
    if len(prompts.tokens) == 1:
        return 0
    parts = torch.stack(prompts)
    alike = (parts == parts[:, :1]).flatten(0, 1).all(0)
    return int(alike.cumprod(0).sum()) // pair_length * pair_length


class UncachedContinuation:
    """The plain way to the same states, for tests and `improv bench`: it reads everything again."""

    def __init__(self, model: M2oeGpt, prompts: Prompts) -> None:
        self._model = model
        self._read(prompts)

    def append(self, tokens: Tensor) -> None:
        _, positions, attributes = self._so_far
        new = tokens[:, None], positions[:, -1:] + 1, attributes[:, -1:]
        self._read(Prompts(*(torch.cat(parts, 1) for parts in zip(self._so_far, new, strict=True))))

    def _read(self, so_far: Prompts) -> None:
        self._so_far, routes = so_far, self._model.route(so_far.attributes)
        self.states = self._model.states(so_far.tokens, so_far.positions, routes)[:, -1]


@torch.inference_mode()
def decode(
    model: M2oeGpt, grammar: Grammar, task: Task, prompts: Prompts, distances: Tensor, cached: bool = True
) -> list[Decoded]:
    """`distances` is [codes, codes], between the VQGAN's vectors."""
    continuation = (Continuation if cached else UncachedContinuation)(model, prompts)
    rules = [grammar.rules(task) for _ in prompts.tokens]
    choices = [next(row) for row in rules]
    answers: list[list[int]] = [[] for _ in rules]
    log_odds = [0.0] * len(rules)
    open_rows = set(range(len(rules)))  # a finished row idles along with the others
    while open_rows:
        first, odds = _log_odds(model, continuation.states, choices)
        best = _central(odds, distances) if task is Task.SEGMENT else odds.argmax(-1)
        tokens, scores = (first + best).tolist(), odds.gather(1, best[:, None])[:, 0].tolist()
        for row in sorted(open_rows):
            answers[row].append(tokens[row])
            log_odds[row] += scores[row]
            try:
                choices[row] = rules[row].send(tokens[row])
            except StopIteration:
                open_rows.remove(row)
        if open_rows:
            continuation.append(first + best)
    return [
        Decoded(grammar.read(task, answer), answer, math.exp(total / len(answer)))
        for answer, total in zip(answers, log_odds, strict=True)
    ]


def _log_odds(model: M2oeGpt, states: Tensor, choices: Sequence[Choice]) -> tuple[int, Tensor]:
    """A token, and each row's log-probabilities from that token on, among those that it is allowed."""
    limits = [(span.start, span.stop - 1, span.start if end is None else end) for span, end in choices]
    # The head runs on the part of the vocabulary that some row may use: for a mask, a fiftieth of it.
    first, last = min(map(min, limits)), max(map(max, limits))
    lowest, highest, end = torch.tensor(limits, device=states.device).T[..., None]
    ids = torch.arange(first, last + 1, device=states.device)
    allowed = ((ids >= lowest) & (ids <= highest)) | (ids == end)
    logits = model.logits(states, slice(first, last + 1)).float().masked_fill(~allowed, -math.inf)
    return first, logits.log_softmax(-1)


def _central(log_odds: Tensor, distances: Tensor) -> Tensor:
    """Of the plausible codes, the one with the least expected distance from the true code.

    The likeliest code would too often be black: an edge spreads its probability over many similar codes.
    """
    odds = log_odds.exp()
    implausible = odds < PLAUSIBLE_SHARE * odds.amax(-1, keepdim=True)
    return (odds @ distances).masked_fill(implausible, math.inf).argmin(-1)
