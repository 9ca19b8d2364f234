"""Makes the two files of the default filter.

    python scripts/fit_filter.py export-network
    python scripts/fit_filter.py fit DATASET LABELS.csv [DATASET LABELS.csv ...]

Build each dataset with `--keep all`. Its labels have the columns `key` and `has_image`.
"""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import timm
import torch
import typer
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet  # type: ignore[import-untyped]
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from s2cv_builder.dataset.folder import open_for_reading
from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.tables import read_figures
from s2cv_builder.filter.features import CELL_PX, NETWORK_FILE, Floats, network, view_of
from s2cv_builder.filter.model import Model, words_of
from s2cv_builder.filter.picture import Picture, may_hold_image, thumbnail
from s2cv_builder.filter.regression import Lessons, fit
from s2cv_builder.filter.stored import is_judged_by_pixels, stored_pictures
from s2cv_builder.filter_settings import DEFAULT_MODEL, FilterSettings
from s2cv_builder.inputs.labels import read_corrections
from s2cv_builder.records import FigureRow

BACKBONE = "mobilenetv3_small_100.lamb_in1k"
# The blocks whose widest layer is pooled, each with its stride. Two more would triple the file.
POOLED_BLOCKS = {2: 8, 5: 16, 7: 16, 8: 32}
PULL_TO_ZERO = 30.0
MIN_DEVIATION = 1e-3  # some channels never fire
# In log-odds. Only clear cases are labelled, and on other papers an unusual image is the commoner mistake.
LEANING_TO_KEEP = 0.75
MIN_PAPERS_PER_WORD = 8  # a rarer word tells of a paper's subject, not of its figures
WORD_SMOOTHING = 0.005  # as if this share of all captions had each word besides
CAPTION_WEIGHT = 1.5  # chosen by cross-validation, as are the pull and the leaning
FOLDS = 5
SAME_CAPTION_LETTERS = 30  # papers with captions that agree this far are versions of one work

Mask = NDArray[np.bool_]
app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


class PanelFeatures(nn.Module):
    """The first layers of MobileNetV3, unchanged, with each channel pooled over a figure's panels."""

    def __init__(self) -> None:
        super().__init__()
        backbone: Any = timm.create_model(BACKBONE, pretrained=True)
        self.mean, self.deviation = (
            255 * torch.tensor(backbone.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std")
        )
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1)
        self.blocks: Any = nn.ModuleList(block for stage in backbone.blocks for block in stage)

    def forward(self, pixels: Tensor, cover: Tensor) -> Tensor:
        """A View, with a batch dimension, to [batch, features]."""
        x = self.stem((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.deviation)
        pooled: list[Tensor] = []
        for index, block in enumerate(self.blocks[: max(POOLED_BLOCKS) + 1]):
            if stride := POOLED_BLOCKS.get(index):
                widest = block.bn2(block.conv_dw(block.bn1(block.conv_pw(x))))
                pooled += _pool(widest.flatten(2), avg_pool2d(cover[:, None], stride // CELL_PX).flatten(2))
            x = block(x)
        return torch.cat(pooled, dim=1)


def _pool(cells: Tensor, cover: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[batch, channels, cells] to the mean, deviation and maximum; the last finds one small photograph."""
    shares = ((cover + 1e-6) / (cover + 1e-6).sum(2, keepdim=True)).transpose(1, 2)
    mean, mean_square = ((each @ shares)[..., 0] for each in (cells, cells * cells))
    outside = cover < cover.amax(2, keepdim=True) / 2
    return mean, (mean_square - mean * mean).relu().sqrt(), (cells - 1e3 * outside).amax(2)


@app.command()
def export_network() -> None:
    """Write network.onnx from the pretrained backbone. Every model must then be fitted again."""
    view = view_of(Picture(np.zeros((1, 1, 3), np.uint8)))
    torch.onnx.export(
        PanelFeatures().eval(),
        (torch.tensor(view.pixels[None]), torch.tensor(view.cover[None])),
        NETWORK_FILE,
        input_names=["pixels", "cover"],
        dynamic_axes={"pixels": {1: "height", 2: "width"}, "cover": {1: "rows", 2: "columns"}},
        dynamo=False,
    )


@dataclass(frozen=True)
class Example:
    dataset: str
    row: FigureRow
    has_image: bool
    features: Floats | None  # [variants, features], the figure itself first; None where structure rejects it

    def score(self, model: Model) -> float:
        if self.features is None:
            return 0.0
        return float(model.probabilities(self.features[0], model.hint(self.row.caption)))


def read_examples(folder: str, labels_file: Path) -> Iterator[Example]:
    dataset, labels = open_for_reading(Store(folder)), read_corrections([labels_file])
    rows = [row for row in read_figures(dataset.store, dataset.figure_tables) if row.key in labels]
    yield from (Example(folder, row, labels[row.key], None) for row in rows if not may_hold_image(row.panels))
    rows = list(filter(is_judged_by_pixels, rows))
    for row, picture in zip(rows, stored_pictures(dataset.store, rows), strict=True):
        variants = _variants(picture, np.random.default_rng(zlib.crc32(row.key.encode())))
        yield Example(folder, row, labels[row.key], np.array([network().features(each) for each in variants]))


def _variants(picture: Picture, rng: np.random.Generator) -> Iterator[Picture]:
    """Colour must not decide, and refitting sees a dropped figure only as its thumbnail."""
    pixels, panels = picture.pixels, picture.panels
    mirrored = [(1 - x1, y0, 1 - x0, y1) for x0, y0, x1, y1 in panels]
    yield picture
    yield Picture(pixels[:, ::-1, rng.permutation(3)], mirrored)
    yield Picture(pixels[..., rng.integers(3, size=3)], panels)
    yield Picture.decode(thumbnail(pixels), panels)


def fit_examples(examples: list[Example]) -> Model:
    """Pixels and words are fitted apart, so that a picture with no caption is judged as well as it can be."""
    seen = [(each.features, each.has_image) for each in examples if each.features is not None]
    features = np.concatenate([variants for variants, _ in seen])
    targets = np.concatenate([np.full(len(variants), float(has_image)) for variants, has_image in seen])
    width = features.shape[1]
    blank = Model(features.mean(0), features.std(0) + MIN_DEVIATION, np.zeros(width + 1))
    model = fit(
        Lessons(features, targets, importances=len(seen) / len(targets)),  # a figure's variants count as one
        blank,
        pulls=np.append(np.full(width, PULL_TO_ZERO), 0),  # the bias is free
    )
    words = weigh_words([each for each in examples if each.features is not None])
    return replace(model, weights=model.weights + np.append(np.zeros(width), LEANING_TO_KEEP), words=words)


def weigh_words(examples: list[Example]) -> dict[str, float]:
    """Naive Bayes: the log of how much more common a word is under images than under other figures."""
    uses = [(word, each) for each in examples for word in words_of(each.row.caption)]
    papers = Counter(word for word, _ in {(word, each.row.paper_id) for word, each in uses})
    smoothing = WORD_SMOOTHING * len(examples) / len(uses)

    def log_shares(has_image: bool) -> dict[str, float]:
        counts = Counter(word for word, each in uses if each.has_image == has_image)
        total = counts.total()
        return {word: math.log(counts[word] / total + smoothing) for word in papers}

    images, others = log_shares(True), log_shares(False)
    common = (word for word in papers if papers[word] >= MIN_PAPERS_PER_WORD)
    return {word: CAPTION_WEIGHT * (images[word] - others[word]) for word in common}


def held_out_verdicts(examples: list[Example], folds: list[int]) -> Mask:
    """Each example's verdict by a model that was fitted to the other folds."""
    models = {
        fold: fit_examples([each for each, its in zip(examples, folds, strict=True) if its != fold])
        for fold in set(folds)
    }
    scores = [each.score(models[fold]) for each, fold in zip(examples, folds, strict=True)]
    return np.array(scores) >= FilterSettings.threshold


def folds_by_work(rows: list[FigureRow]) -> list[int]:
    """The arXiv and the conference version of a paper share figures, so they share a fold."""
    works = DisjointSet(row.paper_id for row in rows)
    first_with_caption: dict[str, str] = {}
    for row in rows:
        start = re.sub(r"\W", "", row.caption.lower())[:SAME_CAPTION_LETTERS]
        if len(start) == SAME_CAPTION_LETTERS:
            works.merge(row.paper_id, first_with_caption.setdefault(start, row.paper_id))
    return [zlib.crc32(min(works.subset(row.paper_id)).encode()) % FOLDS for row in rows]


def report(title: str, examples: list[Example], verdicts: Mask) -> None:
    truth = np.array([each.has_image for each in examples])
    right, papers = np.sum(truth & verdicts), len({each.row.paper_id for each in examples})
    print(
        f"{title}: {len(truth)} figures of {papers} papers, {truth.sum()} with an image; "
        f"precision {right / verdicts.sum():.3f}, recall {right / truth.sum():.3f}, "
        f"F1 {2 * right / (truth.sum() + verdicts.sum()):.3f}"
    )


@app.command("fit")
def fit_default(pairs: Annotated[list[str], typer.Argument(metavar="DATASET LABELS...")]) -> None:
    """Report the accuracy on held-out papers, then fit to them all and write default.json."""
    if len(pairs) % 2:
        raise typer.BadParameter("give each dataset and then its labels")
    folders, label_files = pairs[::2], map(Path, pairs[1::2])
    examples = [each for pair in zip(folders, label_files, strict=True) for each in read_examples(*pair)]

    verdicts = held_out_verdicts(examples, folds_by_work([each.row for each in examples]))
    report(f"{FOLDS}-fold cross-validation by paper", examples, verdicts)
    for folder in folders:
        chosen = np.array([each.dataset == folder for each in examples])
        report(
            f"  of which {folder}", [each for each in examples if each.dataset == folder], verdicts[chosen]
        )
    DEFAULT_MODEL.write_bytes(fit_examples(examples).encode())


if __name__ == "__main__":
    app()
