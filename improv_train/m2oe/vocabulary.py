"""One range of ids for words, image codes, special tokens and, optionally, box coordinates and tags."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

SPECIAL_TOKENS = 9  # as the paper's vocabulary size implies; those that `Mark` does not name are unused
BINS = 1001  # a coordinate is a share of the image's side, to three decimals
LEARNED_WORDS = 1024


class Mark(IntEnum):
    """Counted from the first special token."""

    IMAGE = 0  # [BOI]
    TEXT = 1  # [BOT]
    END_OF_PAIR = 2  # [EOC]
    PAD = 3
    CATEGORY_START = SPECIAL_TOKENS + BINS
    CATEGORY_END = CATEGORY_START + 1
    BOX_START = CATEGORY_START + 2
    BOX_END = CATEGORY_START + 3


@dataclass(frozen=True)
class Vocabulary:
    """Words come first, so that they keep GPT-2's ids, and what is optional comes last."""

    word_count: int
    code_count: int
    tags: bool

    @property
    def words(self) -> range:
        return range(self.word_count)

    @property
    def codes(self) -> range:
        return range(self.word_count, self.word_count + self.code_count)

    @property
    def bins(self) -> range:
        first = self.codes.stop + SPECIAL_TOKENS
        return range(first, first + BINS * self.tags)

    @property
    def size(self) -> int:
        return self[Mark.BOX_END] + 1 if self.tags else self.bins.start

    def __getitem__(self, mark: Mark) -> int:
        return self.codes.stop + mark


def learn_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """A byte-level BPE like GPT-2's, which can spell any text, but small enough for a CPU."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=LEARNED_WORDS, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer
