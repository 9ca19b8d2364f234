"""Writes generated scenes in the formats that COCO and Visual Genome are published in."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from proofs.scenes import KINDS, Scene, Thing, draw_scene

SIDE_PX = 96
RADII = (0.16, 0.25)
THINGS_PER_SCENE = 3
LARGE_SHARE = 0.085  # an object that covers more of its scene is called large


def write_coco(folder: Path, train: int, validation: int, seed: int) -> Path:
    classes = {name: number for number, name in enumerate(KINDS, 1)}
    for stream, (split, count) in enumerate([("train2017", train), ("val2017", validation)]):
        images, annotations = [], []
        for number, scene in _scenes(folder / split, count, (seed, stream)):
            images.append({"id": number, "file_name": f"{number}.jpg", "width": SIDE_PX, "height": SIDE_PX})
            for thing in scene.things:
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": number,
                        "category_id": classes[thing.kind],
                        "segmentation": [thing.polygon.round(2).flatten().tolist()],
                        "bbox": _box(thing),
                        "area": int(thing.mask.sum()),
                        "iscrowd": 0,
                    }
                )
        categories = [{"id": number, "name": name} for name, number in classes.items()]
        content = {"images": images, "annotations": annotations, "categories": categories}
        _write(folder / "annotations" / f"instances_{split}.json", content)
    return folder


def write_visual_genome(folder: Path, count: int, seed: int) -> Path:
    images, objects, descriptions = [], [], []
    for number, scene in _scenes(folder / "VG_100K", count, (seed,)):
        url = f"https://example.org/VG_100K/{number}.jpg"
        images.append({"image_id": number, "url": url, "width": SIDE_PX, "height": SIDE_PX, "coco_id": None})
        things, regions = [], []
        for nth, thing in enumerate(scene.things, THINGS_PER_SCENE * number):
            x, y, width, height = _box(thing)
            things.append({"object_id": nth, "names": [thing.kind], "x": x, "y": y, "w": width, "h": height})
            region = {"region_id": nth, "image_id": number, "phrase": _phrase(thing)}
            regions.append(region | {"x": x, "y": y, "width": width, "height": height})
        objects.append({"image_id": number, "objects": things})
        descriptions.append({"id": number, "regions": regions})
    for name, content in ("image_data", images), ("objects", objects), ("region_descriptions", descriptions):
        _write(folder / f"{name}.json", content)
    return folder


def _scenes(folder: Path, count: int, seed: tuple[int, ...]) -> Iterator[tuple[int, Scene]]:
    """Each has objects of several classes, so only the example can tell which is meant."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    for number in range(1, count + 1):
        kinds = rng.choice(list(KINDS), THINGS_PER_SCENE, replace=False).tolist()
        while len((scene := draw_scene(rng, kinds, SIDE_PX, RADII)).things) < THINGS_PER_SCENE:
            pass
        scene.image.save(folder / f"{number}.jpg", quality=95, subsampling=0)
        yield number, scene


def _box(thing: Thing) -> list[int]:
    (left, top), (right, bottom) = thing.polygon.min(0).round(), thing.polygon.max(0).round()
    return [int(left), int(top), int(right - left), int(bottom - top)]


def _phrase(thing: Thing) -> str:
    x, y = thing.polygon.mean(0) / SIDE_PX
    size = "large" if thing.mask.mean() > LARGE_SHARE else "small"
    return f"a {size} {thing.kind} at the {'top' if y < 0.5 else 'bottom'} {'left' if x < 0.5 else 'right'}"


def _write(path: Path, content: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
