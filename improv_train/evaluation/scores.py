"""The metrics that compare a painted answer with its target, by name."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from PIL import Image

from improv_train.device import best_device
from improv_train.errors import ImprovError, one_line, require
from improv_train.evaluation.metrics import foreground, iou, largest_box, mse
from improv_train.images import to_pixels, to_signal

Images = Sequence[Image.Image]
Metric = Callable[[Images, Images], list[float]]  # answers and targets to a score for each pair

MASK_METRICS = {"miou", "box-miou"}  # for these alone, higher is better
PER_IMAGE: dict[str, Callable[[Image.Image, Image.Image], float]] = {
    "miou": lambda answer, target: iou(foreground(answer), foreground(target)),
    "box-miou": lambda answer, target: iou(largest_box(foreground(answer)), foreground(target)),
    "mse": mse,
}


def load_metric(name: str) -> Metric:
    if name == "lpips":
        return Lpips()
    require(name in PER_IMAGE, f"unknown metric {name}: choose from {', '.join(PER_IMAGE)}, lpips")
    return partial(_each, PER_IMAGE[name])


def _each(
    score: Callable[[Image.Image, Image.Image], float], answers: Images, targets: Images
) -> list[float]:
    return list(map(score, answers, targets))


class Lpips:
    """Version 0.1, on AlexNet, with pixels in [-1, 1]."""

    def __init__(self) -> None:
        from torchmetrics.image import LearnedPerceptualImagePatchSimilarity  # seconds to import

        self._device = best_device()
        try:
            self._metric = LearnedPerceptualImagePatchSimilarity("alex", reduction="none").to(self._device)
        except (OSError, RuntimeError) as error:
            raise ImprovError(
                f"LPIPS needs torchvision's AlexNet, which could not be loaded ({one_line(error)}): put its "
                f"file in {torch.hub.get_dir()}/checkpoints, or choose another --metric"
            ) from error

    @torch.inference_mode()
    def __call__(self, answers: Images, targets: Images) -> list[float]:
        both = (torch.stack(list(map(to_pixels, images))).to(self._device) for images in (answers, targets))
        scores: list[float] = self._metric(*map(to_signal, both)).flatten().tolist()
        self._metric.reset()  # or it would keep every score
        return scores
