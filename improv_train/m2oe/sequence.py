"""Lays an episode out as tokens, each with the attributes that route it.

A pair is `[BOI] image [BOI] mask [EOC]` or `[BOI] image [BOT] text [EOC]`, with the text padded to an
image's length. A prompt is examples, or else `[BOT] class name`, then a pair that stops at its output's mark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from improv_train.data.regions import Region
from improv_train.m2oe.grammar import Grammar
from improv_train.m2oe.settings import Task
from improv_train.m2oe.vocabulary import Mark

UNENCODED = -1  # stands for a code that the VQGAN has yet to compute


class Attribute(IntFlag):
    """All that a gate knows of a token, after Uni-Perceiver-MoE. The first four describe its episode."""

    IMAGE_IN = auto()
    TEXT_IN = auto()
    IMAGE_OUT = auto()
    TEXT_OUT = auto()
    IS_IMAGE = auto()
    IS_TEXT = auto()
    IS_OUTPUT = auto()
    IS_CAUSAL = auto()


class Role(IntEnum):
    """Which loss a token is a target of."""

    NEITHER = 0
    INPUT = auto()
    OUTPUT = auto()


class Pair(NamedTuple):
    image: Tensor  # pixels [3, side, side], or stored codes [tokens]
    output: Tensor | Region | None  # a mask's pixels or a caption; None for the query of a prompt


@dataclass(frozen=True)
class Episode:
    task: Task
    pairs: Sequence[Pair]
    name: str = ""  # of the class, where no example shows it


class Sequences(NamedTuple):
    """Each is [batch, length], padded at the end, but for the pixels."""

    tokens: Tensor
    attributes: Tensor  # 0 for the padding
    positions: Tensor
    roles: Tensor
    pixels: Tensor  # [images, 3, side, side]: those whose codes are UNENCODED, in order


def pair_tokens(image_tokens: int) -> int:
    return 2 * (1 + image_tokens) + 1


def lay_out(episodes: Sequence[Episode], grammar: Grammar) -> Sequences:
    rows = [_Row(grammar, episode) for episode in episodes]
    pixels = [image for row in rows for image in row.pixels]

    def stack(lists: list[list[int]], padding: int = 0) -> Tensor:
        return pad_sequence([torch.tensor(values) for values in lists], True, padding)

    return Sequences(
        stack([row.tokens for row in rows], grammar.vocabulary[Mark.PAD]),
        stack([row.attributes for row in rows]),
        stack([list(range(row.start, row.start + len(row.tokens))) for row in rows]),
        stack([row.roles for row in rows]),
        torch.stack(pixels) if pixels else torch.empty(0),
    )


class _Row:
    def __init__(self, grammar: Grammar, episode: Episode) -> None:
        self.tokens: list[int] = []
        self.attributes: list[int] = []
        self.roles: list[int] = []
        self.pixels: list[Tensor] = []
        self.start = 0
        self._grammar, self._task = grammar, episode.task
        masks = episode.task is Task.SEGMENT
        self._shared = Attribute.IS_CAUSAL | Attribute.IMAGE_IN
        self._shared |= Attribute.IMAGE_OUT if masks else Attribute.TEXT_OUT
        if episode.name:
            self._shared |= Attribute.TEXT_IN
            self._add_name(episode.name)
        kind = Attribute.IS_OUTPUT | (Attribute.IS_IMAGE if masks else Attribute.IS_TEXT)
        for image, output in episode.pairs:
            self._add_mark(Mark.IMAGE, Attribute.IS_IMAGE)
            self._add(self._codes(image), Attribute.IS_IMAGE, Role.INPUT)
            self._add_mark(Mark.IMAGE if masks else Mark.TEXT, kind)
            if output is not None:
                answer = (
                    self._codes(output) if isinstance(output, Tensor) else grammar.write(self._task, output)
                )
                self._add(answer, kind, Role.OUTPUT)
                self._add_mark(Mark.PAD, kind, grammar.length - len(answer))
                self._add_mark(Mark.END_OF_PAIR, kind)

    def _add_name(self, category: str) -> None:
        """It takes the last positions of an example, so the query lies where it does after one."""
        vocabulary, name = self._grammar.vocabulary, self._grammar.write_name(category)
        padding = self._grammar.name_tokens - len(name)
        if vocabulary.tags:
            name = [vocabulary[Mark.CATEGORY_START], *name, vocabulary[Mark.CATEGORY_END]]
        self._add([vocabulary[Mark.TEXT], *name], Attribute.IS_TEXT)
        self._add_mark(Mark.PAD, Attribute.IS_TEXT, padding)
        self.start = pair_tokens(self._grammar.length) - len(self.tokens)

    def _codes(self, image: Tensor) -> list[int]:
        if image.ndim == 1:
            return (image.long() + self._grammar.vocabulary.codes.start).tolist()
        self.pixels.append(image)
        return [UNENCODED] * self._grammar.length

    def _add_mark(self, mark: Mark, kind: Attribute, count: int = 1) -> None:
        self._add([self._grammar.vocabulary[mark]] * count, kind)

    def _add(self, tokens: list[int], kind: Attribute, role: Role = Role.NEITHER) -> None:
        self.tokens += tokens
        self.attributes += [int(self._shared | kind)] * len(tokens)
        self.roles += [int(role)] * len(tokens)
