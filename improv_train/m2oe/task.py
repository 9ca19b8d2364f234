"""M2oEGPT's training task: predict the next token of every output, and keep the experts evenly loaded."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from improv_train.images import to_pixels
from improv_train.m2oe.answering import Answerer
from improv_train.m2oe.batches import Batch, Batches, spread
from improv_train.m2oe.model import M2oeGpt
from improv_train.m2oe.picture import draw_prompt
from improv_train.m2oe.sequence import UNENCODED
from improv_train.vqgan.encoder import Encoder

PICTURE_SAMPLES = 4


@dataclass(frozen=True)
class NextToken:
    batches: Batches
    encoder: Encoder

    def loss(self, model: M2oeGpt, batch: Batch) -> Tensor:
        torch.manual_seed(batch.seed)  # so that a resumed run drops out what an unbroken one would
        tokens = batch.tokens
        if len(batch.pixels):
            codes = self.encoder(batch.pixels) + self.batches.grammar.vocabulary.codes.start
            tokens = tokens.masked_scatter(tokens == UNENCODED, codes)
        logits, imbalance = model(tokens, batch.positions, batch.attributes, batch.scored)
        errors = F.cross_entropy(logits, tokens.flatten()[batch.scored + 1], reduction="none")
        loss: Tensor = (errors * batch.weights).sum() + self.batches.recipe.balance_weight * imbalance
        return loss

    def flops(self, model: M2oeGpt, batch: Batch) -> int:
        sequences, length = batch.tokens.shape
        return model.config.training_flops(sequences, length, len(batch.scored))

    def picture(self, model: M2oeGpt) -> Tensor:
        """A few validation prompts with the model's answers, one above the other."""
        answerer = Answerer(model, self.batches.grammar, self.encoder)
        episodes = [
            self.batches.validation_draw(i)[0] for i in spread(self.batches.validation_size, PICTURE_SAMPLES)
        ]
        pictures = [
            to_pixels(draw_prompt(answerer, episode, reply.output))
            for episode, reply in zip(episodes, answerer.answer(episodes), strict=True)
        ]
        width = max(picture.shape[-1] for picture in pictures)
        return torch.cat(
            [F.pad(picture, (0, width - picture.shape[-1]), value=255) for picture in pictures], 1
        )
