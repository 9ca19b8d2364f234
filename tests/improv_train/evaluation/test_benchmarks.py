import json
import shutil

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import ImageFolder

import improv_train as api
from improv_train.data.sources import open_source
from improv_train.evaluation.benchmarks import read_benchmark
from tests.improv_train.evaluation import folders
from tests.improv_train.evaluation.folders import Oracle


def test_oracle_is_perfect_on_pascal_5i(tmp_path):
    oracle = Oracle(folders.write_pascal_5i(tmp_path, per_fold=3))
    report = api.evaluate(oracle, "segmentation", tmp_path, tmp_path / "out")
    assert [(row.setting["split"], row.cases) for row in report.rows] == [
        *((f"fold {fold}", 1000) for fold in range(4)),
        ("mean", 4000),
    ]
    assert all(row.scores["miou"].mean == 1 for row in report.rows)
    assert all(0.5 < row.copy["miou"].mean < 0.95 for row in report.rows)
    assert [row.published["miou"] for row in report.rows] == [0.4258, 0.4481, 0.4073, 0.3372, 0.4046]
    assert oracle.asked[-1].text.startswith(
        "Left - input image, right - Black and white foreground-background"
    )

    stored = json.loads((tmp_path / "out" / "results.json").read_text())
    assert stored["rows"][4]["scores"]["miou"] == {"mean": 1, "low": 1, "high": 1}
    assert "| 1.000 ± 0.000 |" in (tmp_path / "out" / "results.md").read_text(encoding="utf-8")
    assert Image.open(tmp_path / "out" / "sheet-01-same-class-2x2-1-shot-class-text.png").height > 600


def test_oracle_is_right_in_every_grid(tmp_path):
    oracle = Oracle(folders.write_pascal_5i(tmp_path))
    sweep = api.Sweep(["other-class", "same-class"], grids=["1x2", "2x2", "3x3", "4x4"])
    report = api.evaluate(oracle, "segmentation", tmp_path / "VOCdevkit", sweep=sweep, cases=3)
    means = [row for row in report.rows if row.setting["split"] == "mean"]
    assert [row.setting["shots"] for row in means] == [0, 1, 2, 7, 1, 2, 7]
    for row in means:  # a small cell loses the last pixel of an edge
        assert row.scores["miou"].mean >= (1 if row.setting["shots"] < 2 else 0.96)
    assert [row.published.get("miou") for row in means] == [0.1875, 0.3629, None, None, 0.4046, None, None]


def test_oracle_is_perfect_on_single_small_objects(tmp_path):
    oracle = Oracle(folders.write_detection(tmp_path), Image.Resampling.BILINEAR)
    (row,) = api.evaluate(oracle, "detection", tmp_path).rows
    assert (row.cases, row.scores["box-miou"].mean) == (4, pytest.approx(1, abs=0.002))
    oracle.reads_text = False
    assert [row.published, api.evaluate(oracle, "detection", tmp_path).rows[0].published] == [
        {"box-miou": 0.3047},
        {"box-miou": 0.25},
    ]
    (split,) = read_benchmark("detection", tmp_path, None).splits
    assert [item.name for item in split.pool] == [f"train_{n}" for n in range(4)]
    assert split.queries[0].load()[1].getbbox() == (10, 20, 60, 70)


def test_oracle_is_perfect_on_the_published_imagenet_queries(tmp_path, alexnet):
    oracle = Oracle(folders.write_imagenet(tmp_path))
    (row,) = api.evaluate(oracle, "Colorization", tmp_path, cases=5).rows
    assert (row.scores["mse"].mean, row.scores["lpips"].mean) == (0, 0)
    assert row.copy["mse"].mean > 0.5
    assert row.published == {"mse": 0.57, "lpips": 0.34}
    assert {canvas.text.rpartition(" of ")[2] for canvas in oracle.asked} == {"tench", "goldfish"}

    (tmp_path / "flat" / "ILSVRC2012_img_val").mkdir(parents=True)
    for path in tmp_path.glob("val/*/*"):
        shutil.copy(path, tmp_path / "flat" / "ILSVRC2012_img_val")
    with pytest.raises(api.UsageError, match="named by class"):
        read_benchmark("colourisation", tmp_path / "flat", None)
    assert "not the published queries" in read_benchmark("colourisation", tmp_path, None).notes[0]

    files = ImageFolder(tmp_path / "val").samples
    drawn = np.random.RandomState(5).choice(np.arange(len(files) - 1), size=5, replace=False)
    queries = read_benchmark("colourisation", tmp_path, 5).splits[0].queries
    assert all(files[i][0].endswith(f"{query.name}.JPEG") for i, query in zip(drawn, queries, strict=True))


@pytest.mark.parametrize(
    ("task", "suffix", "published"),
    [
        ("depth-to-image", "depth", 0.61),
        ("image-to-edges", "hed", 0.46),
        ("segments-to-image", "seg", 0.59),
        ("image-to-normals", "normal", 0.48),
    ],
)
def test_oracle_is_perfect_on_maps(task, suffix, published, tmp_path, alexnet):
    oracle = Oracle(folders.write_maps(tmp_path, suffix, to_image=task.endswith("image")))
    (row,) = api.evaluate(oracle, task, tmp_path).rows
    assert (row.cases, row.scores["lpips"].mean, row.published) == (2, 0, {"lpips": published})
    assert row.copy["lpips"].mean > 0.01
    trained_on = open_source(tmp_path, None).train
    assert [canvas.text.split()[-1] for canvas in oracle.asked] == ["11", "10"]
    assert trained_on == range(10)


def test_own_pairs_as_people_save_them(tmp_path):
    oracle = Oracle(folders.write_pairs(tmp_path, classes=("café", "two words")))
    (clean,) = api.evaluate(oracle, "pairs", tmp_path).rows
    assert (clean.cases, clean.scores["mse"].mean, clean.setting["examples"]) == (8, 0, "same-class")
    (tmp_path / "input" / "café" / "0.jpg").rename(tmp_path / "input" / "café" / "0.JPG")
    for stray in ".DS_Store", "Thumbs.db", "notes.txt", "café/._1.jpg":
        (tmp_path / "input" / stray).write_text("not an image")
    (tmp_path / "output").rename(tmp_path / "Outputs")
    assert api.evaluate(oracle, "pairs", tmp_path).rows == [clean]


def test_own_masks_count_whatever_does_not_look_black(tmp_path):
    known = folders.write_pairs(tmp_path)
    numbers = np.zeros((120, 160), np.uint8)
    numbers[20:80, 30:90] = 1
    for path in (tmp_path / "output").iterdir():
        mask = Image.fromarray(numbers)
        mask.putpalette([0, 0, 0, 128, 0, 0])
        mask.save(path)
    oracle = Oracle([each._replace(target=Image.fromarray(numbers == 1)) for each in known])
    assert api.evaluate(oracle, "pairs", tmp_path, metrics=["miou"]).rows[0].scores["miou"].mean == 1
    Image.fromarray(numbers).save(path)
    with pytest.raises(api.UsageError, match="is not empty, but looks black"):
        api.evaluate(oracle, "pairs", tmp_path, metrics=["miou"])


VOC = "VOCdevkit/VOC2012"


@pytest.mark.parametrize(
    ("task", "lost", "message"),
    [
        ("segmentation", f"{VOC}/JPEGImages", "JPEGImages is missing: unpack VOCtrainval"),
        ("segmentation", f"{VOC}/SegmentationClassAug", "SegmentationClassAug is missing: .*SBD"),
        ("segmentation", f"{VOC}/SegmentationClassAug/2007_300001.png", "2007_300001.png is missing: "),
        ("segmentation", f"{VOC}/splits", r"fold0.txt is missing \(and 3 more\): .*amirbar/visual_prompting"),
        ("detection", f"{VOC}/Annotations/train_2.xml", "train_2.xml is missing: unpack"),
        ("colourisation", "val", "no folders of JPEG images .*image-net.org"),
        ("image-to-depth", "seeds.json", "seeds.json is missing: .*instruct-pix2pix"),
        ("image-to-depth", "0000002/52_0_depth.jpg", "52_0_depth.jpg is missing: .*Prompt-Diffusion"),
        ("pairs", "output/2.png", "2.jpg has no output of its name"),
        ("pairs", "input", "must have one folder named input"),
    ],
)
def test_what_is_missing_is_named_with_where_to_get_it(task, lost, message, tmp_path):
    {
        "segmentation": lambda folder: folders.write_pascal_5i(folder, per_fold=2),
        "detection": folders.write_detection,
        "colourisation": folders.write_imagenet,
        "image-to-depth": lambda folder: folders.write_maps(folder, "depth", False),
        "pairs": folders.write_pairs,
    }[task](tmp_path)
    path = tmp_path / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(api.UsageError, match=message):
        read_benchmark(task, tmp_path, None)
