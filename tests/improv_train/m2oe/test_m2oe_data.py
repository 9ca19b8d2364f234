import json

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools import mask as coco_masks

import improv_train as api
from improv_train.checkpoint import Checkpoint
from improv_train.data.annotated import open_annotated
from improv_train.data.regions import Box, Cases
from improv_train.m2oe.sources import open_sources

SIZE = (64, 32)
SQUARE = np.zeros(SIZE[::-1], np.uint8, order="F")
SQUARE[8:24, 16:32] = 1
# The same square in each of COCO's encodings.
SHAPES = [
    [[16, 8, 32, 8, 32, 24, 16, 24], [1, 1, 2, 2]],
    {"size": [32, 64], "counts": coco_masks.encode(SQUARE)["counts"].decode()},
    {"size": [32, 64], "counts": [16 * 32 + 8, *[16, 16] * 15, 16, 8 + 32 * 32]},
]


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def write_instances(folder, name, ids, **image_fields):
    """Each image shows a white square, annotated as a teddy bear."""
    (folder / "train2017").mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for number in ids:
        Image.fromarray(SQUARE * 255).save(folder / "train2017" / f"{number}.png")
        url = f"http://example.org/train2017/{number}.png"
        images.append({"id": number, "width": 64, "height": 32, "coco_url": url})
        annotations.append(
            {
                "image_id": number,
                "category_id": 7,
                "bbox": [16, 8, 16, 16],
                "segmentation": SHAPES[number % 3],
            }
        )
    images[0] |= image_fields
    content = {"images": images, "annotations": annotations, "categories": [{"id": 7, "name": "Teddy_bear"}]}
    return write_json(folder / "annotations" / name, content)


def test_an_image_without_a_file_name_is_found_by_its_url(tmp_path):
    write_instances(tmp_path, "instances_train2017.json", [1])
    (case,) = open_annotated(tmp_path).train()
    assert case.photo.path == tmp_path / "train2017" / "1.png"


def test_every_encoding_of_a_mask_lies_on_its_object_in_any_crop(tmp_path):
    write_instances(tmp_path, "lvis_v1_train.json", range(3), file_name="COCO_train2014_0.png")
    cases, rng = open_annotated(tmp_path).train(), np.random.default_rng(0)
    assert [case.category for case in cases] == ["teddy bear"] * 3
    for case in cases:
        assert case.mask(32)[0].nonzero()[[0, -1]].tolist() == [[8, 8], [23, 15]]
        crops = [case.draw_crop(rng) for _ in range(20)]
        assert min(crop.area for crop in crops) < 0.5
        for crop in crops:
            assert crop.iou(case.regions[0].box) == pytest.approx(case.regions[0].box.area / crop.area)
            mask = case.mask(32, crop) > 0
            assert (mask != (case.pixels(32, crop) > 127)).sum() < 0.1 * mask.sum()


def test_a_class_that_lvis_has_not_outlined_everywhere_is_left_out(tmp_path):
    file = write_instances(tmp_path, "lvis_v1_val.json", range(3), not_exhaustive_category_ids=[7])
    assert [case.photo.coco_id for case in open_annotated(file).validation()] == [1, 2]


def test_no_dataset_trains_on_a_photograph_that_another_validates_on(tmp_path):
    for version, train, validation in (1, range(6), [6, 7]), (2, range(2, 8), [0, 1]):
        write_instances(tmp_path, f"lvis_v{version}_train.json", train)
        write_instances(tmp_path, f"lvis_v{version}_val.json", validation)
    with pytest.raises(api.UsageError, match=r"several datasets: name one of .*lvis_v1_val.json"):
        open_annotated(tmp_path)
    files = sorted(tmp_path.glob("annotations/*train.json"))
    for source in open_sources(files, api.M2oeRecipe(), 96, None):
        assert [case.photo.coco_id for case in source.train.cases] == [2, 3, 4, 5]


def test_no_score_is_of_a_photograph_trained_on_or_of_a_vanished_object(tmp_path, scene_vqgan, brief):
    for version, train, validation in (1, range(6), [6, 7]), (2, [20, 21], range(4, 10)):
        write_instances(tmp_path, f"lvis_v{version}_train.json", train)
        other = write_instances(tmp_path, f"lvis_v{version}_val.json", validation)
    run = tmp_path / "run"
    api.train_m2oe(other.with_name("lvis_v1_train.json"), run, brief(steps=1), vqgan=scene_vqgan)
    assert api.evaluate_m2oe(run, "segmentation", other, shots=[0]).rows[0].cases == 4  # 6 to 9

    content = json.loads(other.read_text())
    content["annotations"][-1]["segmentation"] = [[0.1, 0.1, 0.2, 0.1, 0.2, 0.2]]
    write_json(other, content)
    assert [row.cases for row in api.evaluate_m2oe(run, "segmentation", other).rows] == [3] * 4


def test_loader_workers_change_no_loss(both, coco, genome, scene_vqgan, brief, tmp_path, monkeypatch):
    monkeypatch.setattr("improv_train.loader.loader_workers", lambda device: 1)
    losses = api.train_m2oe([coco, genome], tmp_path, brief(held_out=("nut",)), vqgan=scene_vqgan)
    assert losses == Checkpoint(both).history()


def test_a_region_takes_the_class_of_the_named_object_that_it_covers(tmp_path, monkeypatch):
    monkeypatch.setattr("improv_train.data.genome.MIN_DESCRIPTIONS", 1)
    things = [("cat", 0, 40), ("mat", 0, 90), ("dog", 60, 40)]
    phrases = [("A Cat, on a mat", 0, 45), ("a catalogue", 0, 40), ("a dog", 0, 40), ("wide  mat", -5, 120)]
    objects = [{"names": [name], "x": x, "y": 0, "w": w, "h": 50} for name, x, w in things]
    regions = [{"phrase": text, "x": x, "y": 0, "width": w, "height": 50} for text, x, w in phrases]
    ids = [19, 20]
    images = [
        {"image_id": i, "url": f"https://example.org/VG_100K_2/{i}.jpg", "width": 100, "height": 100}
        for i in ids
    ]
    write_json(tmp_path / "image_data.json", images)
    write_json(tmp_path / "objects.json", [{"image_id": i, "objects": objects} for i in ids])
    write_json(tmp_path / "region_descriptions.json", [{"id": i, "regions": regions} for i in ids])

    genome = open_annotated(tmp_path)
    assert {case.photo.path for case in genome.validation()} == {tmp_path / "VG_100K_2" / "20.jpg"}
    assert [region[:3] for case in genome.train() for region in case.regions] == [
        ("cat", Box(0, 0, 0.45, 0.5), "A Cat, on a mat"),
        ("mat", Box(0, 0, 1, 0.5), "wide mat"),
    ]


def test_examples_are_other_photographs_of_the_class(coco):
    cases, rng = Cases(open_annotated(coco).validation()), np.random.default_rng(0)
    for query in cases:
        examples = cases.examples(query.category, query, 3, rng)
        assert [case.category for case in examples] == [query.category] * 3
        assert query.photo not in {case.photo for case in examples}


def test_a_code_of_a_vqgan_fitted_to_scenes_depends_on_its_patch_alone(scene_vqgan):
    vqgan, pixels = api.load_vqgan(scene_vqgan), torch.randint(256, (2, 3, 96, 96), dtype=torch.uint8)
    pixels[1, :, 16:32, 32:48] = pixels[0, :, 16:32, 32:48]
    latents = vqgan.to_latents(pixels / 127.5 - 1)
    assert torch.isclose(latents[0], latents[1]).all(-1).nonzero().tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-9], "not a file of COCO's or LVIS's instances"),
        (lambda text: text.replace('"width": 64', '"width": 0'), r"images\[0\].width"),
        (lambda text: text.replace('"category_id": 7', '"category_id": 8'), "that it lacks: id 8"),
    ],
)
def test_damaged_annotations_are_named(tmp_path, damage, cause):
    file = write_instances(tmp_path, "lvis_v1_train.json", range(2))
    file.write_text(damage(file.read_text()))
    with pytest.raises(api.UsageError, match=cause):
        open_annotated(tmp_path).train()
