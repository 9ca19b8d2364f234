"""The form of an answer. The same rules constrain the decoder and parse its tokens, so it always parses.

A mask is its image codes. A region is `Category: <c_st> NAME <c_ed>. Bboxes: <b_st> X1 Y1 X2 Y2 <b_ed>.
Caption: TEXT`, and any other caption is bare text. Padding ends a text that is shorter than an image.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tokenizers import Tokenizer

from improv_train.data.regions import Box, Region
from improv_train.errors import require
from improv_train.m2oe.settings import Task
from improv_train.m2oe.vocabulary import BINS, Mark, Vocabulary

TEMPLATE = ("Category:", ". Bboxes:", ". Caption:")
MAX_NAME_TOKENS = 12


class Choice(NamedTuple):
    """What may come next: a token of the span, or the one that ends a run of them."""

    span: range
    end: int | None = None

    def allows(self, token: int) -> bool:
        return token in self.span or token == self.end


Parsed = list[int] | Region  # a mask's codes, row by row, or a caption
# Yields each choice, is sent the token taken, and returns what the tokens say.
Rules = Generator[Choice, int, Parsed]


@dataclass(frozen=True)
class Grammar:
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    length: int  # the tokens of an image, and so the most that an answer has

    def __post_init__(self) -> None:
        require(
            self.name_tokens > 0,
            f"an image of {self.length} tokens leaves no room for a box and a caption: raise --image-px",
        )

    @property
    def name_tokens(self) -> int:
        """The most that a class name has. At least as many are left for the caption."""
        fixed = sum(map(len, self._frame)) + len(Box._fields) + 1 if self.vocabulary.tags else 0
        return min(MAX_NAME_TOKENS, (self.length - fixed) // 2)

    def has_box(self, task: Task) -> bool:
        return task is Task.CAPTION and self.vocabulary.tags

    def write_name(self, category: str) -> list[int]:
        return self._spell(category)[: self.name_tokens]

    def write(self, task: Task, region: Region) -> list[int]:
        """Cuts a name or a caption that is too long."""
        tokens = []
        if self.has_box(task):
            assert region.box
            opening, before_box, before_caption = self._frame
            tokens += [*opening, *self.write_name(region.category), self.vocabulary[Mark.CATEGORY_END]]
            tokens += [*before_box, *(self.vocabulary.bins[round(edge * (BINS - 1))] for edge in region.box)]
            tokens += before_caption
        return [*tokens, *self._spell(region.caption), self.vocabulary[Mark.PAD]][: self.length]

    def rules(self, task: Task) -> Rules:
        if task is Task.SEGMENT:
            codes = []
            for _ in range(self.length):
                codes.append((yield Choice(self.vocabulary.codes)) - self.vocabulary.codes.start)
            return codes
        category, box, room = "", None, self.length
        if self.has_box(task):
            opening, before_box, before_caption = self._frame
            yield from _exactly(opening)
            name = yield from self._words(self.name_tokens, Mark.CATEGORY_END)
            if len(name) == self.name_tokens:
                yield from _exactly([self.vocabulary[Mark.CATEGORY_END]])
            yield from _exactly(before_box)
            category, box = self._text(name), (yield from self._box())
            yield from _exactly(before_caption)
            room -= sum(map(len, self._frame)) + len(name) + 1 + len(box)
        return Region(category, box, self._text((yield from self._words(room, Mark.PAD))))

    def read(self, task: Task, tokens: Sequence[int]) -> Parsed:
        """Raises ValueError unless the tokens are exactly one answer."""
        rules = self.rules(task)
        choice = next(rules)
        for count, token in enumerate(tokens, 1):
            if not choice.allows(token):
                raise ValueError(f"token {count} of the answer cannot be {token}")
            try:
                choice = rules.send(token)
            except StopIteration as finished:
                if count < len(tokens):
                    raise ValueError(f"the answer goes on after its end, at token {count}") from None
                parsed: Parsed = finished.value
                return parsed
        raise ValueError("the answer is cut short")

    @cached_property
    def _frame(self) -> tuple[list[int], list[int], list[int]]:
        """The fixed tokens before the name, the box and the caption."""
        category, box, caption = (self.tokenizer.encode(words).ids for words in TEMPLATE)
        return (
            [*category, self.vocabulary[Mark.CATEGORY_START]],
            [*box, self.vocabulary[Mark.BOX_START]],
            [self.vocabulary[Mark.BOX_END], *caption],
        )

    def _words(self, limit: int, end: Mark) -> Generator[Choice, int, list[int]]:
        """From 1 to `limit` words, and `end` after fewer."""
        words = [(yield Choice(self.vocabulary.words))]
        while len(words) < limit:
            token = yield Choice(self.vocabulary.words, self.vocabulary[end])
            if token == self.vocabulary[end]:
                break
            words.append(token)
        return words

    def _box(self) -> Generator[Choice, int, Box]:
        """Never inside out."""
        bins = self.vocabulary.bins
        left = yield Choice(bins)
        top = yield Choice(bins)
        right = yield Choice(range(left, bins.stop))
        bottom = yield Choice(range(top, bins.stop))
        return Box(*((token - bins.start) / (BINS - 1) for token in (left, top, right, bottom)))

    def _spell(self, text: str) -> list[int]:
        """After a space, as a word is inside a sentence. So even an empty text has a token."""
        ids: list[int] = self.tokenizer.encode(" " + " ".join(text.split())).ids
        return ids

    def _text(self, words: list[int]) -> str:
        return " ".join(self.tokenizer.decode(words, skip_special_tokens=False).split())


def _exactly(tokens: Sequence[int]) -> Generator[Choice, int, None]:
    for token in tokens:
        yield Choice(range(token, token + 1))
