"""What M2oEGPT's jobs can be told, and its presets. Imports no torch."""

import math
from dataclasses import dataclass
from enum import StrEnum

from improv_train.errors import require
from improv_train.settings import LEARNED_TEXT_ENCODER, PATCH_PX, Recipe, Stack

ARCHITECTURE = "m2oegpt"
GPT2 = "openai-community/gpt2"
MAX_EXAMPLES = 3


class Task(StrEnum):
    SEGMENT = "segmentation"  # a mask of the class
    CAPTION = "captioning"  # a box and a caption of one object of the class
    FIGURE = "figure-captioning"  # a caption of the whole image


def task_named(name: str) -> Task:
    require(name in list(Task), f"M2oEGPT has no task {name}: choose from {', '.join(Task)}")
    return Task(name)


@dataclass(frozen=True)
class Description:
    """An object of an image, or without category and box the whole of it."""

    category: str
    box_px: tuple[float, float, float, float] | None  # left, top, right and bottom, from the top left
    caption: str

    def __str__(self) -> str:
        """In the paper's form."""
        if not self.box_px:
            return self.caption
        return f"Category: {self.category}. Bboxes: {list(self.box_px)}. Caption: {self.caption}"


@dataclass(frozen=True)
class M2oeRecipe(Recipe):
    """The defaults are the paper's, where it gives any. A batch holds sequences, not single images."""

    steps: int = 64_000  # about 40 passes over COCO and Visual Genome
    batch_size: int = 512
    micro_batch_size: int | None = 8
    learning_rate: float = 1e-4
    clip_norm: float = 0.5
    muon: bool = False  # in place of AdamW, for the matrices of the blocks
    # Before each query. The loss is on every pair, so this also teaches all smaller numbers from 1 up.
    examples: int = MAX_EXAMPLES
    # The share of steps that name the class in place of any example.
    named_share: float = 0.2
    # The share of images with a mask that are cropped round an object.
    crop_share: float = 0.5
    # Of the loss on input images. None is 0.5 where no dataset has masks, and otherwise 0.
    input_weight: float | None = None
    balance_weight: float = 0.02
    # The classes to train on, by default all; and those to leave out, for `improv eval` to test.
    classes: tuple[str, ...] = ()
    held_out: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            0 <= self.examples <= MAX_EXAMPLES,
            f"examples must be from 0 to {MAX_EXAMPLES}, not {self.examples}",
        )
        require(self.clip_norm > 0, f"clip norm must be above 0, not {self.clip_norm}")
        for name, share in ("named share", self.named_share), ("crop share", self.crop_share):
            require(0 <= share <= 1, f"{name} must be from 0 to 1, not {share}")
        for name, weight in ("input weight", self.input_weight), ("balance weight", self.balance_weight):
            require(weight is None or 0 <= weight < math.inf, f"{name} must be 0 or more, not {weight}")


@dataclass(frozen=True)
class M2oePreset:
    stack: Stack
    recipe: M2oeRecipe
    image_px: int = 256
    # A GPT-2 on the hub or in a folder, whose BPE is used; or "learned", a small BPE fitted to the data.
    text_encoder: str = GPT2
    tags: bool = True  # whether the vocabulary has the category and box tokens
    experts: int = 8
    experts_per_token: int = 2
    dropout: float = 0.1
    # Start from the initial weights of `m2oe/head_start.py`.
    head_start: bool = False

    def __post_init__(self) -> None:
        require(
            self.image_px > 0 and self.image_px % PATCH_PX == 0,
            f"the image size must be a multiple of {PATCH_PX} above 0, not {self.image_px}",
        )
        require(1 <= self.experts_per_token <= self.experts, "experts per token must be from 1 to experts")


M2OE_PRESETS = {
    "tiny": M2oePreset(
        stack=Stack(width=96, depth=3, heads=3),
        recipe=M2oeRecipe(
            steps=3600,
            batch_size=16,
            micro_batch_size=None,
            learning_rate=3e-3,
            muon=True,
            named_share=0.3,
            warmup_share=0.03,
            crop_share=0.0,
            checkpoint_every=400,
            validation_images=128,
        ),
        image_px=96,
        text_encoder=LEARNED_TEXT_ENCODER,
        dropout=0.0,
        head_start=True,
    ),
    "paper": M2oePreset(stack=Stack(width=768, depth=12, heads=12), recipe=M2oeRecipe()),
}
