"""BLEU-4, CIDEr and METEOR from pycocoevalcap, and the mAP of dense captioning from COCO's evaluator."""

import re
import shutil
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import torch
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from torchmetrics.detection import MeanAveragePrecision

from improv_train.data.regions import Box, Region
from improv_train.errors import ImprovError
from improv_train.evaluation.metrics import Estimate, estimate

# DenseCap's grid.
IOU_THRESHOLDS = [0.3, 0.4, 0.5, 0.6, 0.7]
METEOR_THRESHOLDS = [0.0, 0.05, 0.1, 0.15, 0.2, 0.25]
NO_BOX = Box(0, 0, 0, 0)


class Captioned(NamedTuple):
    answer: Region
    confidence: float
    truths: Sequence[Region]  # every description of the class in the image: any of them is a right answer

    @property
    def nearest(self) -> Region:
        return max(self.truths, key=self._overlap)

    @property
    def box_iou(self) -> float:
        return self._overlap(self.nearest)

    def _overlap(self, truth: Region) -> float:
        return self.answer.box.iou(truth.box) if self.answer.box and truth.box else 0.0


class CaptionScorer:
    def __init__(self, boxes: bool) -> None:
        if boxes and not shutil.which("java"):
            raise ImprovError("mAP rests on METEOR, which needs Java: install it, so that `java` is on PATH")
        self.boxes = boxes
        if boxes:  # so that a broken Java costs no decoding
            self._meteors({0: ["a"]}, {0: ["a"]})

    def score(self, cases: Sequence[Captioned]) -> dict[str, Estimate]:
        """BLEU-4 and mAP are of all cases together, and so have no interval."""
        answers = {number: [_words(case.answer)] for number, case in enumerate(cases)}
        truths = {number: list(map(_words, case.truths)) for number, case in enumerate(cases)}
        scores = {
            "bleu4": Estimate(Bleu(4).compute_score(truths, answers, verbose=0)[0][-1]),
            "cider": estimate(Cider().compute_score(truths, answers)[1]),
        }
        if self.boxes:
            nearest = {number: [_words(case.nearest)] for number, case in enumerate(cases)}
            scores["map"] = Estimate(dense_map(cases, self._meteors(nearest, answers)))
            scores["box-iou"] = estimate([case.box_iou for case in cases])
            scores["class-accuracy"] = estimate(
                [case.answer.category == case.nearest.category for case in cases]
            )
        return scores

    def _meteors(self, truths: dict[int, list[str]], answers: dict[int, list[str]]) -> list[float]:
        try:
            return list(self._meteor.compute_score(truths, answers)[1])
        except (OSError, ValueError) as error:
            raise ImprovError(f"METEOR's Java process failed ({error}): check that `java` runs") from error
        finally:
            if self._meteor.lock.locked():  # left so by any exception, and its destructor would wait for ever
                self._meteor.lock.release()

    @cached_property
    def _meteor(self) -> Any:
        """A Java process, which takes seconds to start and ends with this object."""
        return Meteor()


def dense_map(cases: Sequence[Captioned], meteors: Sequence[float]) -> float:
    """An answer is right if both its box and its caption are close enough to the nearest true region's."""
    label, precisions = torch.zeros(1, dtype=torch.long), []
    truths = [{"boxes": torch.tensor([case.nearest.box]), "labels": label} for case in cases]
    for threshold in METEOR_THRESHOLDS:
        answers = [
            {
                # A poor caption makes a false positive, as a box that overlaps nothing does.
                "boxes": torch.tensor(
                    [case.answer.box if meteor >= threshold else NO_BOX], dtype=torch.float
                ),
                "scores": torch.tensor([case.confidence]),
                "labels": label,
            }
            for case, meteor in zip(cases, meteors, strict=True)
        ]
        metric = MeanAveragePrecision(iou_thresholds=IOU_THRESHOLDS)
        metric.update(answers, truths)
        precisions.append(float(metric.compute()["map"]))
    return fmean(precisions)


def _words(region: Region) -> str:
    """In lower case and without punctuation. The scorers cannot take an empty text."""
    return " ".join(re.findall(r"\w+", region.caption.lower())) or "_"
