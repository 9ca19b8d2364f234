import shutil

import numpy as np
import pytest

from s2cv_builder import FilterSettings, UsageError, remove
from s2cv_builder.filter.api import filter_dataset, refit_filter
from s2cv_builder.filter.model import Model, sigmoid
from s2cv_builder.filter.regression import Lessons, fit
from s2cv_builder.inputs.labels import read_corrections
from tests.s2cv_builder.helpers import figures, samples, write


def corrections(folder, dataset, number, verdict):
    keys = [row["key"] for row in figures(dataset) if row["number"] == number]
    lines = ["key,has_image", *(f"{key},{verdict}" for key in keys)]
    return write(folder, {f"{number}.csv": "\n".join(lines)}) / f"{number}.csv"


def kept_numbers(dataset):
    return sorted(row["number"] for row in figures(dataset) if row["kept"])


def test_what_is_learnt_from_thumbnails_holds_for_the_full_figures(
    filtered, unfiltered, tmp_path, out, command
):
    plots, vectors = (corrections(tmp_path, filtered, number, True) for number in "23")
    printed = command("refit", filtered, plots, vectors, "--out", model := tmp_path / "model.json")
    assert "Corrections followed: 4 of 4 (by the default filter: 0)" in printed
    assert "Other verdicts changed: 0 of 4" in printed
    assert "no picture of them: 4" in printed

    filter_dataset(unfiltered, out, FilterSettings(model))
    assert kept_numbers(out) == list("11112222")
    assert filter_dataset(filtered, tmp_path / "again", FilterSettings(model)).admitted_without_pixels == 4


def test_a_refit_can_drop_what_was_kept_and_is_repeatable(filtered, tmp_path, out, caplog):
    photographs = corrections(tmp_path, filtered, "1", False)
    for name in "first.json", "second.json":
        refit_filter(filtered, photographs, tmp_path / name)
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()

    assert filter_dataset(filtered, out, FilterSettings(tmp_path / "first.json")).newly_dropped == 4
    assert samples(out) == {}
    assert all(row["thumbnail"] for row in figures(out) if row["number"] == "1")

    assert not caplog.messages
    filter_dataset(out, tmp_path / "stricter", FilterSettings(threshold=0.9))
    assert "was judged by the refitted filter, and is now judged by the default one" in caplog.text


def test_the_labels_of_a_paper_that_was_taken_down_are_passed_over(filtered, tmp_path, out):
    labels = corrections(tmp_path, shutil.copytree(filtered, out), "1", True)
    remove(out, "0")
    result = refit_filter(out, labels, tmp_path / "model.json")
    assert (result.corrections, result.without_picture) == (3, 1)


def test_corrections_that_cannot_be_used_are_refused(filtered, tmp_path):
    other = write(tmp_path, {"other.csv": "key,has_image\nabc_0001,true"}) / "other.csv"
    with pytest.raises(UsageError, match="has no figure abc_0001"):
        refit_filter(filtered, other, tmp_path / "model.json")
    with pytest.raises(UsageError, match="no corrected figure has a picture"):
        refit_filter(filtered, corrections(tmp_path, filtered, "3", True), tmp_path / "model.json")


@pytest.mark.parametrize(
    "text",
    [
        "key,has_image\na_1,true\nb_2,false\n",
        "\ufeffMy corrections;;\r\n\r\nHas image;note;Key\r\nTRUE;;a_1\r\n;unsure;c_3\r\n0;;B_2\r\n",
        "key\thas_image\n a_1 \tyes\nb_2\tNo\na_1\t1\n",
    ],
)
def test_corrections_are_read_as_people_save_them(tmp_path, text):
    assert read_corrections([write(tmp_path, {"c.csv": text}) / "c.csv"]) == {"a_1": True, "b_2": False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("key,has_image\na_1,maybe", "line 2: has_image must be true or false"),
        ("key,has_image\na_1,true\na_1,false", "line 3: an earlier line says the opposite"),
        ("key,has_image\n,true", "line 2: the key is missing"),
        ("key,verdict\na_1,true", "needs a header with the columns key, has_image"),
        ("key,has_image\n", "has no verdict"),
    ],
)
def test_unclear_corrections_name_their_line(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read_corrections([write(tmp_path, {"c.csv": text}) / "c.csv"])


def test_the_regression_finds_the_weights_behind_its_targets_from_far_away():
    features = np.random.default_rng(0).normal(size=(200, 3))
    prior = Model(np.zeros(3), np.ones(3), weights=np.full(4, -30.0))
    weights = np.array([2.0, -1.0, 0.0, 0.5])
    model = fit(Lessons(features, sigmoid(prior.inputs(features) @ weights)), prior, np.full(4, 1e-6))
    assert model.weights == pytest.approx(weights, abs=1e-2)
