"""Runs a trained model on batches of canvases."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from improv_train.batching import in_batches
from improv_train.device import best_device, mixed_precision
from improv_train.errors import require
from improv_train.images import to_image, to_pixels
from improv_train.improv.layout import Patches
from improv_train.improv.model import Improv
from improv_train.improv.published import load_model
from improv_train.improv.text import tokenize_texts
from improv_train.settings import GRID, PATCHES
from improv_train.vqgan.model import Vqgan

GPU_BATCH_SIZE, CPU_BATCH_SIZE = 32, 8


@dataclass(frozen=True)
class Canvas:
    image: Image.Image  # 224x224, black in its hole
    patches: Patches
    text: str


class Painter:
    def __init__(self, model: Improv, vqgan: Vqgan, batch_size: int | None = None) -> None:
        require(batch_size is None or batch_size > 0, f"batch size must be above 0, not {batch_size}")
        self.device = best_device()
        self.batch_size = batch_size or (CPU_BATCH_SIZE if self.device.type == "cpu" else GPU_BATCH_SIZE)
        self.model, self.vqgan = model.to(self.device).eval(), vqgan.to(self.device)

    @classmethod
    def load(cls, source: str | Path, position_scale: float | None, batch_size: int | None) -> Self:
        model, vqgan = load_model(source)
        if position_scale is not None:
            model.place_patches(position_scale)
        return cls(model, vqgan, batch_size)

    @property
    def reads_text(self) -> bool:
        return self.model.config.text is not None

    def identity(self) -> dict[str, object]:
        """Any training changes the output layer, so its hash tells checkpoints apart."""
        head = self.model.head.weight.detach().cpu().numpy().tobytes()
        return {"weights": sha256(head).hexdigest()[:16], "position_scale": self.model.config.position_scale}

    def paint(self, canvases: Iterable[Canvas]) -> Iterator[Image.Image]:
        """Each whole canvas as the VQGAN draws it, in order. Neighbours with like masks share a batch."""
        return in_batches(self._paint, canvases, lambda each: tuple(map(len, each.patches)), self.batch_size)

    @torch.inference_mode()
    def _paint(self, batch: list[Canvas]) -> list[Image.Image]:
        texts = [canvas.text for canvas in batch]
        require(self.reads_text or not any(texts), "this model was trained without text, so it takes none")
        pixels = torch.stack([to_pixels(canvas.image) for canvas in batch]).to(self.device)
        text_tokens = tokenize_texts(texts, self.model.config.text).to(self.device)
        visible, hidden = (
            torch.from_numpy(np.stack(numbers)).to(self.device)
            for numbers in zip(*(canvas.patches for canvas in batch), strict=True)
        )
        if self.vqgan.can_encode:
            # The loss never scores a visible patch, so the hole is decoded among the canvas's true codes.
            codes = self._through_vqgan(self.vqgan.encode, pixels).flatten(1)
        else:  # as in the authors' demo, every code is predicted
            codes = hidden = torch.arange(PATCHES, device=self.device).expand(len(batch), -1)
        with mixed_precision(self.device):
            logits = self.model(pixels, text_tokens, visible, hidden)
        codes = codes.scatter(1, hidden, logits.argmax(-1))
        paintings = self._through_vqgan(self.vqgan.decode, codes.view(-1, GRID, GRID))
        return [to_image(painted) for painted in paintings.cpu()]

    def _through_vqgan(self, half: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        """On a CPU, image by image: a batch of the published VQGAN's activations is slower to move."""
        return torch.cat([half(part) for part in batch.split(1 if batch.is_cpu else len(batch))])
