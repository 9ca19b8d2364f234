"""What each job can be told, and the presets. Imports no torch, so that `--help` can show defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from improv_train.errors import require

IMAGE_PX = 224
PATCH_PX = 16
GRID = IMAGE_PX // PATCH_PX
PATCHES = GRID * GRID

IMAGENET_VQGAN = "imagenet-f16-1024"
IMPROV_RELEASE = "improv-v1"
MAE_VQGAN_DRIVE_IDS = {
    "mae-vqgan-cvf": "1Xe0-cypS4dcwqbPuT8wflqj0b1E9Ct7E",
    "mae-vqgan-cvf-imagenet": "130vNSlqg3faHzVGGh_vkeUUh-2uVX3se",
}
PRECISIONS = ("float32", "float16", "bfloat16")
CLIP_TEXT_ENCODER = "ViT-L-14-quickgelu:openai"
LEARNED_TEXT_ENCODER = "learned"
NO_TEXT_ENCODER = "none"
EXAMPLE_CHOICES = ("none", "random", "other-class", "same-class", "clip", "embeddings")


def _require_positive(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(value is None or value > 0, f"{name.replace('_', ' ')} must be above 0, not {value}")


@dataclass(frozen=True)
class FitSettings:
    """How the small VQGAN is trained."""

    steps: int = 3200
    codes: int = 512
    seed: int = 0

    def __post_init__(self) -> None:
        _require_positive(self, "steps")
        require(2 <= self.codes <= 2**14, f"codes must be from 2 to {2**14}, not {self.codes}")
        require(self.seed >= 0, f"seed must be 0 or more, not {self.seed}")


@dataclass(frozen=True)
class ViewSettings:
    """Which views of each image get codes: the whole image, and crops drawn as MAE draws them."""

    crops: int = 15
    min_area: float = 0.2
    flip: bool = True

    def __post_init__(self) -> None:
        _require_positive(self, "crops")
        require(0 < self.min_area <= 1, f"min area must be above 0 and at most 1, not {self.min_area}")


@dataclass(frozen=True)
class Sweep:
    """An evaluation runs every combination of these. One that is left empty is the benchmark's own."""

    examples: Sequence[str] = ()
    text_levels: Sequence[str] = ()
    texts: Sequence[str] = ()
    grids: Sequence[str] = ()
    shots: Sequence[int] = ()
    everything: bool = False  # what is left empty takes every value that applies
    embeddings: str | Path | None = None
    clip_model: str = CLIP_TEXT_ENCODER

    def __post_init__(self) -> None:
        for name in "examples", "text_levels", "texts", "grids":
            require(not isinstance(getattr(self, name), str), f"{name} must be a list, not one string")


@dataclass(frozen=True)
class Stack:
    """The size of a stack of transformer blocks."""

    width: int
    depth: int
    heads: int


@dataclass(frozen=True)
class Recipe:
    """How a model is trained. The defaults are the paper's."""

    steps: int = 150_000
    batch_size: int = 2048
    # Images per forward pass. It changes the memory needed, not the gradient. None suits the device.
    micro_batch_size: int | None = None
    learning_rate: float = 2e-4
    warmup_share: float = 2_000 / 150_000
    weight_decay: float = 0.05
    mask_ratio: float = 0.75
    text_drop: float = 0.1
    # The share of steps that hide the hole of a 1x2 or 2x2 prompt in a whole image, not patches of a crop.
    hole_share: float = 0.0
    # Each checkpoint follows a validation.
    checkpoint_every: int = 1_000
    validation_images: int = 2048
    seed: int = 0

    def __post_init__(self) -> None:
        _require_positive(self, "steps", "batch_size", "micro_batch_size", "learning_rate")
        _require_positive(self, "checkpoint_every", "validation_images")
        require(0 < round(self.mask_ratio * PATCHES) < PATCHES, "mask ratio must hide some patches, not all")
        require(0 <= self.hole_share <= 1, f"hole share must be from 0 to 1, not {self.hole_share}")
        require(self.seed >= 0, f"seed must be 0 or more, not {self.seed}")


@dataclass(frozen=True)
class Preset:
    encoder: Stack
    decoder: Stack
    text_encoder: str
    recipe: Recipe
    # Multiplies patch coordinates before their sines and cosines are taken.
    position_scale: float = 1.0
    # Start from the initial weights of `improv/head_start.py`.
    head_start: bool = False


# At the paper's scale, most of a narrow model's position channels hardly vary across 14 patches.
NARROW_POSITION_SCALE = 30.0

PRESETS = {
    "tiny": Preset(
        encoder=Stack(width=96, depth=1, heads=3),
        decoder=Stack(width=96, depth=2, heads=3),
        text_encoder=LEARNED_TEXT_ENCODER,
        recipe=Recipe(
            steps=1200,
            batch_size=8,
            learning_rate=2e-3,
            warmup_share=0.05,
            hole_share=0.6,
            checkpoint_every=200,
            validation_images=64,
        ),
        position_scale=NARROW_POSITION_SCALE,
        head_start=True,
    ),
    # Learns simple tasks from random weights, in a quarter of an hour on one core.
    "small": Preset(
        encoder=Stack(width=128, depth=1, heads=4),
        decoder=Stack(width=128, depth=3, heads=4),
        text_encoder=LEARNED_TEXT_ENCODER,
        recipe=Recipe(
            steps=4000,
            batch_size=16,
            learning_rate=2e-3,
            warmup_share=0.05,
            hole_share=0.6,
            validation_images=64,
        ),
        position_scale=NARROW_POSITION_SCALE,
    ),
    "base": Preset(
        encoder=Stack(width=768, depth=12, heads=12),
        decoder=Stack(width=512, depth=8, heads=16),
        text_encoder=CLIP_TEXT_ENCODER,
        recipe=Recipe(steps=50_000, batch_size=512),
    ),
    "paper": Preset(
        encoder=Stack(width=1024, depth=24, heads=16),
        decoder=Stack(width=512, depth=8, heads=16),
        text_encoder=CLIP_TEXT_ENCODER,
        recipe=Recipe(),
    ),
}
