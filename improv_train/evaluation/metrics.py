"""Scores of single answers, and the confidence interval of their mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, stats

Mask = NDArray[np.bool_]

CONFIDENCE = 0.95
IMAGENET_STD = np.array([0.229, 0.224, 0.225])


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% confidence interval. A score without one has None for both ends."""

    mean: float
    low: float | None = None
    high: float | None = None


def estimate(scores: Sequence[float]) -> Estimate:
    """Student's interval, over the cases."""
    mean = float(np.mean(scores))
    if len(scores) < 2:
        return Estimate(mean)
    margin = float(stats.sem(scores) * stats.t.ppf((1 + CONFIDENCE) / 2, len(scores) - 1))
    return Estimate(mean, mean - margin, mean + margin)


def foreground(image: Image.Image) -> Mask:
    """The pixels of an RGB image that are nearer to white than to black."""
    return np.asarray(np.asarray(image).sum(-1, dtype=np.uint16) > 3 * 255 / 2)


def iou(answer: Mask, truth: Mask) -> float:
    """Two empty masks agree."""
    union = np.count_nonzero(answer | truth)
    return np.count_nonzero(answer & truth) / union if union else 1.0


def largest_box(mask: Mask) -> Mask:
    """The filled bounding box of the largest 8-connected region."""
    regions, count = ndimage.label(mask, structure=np.ones((3, 3)))
    box = np.zeros_like(mask)
    if count:
        box[ndimage.find_objects(regions)[np.bincount(regions.ravel())[1:].argmax()]] = True
    return box


def mse(answer: Image.Image, truth: Image.Image) -> float:
    """On ImageNet-normalised pixels, as the published figures are."""
    difference = (np.asarray(answer, np.float64) - np.asarray(truth)) / (255 * IMAGENET_STD)
    return float(np.square(difference).mean())
