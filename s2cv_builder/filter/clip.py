"""The zero-shot filter: CLIP compares a figure, and its largest panels, with prompts."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace
from PIL import Image, ImageOps

from s2cv_builder.errors import BuildError, UsageError, missing_extra
from s2cv_builder.filter.model import SCORE_DECIMALS
from s2cv_builder.filter.picture import Picture, area, dropped_as_no_image, may_hold_image
from s2cv_builder.filter_settings import FilterSettings
from s2cv_builder.inputs.toml_files import parse_toml
from s2cv_builder.records import BuiltPaper, FigureRow

try:
    import open_clip
    import torch
except ImportError:
    raise missing_extra("the clip filter", "clip") from None

PICTURES_PER_BATCH = 32
MAX_PANELS = 3  # of a figure, each of which costs a pass through the model
PANEL_AREAS = 0.01, 0.8  # a smaller panel is an icon, and a larger one much the same as the figure
HUB_PREFIX = "hf-hub:"

Texts = Annotated[list[Annotated[str, msgspec.Meta(min_length=1)]], msgspec.Meta(min_length=1)]


class Prompts(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    image: Texts
    no_image: Texts


class ClipFilter:
    def __init__(self, settings: FilterSettings) -> None:
        prompts = parse_toml(settings.content or b"", str(settings.prompts), Prompts)
        self._threshold = settings.threshold
        self._image_prompts = len(prompts.image)
        self._device = _best_device()
        name, tag = _open_clip_name(settings.clip_name)
        # With another activation than they were trained with, OpenAI's weights load and score wrongly.
        quick_gelu = bool(tag and open_clip.get_pretrained_cfg(name, tag).get("quick_gelu"))
        logging.getLogger("open_clip").addHandler(logging.NullHandler())  # it prints what it also raises
        try:
            # This call, unlike create_model, refuses to go on without weights.
            model, self._preprocess = open_clip.create_model_from_pretrained(
                name, tag, device=self._device, force_quick_gelu=quick_gelu
            )
            tokens = open_clip.get_tokenizer(name)([*prompts.image, *prompts.no_image])
        except Exception as error:  # open_clip passes on whatever its downloads and loaders raise
            cause = str(error).partition("\n")[0]
            raise BuildError(f"could not load the CLIP model {settings.clip_name}: {cause}") from error
        self._model = model.eval()
        with torch.inference_mode():
            self._texts = model.logit_scale.exp() * model.encode_text(tokens.to(self._device), normalize=True)

    def scores(self, pictures: Iterable[Picture]) -> Iterator[float]:
        """That of a picture's most image-like crop, so that a photograph inside a diagram counts."""
        remaining = iter(pictures)
        while batch := list(map(self._prepare, islice(remaining, PICTURES_PER_BATCH))):
            of_crops = self._score_crops(torch.cat(batch))
            for of_picture in of_crops.split([len(crops) for crops in batch]):
                yield round(float(of_picture.max()), SCORE_DECIMALS)

    def rejudge(self, built: list[BuiltPaper], keep_all: bool) -> list[BuiltPaper]:
        """Give CLIP's verdict to the figures that `judge` let pass."""
        passed = [
            (row, paper.pngs[row.key])
            for paper in built
            for row in paper.figures
            if row.kept and may_hold_image(row.panels)
        ]
        pictures, to_score = tee(Picture.decode(png, row.panels) for row, png in passed)
        judged: dict[str, FigureRow] = {}
        for (row, _), picture, score in zip(passed, pictures, self.scores(to_score), strict=True):
            row = replace(row, score=score, has_image=score >= self._threshold)
            judged[row.key] = row if row.has_image or keep_all else dropped_as_no_image(row, picture.pixels)
        return [paper.with_figures([judged.get(row.key, row) for row in paper.figures]) for paper in built]

    def _prepare(self, picture: Picture) -> torch.Tensor:
        return torch.stack([self._preprocess(crop) for crop in _crops(picture)])

    @torch.inference_mode()
    def _score_crops(self, crops: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cuda", enabled=self._device == "cuda"):
            images = self._model.encode_image(crops.to(self._device), normalize=True)
        probabilities: torch.Tensor = (images.float() @ self._texts.T).softmax(dim=1)  # [crops, prompts]
        return probabilities[:, : self._image_prompts].sum(dim=1).cpu()


def _open_clip_name(name: str) -> tuple[str, str | None]:
    if Path(name).is_dir():
        return f"local-dir:{name}", None
    if name.startswith(HUB_PREFIX):
        return name, None
    architecture, _, tag = name.partition(":")
    if (architecture, tag) not in open_clip.list_pretrained():
        raise UsageError(
            f"{name} is no CLIP model: give open_clip's ARCHITECTURE:TAG, {HUB_PREFIX}REPOSITORY or a folder"
        )
    return architecture, tag


def _best_device() -> str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"


def _crops(picture: Picture) -> list[Image.Image]:
    """Padded to squares, because CLIP's own preprocessing would cut the ends off a wide figure."""
    image = Image.fromarray(picture.pixels)
    least, most = PANEL_AREAS
    panels = sorted(
        (panel for panel in picture.panels if least <= area(panel) <= most), key=area, reverse=True
    )
    boxes = (
        (x0 * image.width, y0 * image.height, x1 * image.width, y1 * image.height)
        for x0, y0, x1, y1 in panels[:MAX_PANELS]
    )
    crops = [image, *map(image.crop, boxes)]
    return [ImageOps.pad(crop, (max(crop.size),) * 2, color="white") for crop in crops if min(crop.size)]
