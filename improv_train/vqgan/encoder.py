"""Encodes many images at once, fast: for `improv tokenize`, and for training on the fly."""

import torch
import torch.nn.functional as F
from torch import Tensor

from improv_train.errors import require
from improv_train.images import to_signal
from improv_train.settings import PRECISIONS
from improv_train.vqgan.model import Vqgan

VIEWS_PER_PASS = 32  # an activation of the published VQGAN is then 0.8 GB in float32


class Encoder:
    """By default, compiled and in float16 on a CUDA GPU, and plain float32 elsewhere."""

    def __init__(
        self, vqgan: Vqgan, device: torch.device, precision: str | None = None, compiled: bool | None = None
    ) -> None:
        cuda = device.type == "cuda"
        self.precision = precision or ("float16" if cuda else "float32")
        require(
            self.precision in PRECISIONS,
            f"unknown precision {precision}: choose from {', '.join(PRECISIONS)}",
        )
        require(vqgan.can_encode, "this VQGAN has no encoder: give --vqgan a whole one")
        self.vqgan, self.device = vqgan.to(device), device
        self._compiled = cuda if compiled is None else compiled
        self._fast = torch.compile(self._latents, dynamic=False) if self._compiled else self._latents

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> Tensor:
        """Pixels [views, 3, side, side] to codes [views, patches]."""
        with torch.autocast(self.device.type, enabled=False):  # the search among codes stays in float32
            parts = pixels.to(self.device).split(VIEWS_PER_PASS)
            latents = [self._pass(part) for part in parts]
            if self.precision == "float16" and not torch.cat(latents).isfinite().all():  # it overflowed
                latents = [self.vqgan.to_latents(to_signal(part)) for part in parts]
            return torch.cat([self.vqgan.nearest_codes(part) for part in latents]).flatten(1)

    def _pass(self, pixels: Tensor) -> Tensor:
        count = len(pixels)
        if self._compiled:  # one shape, in the layout that tensor cores read
            pixels = F.pad(pixels, (0, 0, 0, 0, 0, 0, 0, VIEWS_PER_PASS - count))
            pixels = pixels.contiguous(memory_format=torch.channels_last)
        return self._fast(pixels)[:count]

    def _latents(self, pixels: Tensor) -> Tensor:
        with torch.autocast(
            self.device.type, getattr(torch, self.precision), enabled=self.precision != "float32"
        ):
            return self.vqgan.to_latents(to_signal(pixels)).float()
