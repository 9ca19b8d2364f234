"""Answers episodes in batches: from pixels to tokens, through the decoder, and back to masks and captions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from improv_train.batching import in_batches
from improv_train.data.regions import Region
from improv_train.images import to_image
from improv_train.loader import to_device
from improv_train.m2oe.decoding import Prompts, decode
from improv_train.m2oe.grammar import Grammar
from improv_train.m2oe.model import M2oeGpt
from improv_train.m2oe.sequence import Episode, Pair, lay_out
from improv_train.vqgan.encoder import Encoder

# At the paper's size, a prompt's keys and values take up to 150 MB.
BATCH_SIZE = 16

Output = Image.Image | Region  # a mask as the VQGAN draws it, or a caption


@dataclass(frozen=True)
class Reply:
    output: Output
    confidence: float


@dataclass(frozen=True)
class Answerer:
    """In float32, so that an answer does not depend on the batch that it is in."""

    model: M2oeGpt
    grammar: Grammar
    encoder: Encoder
    batch_size: int = BATCH_SIZE

    @cached_property
    def distances(self) -> Tensor:
        """[codes, codes]: between their vectors."""
        codebook = self.encoder.vqgan.codebook.detach()
        return torch.cdist(codebook, codebook)

    def answer(self, episodes: Iterable[Episode]) -> Iterator[Reply]:
        """For the last image of each, in order. Whatever output that image has is withheld."""
        return in_batches(self._answer_batch, episodes, _shape, self.batch_size)

    def prompts(self, episodes: Sequence[Episode]) -> Prompts:
        asked = [[*episode.pairs[:-1], Pair(episode.pairs[-1].image, None)] for episode in episodes]
        # Queries often share their examples, which are then encoded once.
        parts = {id(part): part for pairs in asked for pair in pairs for part in pair}
        images = {key: part for key, part in parts.items() if isinstance(part, Tensor) and part.ndim == 3}
        codes = self.encoder(torch.stack(list(images.values()))).cpu().unbind() if images else ()
        encoded: dict[int, Any] = parts | dict(zip(images, codes, strict=True))
        shown = [[Pair(encoded[id(image)], encoded[id(output)]) for image, output in row] for row in asked]
        laid = lay_out([replace(e, pairs=row) for e, row in zip(episodes, shown, strict=True)], self.grammar)
        prompts: Prompts = to_device(
            Prompts(laid.tokens, laid.positions, laid.attributes), self.encoder.device
        )
        return prompts

    def draw_codes(self, codes: Sequence[int]) -> Image.Image:
        grid = torch.tensor(codes, device=self.encoder.device).view(1, self.model.config.grid, -1)
        return to_image(self.encoder.vqgan.decode(grid)[0])

    def _answer_batch(self, episodes: Sequence[Episode]) -> list[Reply]:
        with torch.autocast(self.encoder.device.type, enabled=False):
            answers = decode(
                self.model, self.grammar, episodes[0].task, self.prompts(episodes), self.distances
            )
            return [
                Reply(parsed if isinstance(parsed, Region) else self.draw_codes(parsed), confidence)
                for parsed, _, confidence in answers
            ]


def _shape(episode: Episode) -> object:
    return episode.task, len(episode.pairs), bool(episode.name)
