"""Scores answers as they come, and keeps the best and worst for a sheet."""

import numpy as np
from PIL import Image

from improv_train.data.regions import Region
from improv_train.evaluation.metrics import Estimate, estimate, foreground, iou
from improv_train.evaluation.sheet import SHEET_COLUMNS, Extremes, Shown
from improv_train.m2oe.answering import Answerer, Reply
from improv_train.m2oe.caption_metrics import Captioned, CaptionScorer
from improv_train.m2oe.picture import draw_pair
from improv_train.m2oe.questions import Question


class MaskTally:
    """At the model's resolution. mIoU is the mean over the cases, and MAE is of grey levels from 0 to 1."""

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer
        self.cases: list[tuple[float, float]] = []
        self.extremes = Extremes("miou", SHEET_COLUMNS)

    def add(self, question: Question, reply: Reply) -> None:
        *_, answer, truth = images = _images(self._answerer, question, reply)
        assert answer
        assert truth
        overlap = iou(foreground(answer), foreground(truth))
        self.cases.append((overlap, np.abs(np.asarray(answer).mean(-1) / 255 - foreground(truth)).mean()))
        self.extremes.add(Shown(overlap, question.name, images))

    def scores(self) -> dict[str, Estimate]:
        overlaps, errors = zip(*self.cases, strict=True)
        return {"miou": estimate(overlaps), "mae": estimate(errors)}


class CaptionTally:
    def __init__(self, answerer: Answerer, scorer: CaptionScorer) -> None:
        self._answerer, self._scorer = answerer, scorer
        self.cases: list[Captioned] = []
        self.extremes = Extremes("box-iou" if scorer.boxes else "confidence", SHEET_COLUMNS)

    def add(self, question: Question, reply: Reply) -> None:
        assert isinstance(reply.output, Region)
        self.cases.append(case := Captioned(reply.output, reply.confidence, question.truths))
        *shown, _ = _images(self._answerer, question, reply)
        truth = draw_pair(self._answerer, question.episode.pairs[-1], case.nearest)[1]
        score = case.box_iou if self._scorer.boxes else reply.confidence
        self.extremes.add(Shown(score, f'{case.nearest.category}   "{case.answer.caption}"', [*shown, truth]))

    def scores(self) -> dict[str, Estimate]:
        return self._scorer.score(self.cases)


def _images(answerer: Answerer, question: Question, reply: Reply) -> list[Image.Image | None]:
    """One for each column of the sheet."""
    *examples, query = question.episode.pairs
    example = draw_pair(answerer, examples[0]) if examples else (None, None)
    return [*example, *draw_pair(answerer, query, reply.output), draw_pair(answerer, query)[1]]
