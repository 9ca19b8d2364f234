"""Recognises a dataset of annotated photographs: COCO, LVIS or Visual Genome."""

from pathlib import Path

from improv_train.data.coco import COCO_PATTERNS, Coco
from improv_train.data.genome import REGIONS_FILE, VisualGenome
from improv_train.errors import require
from improv_train.storage import Location

Annotated = Coco | VisualGenome


def open_annotated(dataset: Location) -> Annotated | None:
    """`dataset` is a local folder, or an annotation file where a folder has several. None for other data."""
    if not isinstance(dataset, Path):
        return None
    if dataset.is_file():
        known = dataset.name == REGIONS_FILE or any(map(dataset.match, COCO_PATTERNS))
        require(known, f"{dataset} is not a folder, nor named {', '.join(COCO_PATTERNS)} or {REGIONS_FILE}")
        return VisualGenome(dataset.parent) if dataset.name == REGIONS_FILE else Coco(dataset.absolute())
    found: dict[Path, Annotated] = {}
    if (dataset / REGIONS_FILE).is_file():
        found[dataset / REGIONS_FILE] = VisualGenome(dataset)
    for folder in dataset, dataset / "annotations":
        for file in sorted(file for pattern in COCO_PATTERNS for file in folder.glob(pattern)):
            found[Coco(file).split_file("val")] = Coco(file.absolute())
    require(len(found) < 2, f"{dataset} holds several datasets: name one of {', '.join(map(str, found))}")
    return next(iter(found.values()), None)
