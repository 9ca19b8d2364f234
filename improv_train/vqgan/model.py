"""The VQGAN, at the published size or a small one, on diffusers' implementation."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Any, Self

import torch
import torch.nn.functional as F
from diffusers.models.autoencoders.vq_model import VQModel
from torch import Tensor, nn

from improv_train.files import Header
from improv_train.images import from_signal, to_signal
from improv_train.settings import PATCH_PX
from improv_train.storage import Location
from improv_train.vqgan.file import VQGAN_FORMAT
from improv_train.weights import read_header, read_weights, write_weights


@dataclass(frozen=True)
class VqganConfig:
    """The defaults are those of `vqgan_imagenet_f16_1024`."""

    # Channels per level. Each level but the last halves the resolution.
    widths: tuple[int, ...] = (128, 128, 256, 256, 512)
    blocks_per_level: int = 2
    norm_groups: int = 32
    attention: bool = True  # in the last level and the middle block
    code_width: int = 256
    codes: int = 1024
    patchwise: bool = False  # a two-layer encoder, by which each code depends on its own patch alone

    @property
    def fold_px(self) -> int:
        """With fewer than five levels, squares of this side become channels first, to keep 16 px a code."""
        return PATCH_PX >> (len(self.widths) - 1)


class Vqgan(nn.Module):
    def __init__(self, config: VqganConfig) -> None:
        super().__init__()
        self.config = config
        plain_levels = len(config.widths) - 1
        attention = "Attn" if config.attention else ""
        self.net: Any = VQModel(
            in_channels=3 * config.fold_px**2,
            out_channels=3 * config.fold_px**2,
            down_block_types=(*["DownEncoderBlock2D"] * plain_levels, f"{attention}DownEncoderBlock2D"),
            up_block_types=(f"{attention}UpDecoderBlock2D", *["UpDecoderBlock2D"] * plain_levels),
            block_out_channels=config.widths,
            layers_per_block=config.blocks_per_level,
            norm_num_groups=config.norm_groups,
            mid_block_add_attention=config.attention,
            latent_channels=config.code_width,
            num_vq_embeddings=config.codes,
        )
        if config.patchwise:
            side, width = PATCH_PX // config.fold_px, config.widths[-1]
            self.net.encoder = nn.Sequential(
                nn.Conv2d(3 * config.fold_px**2, width, side, stride=side),
                nn.SiLU(),
                nn.Conv2d(width, config.code_width, 1),
            )

    @property
    def codebook(self) -> Tensor:
        """[codes, code width]"""
        vectors: Tensor = self.net.quantize.embedding.weight
        return vectors

    @property
    def can_encode(self) -> bool:
        """The IMProv release comes with the decoder alone."""
        return self.net.encoder is not None

    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Tensor:
        """Pixels [batch, 3, height, width] to codes [batch, height / 16, width / 16]."""
        return self.nearest_codes(self.to_latents(to_signal(pixels.to(self.codebook.device))))

    @torch.no_grad()
    def decode(self, codes: Tensor) -> Tensor:
        return from_signal(self.from_latents(self.codebook[codes]))

    def to_latents(self, signal: Tensor) -> Tensor:
        """[batch, 3, height, width] in [-1, 1] to [batch, rows, columns, code width]."""
        latents: Tensor = self.net.encode(F.pixel_unshuffle(signal, self.config.fold_px)).latents
        return latents.permute(0, 2, 3, 1)

    def from_latents(self, latents: Tensor) -> Tensor:
        folded = self.net.decode(latents.permute(0, 3, 1, 2), force_not_quantize=True).sample
        return F.pixel_shuffle(folded, self.config.fold_px)

    def nearest_codes(self, latents: Tensor) -> Tensor:
        return torch.cdist(latents.flatten(0, -2), self.codebook).argmin(-1).view(latents.shape[:-1])

    def fingerprint(self) -> str:
        """Names these weights, whichever file they came from."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.net.state_dict().items()):
            digest.update(name.encode())
            digest.update(tensor.cpu().contiguous().numpy())
        return digest.hexdigest()[:16]

    def save(self, path: Location, origin: Header) -> None:
        header = {"config": asdict(self.config), "fingerprint": self.fingerprint(), "origin": origin}
        write_weights(path, VQGAN_FORMAT, header, self.net.state_dict())

    @classmethod
    def load(cls, path: Location) -> Self:
        config = read_header(path, VQGAN_FORMAT)["config"]
        vqgan = cls(VqganConfig(**config | {"widths": tuple(config["widths"])}))
        vqgan.net.load_state_dict(read_weights(path))
        return vqgan.eval()
