"""Times a whole evaluation, from files to scores, in batches and one query at a time."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from improv_train.data.shards import Sample
from improv_train.evaluation.run import evaluate
from improv_train.images import read_image
from improv_train.improv.model import Improv
from improv_train.improv.painter import Painter
from improv_train.vqgan.model import Vqgan

PHOTOGRAPH_SIZE = (500, 375)  # Pascal VOC's usual one


def time_evaluation(model: Improv, vqgan: Vqgan, samples: Sequence[Sample]) -> tuple[float, float]:
    """Queries a second, with a sample for each: batched, and one at a time."""
    painters = Painter(model, vqgan), Painter(model, vqgan, batch_size=1)
    with TemporaryDirectory() as scratch:
        for side in "input", "output":
            Path(scratch, side).mkdir()
            for number, sample in enumerate(samples):
                read_image(sample.image).resize(PHOTOGRAPH_SIZE).save(Path(scratch, side, f"{number}.jpg"))
        rates = []
        for painter in painters:
            evaluate(painter, "pairs", scratch, cases=painter.batch_size)  # chooses the kernels
            started = time.perf_counter()
            evaluate(painter, "pairs", scratch, cases=len(samples))
            rates.append(len(samples) / (time.perf_counter() - started))
    return rates[0], rates[1]
