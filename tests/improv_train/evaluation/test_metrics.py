import cv2
import lpips
import numpy as np
import pytest
import torch
from PIL import Image
from torchmetrics.functional import mean_squared_error
from torchmetrics.functional.classification import binary_jaccard_index
from torchvision.transforms.functional import normalize, to_tensor

import improv_train as api
from improv_train.evaluation.examples import Episode
from improv_train.evaluation.metrics import Estimate, estimate, largest_box
from improv_train.evaluation.scores import load_metric
from improv_train.evaluation.scoring import summarise
from tests.improv_train.evaluation.folders import photograph

ANSWERS, TARGETS = ([photograph((side, n), size=(111, 111)) for n in range(5)] for side in range(2))
PAIRS = list(zip(ANSWERS, TARGETS, strict=True))


def test_miou_is_torchmetrics_jaccard_of_the_pixels_nearer_to_white():
    def white(image):
        return (to_tensor(image) - 1).norm(dim=0) < to_tensor(image).norm(dim=0)

    expected = [binary_jaccard_index(white(answer), white(target)).item() for answer, target in PAIRS]
    assert load_metric("miou")(ANSWERS, TARGETS) == pytest.approx(expected, abs=1e-6)


def test_mse_is_torchmetrics_on_imagenet_normalised_pixels():
    def normalised(image):
        return normalize(to_tensor(image), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

    expected = [mean_squared_error(normalised(answer), normalised(target)).item() for answer, target in PAIRS]
    assert load_metric("mse")(ANSWERS, TARGETS) == pytest.approx(expected, rel=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning:torchvision")
def test_lpips_is_that_of_its_authors(alexnet):
    theirs = lpips.LPIPS(net="alex", verbose=False)
    with torch.no_grad():
        expected = [theirs(to_tensor(a)[None], to_tensor(t)[None], normalize=True).item() for a, t in PAIRS]
    ours = load_metric("lpips")
    assert min(expected) > 0.01
    assert ours(ANSWERS, TARGETS) == pytest.approx(expected, rel=1e-3)
    assert ours(ANSWERS[:1], TARGETS[:1]) == pytest.approx(expected[:1], rel=1e-3)


def test_lpips_never_falls_back_on_random_weights():
    with pytest.raises(api.ImprovError, match="needs torchvision's AlexNet"):
        load_metric("lpips")


@pytest.mark.parametrize("seed", range(5))
def test_largest_box_is_opencvs(seed):
    mask = np.random.default_rng(seed).random((40, 50)) < 0.33
    stats = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)[2][1:]
    left, top, width, height, _ = stats[stats[:, cv2.CC_STAT_AREA].argmax()]
    assert Image.fromarray(largest_box(mask)).getbbox() == (left, top, left + width, top + height)
    assert largest_box(mask).sum() == width * height
    assert not largest_box(mask & False).any()


def test_interval_covers_the_true_mean_95_times_in_100():
    intervals = [estimate(sample) for sample in np.random.default_rng(0).normal(3, 2, (1000, 6)).tolist()]
    assert np.mean([each.low < 3 < each.high for each in intervals]) == pytest.approx(0.95, abs=0.02)
    assert estimate([0.5]) == Estimate(0.5)


def test_repeated_queries_do_not_narrow_the_interval():
    episodes, scores = [Episode(query, ()) for query in "abc"], [{"miou": value} for value in (0.1, 0.5, 0.6)]
    assert summarise(episodes * 9, scores * 9)["miou"].high == pytest.approx(estimate([0.1, 0.5, 0.6]).high)
