"""Small benchmarks in their publishers' layouts. Each writer returns what an oracle needs to know."""

import json
from typing import NamedTuple

import numpy as np
from PIL import Image

CLASSES = {1: "aeroplane", 2: "bicycle", 6: "bus", 7: "car", 11: "diningtable", 12: "dog", 16: "pottedplant"}
CLASSES |= {20: "tvmonitor"}
WORDS = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv monitor"}
SIZE = (160, 120)
# By the number of hidden patches: the side of a cell, the query's left, the hole's left, and their top.
GEOMETRY = {56: (111, 0, 113, 55), 49: (111, 0, 113, 113), 25: (73, 76, 151, 151), 16: (54, 113, 170, 170)}


class Known(NamedTuple):
    query: Image.Image
    subject: str
    target: Image.Image


def photograph(seed, path=None, size=SIZE):
    blots = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    image = Image.fromarray(blots).resize(size, Image.Resampling.BICUBIC)
    if path is None:
        return image
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, "PNG" if path.suffix.lower() == ".png" else "JPEG")
    return Image.open(path).convert("RGB")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_pascal_5i(folder, per_fold=8):
    """Each image holds both classes of its fold, the first with a void border."""
    voc, known = folder / "VOCdevkit" / "VOC2012", []
    (voc / "SegmentationClassAug").mkdir(parents=True)
    for fold in range(4):
        lines, indices = [], list(CLASSES)[2 * fold : 2 * fold + 2]
        for number in range(per_fold):
            name = f"2007_{fold}{number:05}"
            image = photograph((fold, number), voc / "JPEGImages" / f"{name}.jpg")
            numbers, top = np.zeros(SIZE[::-1], np.uint8), 6 + 7 * (number % 8)
            numbers[top - 4 : top + 54, 6:74] = 255
            numbers[top : top + 50, 10:70], numbers[60 - top // 2 : 110, 90:150] = indices
            mask = Image.fromarray(numbers)
            mask.putpalette([200, 200, 200] * 256)  # only the numbers tell the classes apart
            mask.save(voc / "SegmentationClassAug" / f"{name}.png")
            for index in indices:
                lines.append(f"{name}__{index:02}\n")
                label = CLASSES[index]
                known.append(Known(image, WORDS.get(label, label), Image.fromarray(numbers == index)))
        write(voc / "splits" / "pascal" / "val" / f"fold{fold}.txt", "".join(lines))
    return known


def write_detection(folder):
    voc, known = folder / "VOCdevkit" / "VOC2012", []
    for split in "train", "val":
        boxes = {f"{split}_{n}": [(11 + 9 * n, 21, 60 + 9 * n, 70)] for n in range(4)}
        boxes |= {f"{split}_large": [(1, 1, 64, 60)], f"{split}_two": [(1, 1, 9, 9), (20, 20, 30, 30)]}
        write(voc / "ImageSets" / "Main" / f"{split}.txt", "\n".join(boxes))
        for number, (name, own) in enumerate(boxes.items()):
            image = photograph((len(split), number), voc / "JPEGImages" / f"{name}.jpg")
            label = ("person", "tvmonitor")[number % 2]
            part = f"<part><name>head</name>{_box((1, 1, 2, 2))}</part>"
            objects = "".join(f"<object>{part}<name>{label}</name>{_box(box)}</object>" for box in own)
            size = f"<size><width>{SIZE[0]}</width><height>{SIZE[1]}</height></size>"
            write(voc / "Annotations" / f"{name}.xml", f"<annotation>{size}{objects}</annotation>")
            left, top, right, bottom = own[0]
            target = np.zeros(SIZE[::-1], bool)
            target[top - 1 : bottom, left - 1 : right] = True
            known.append(Known(image, WORDS.get(label, label), Image.fromarray(target)))
    return known


def _box(box):
    edges = (f"<{edge}>{at}</{edge}>" for edge, at in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return f"<bndbox>{''.join(edges)}</bndbox>"


def write_imagenet(folder):
    known = []
    for number in range(12):
        wnid, words = (("n01440764", "tench"), ("n01443537", "goldfish"))[number % 2]
        path = folder / "val" / wnid / f"ILSVRC2012_val_{number:08}.JPEG"
        middle = photograph(number, path, (151, 131)).crop((20, 10, 131, 121))
        known.append(Known(middle.convert("L"), words, middle))
    return known


def write_maps(folder, suffix, to_image):
    known = []
    write(folder / "seeds.json", json.dumps([[f"{n:07}", [n + 50, 7]] for n in range(12)]))
    for n in range(12):
        own = folder / f"{n:07}"
        write(own / "prompt.json", json.dumps({"input": f"scene {n}", "edit": "more", "output": "another"}))
        image, rendered = (
            photograph(n, own / f"{n + 50}_0.jpg"),
            photograph(n + 90, own / f"{n + 50}_0_{suffix}.jpg"),
        )
        known.append(
            Known(rendered, f"scene {n}", image) if to_image else Known(image, f"scene {n}", rendered)
        )
    return known


def write_pairs(folder, classes=("",), each=4):
    return [
        Known(
            photograph((i, n), folder / "input" / label / f"{n}.jpg"),
            label,
            photograph((i, n, 1), folder / "output" / label / f"{n}.png"),
        )
        for i, label in enumerate(classes)
        for n in range(each)
    ]


class Oracle:
    """Finds the query among those that it knows, and paints the truth."""

    reads_text = True

    def __init__(self, known, resampling=Image.Resampling.BICUBIC):
        self.known, self.resampling, self.asked = known, resampling, []

    def paint(self, canvases):
        for canvas in canvases:
            self.asked.append(canvas)
            side, query_left, hole_left, top = GEOMETRY[len(canvas.patches.hidden)]
            assert not canvas.image.crop((hole_left, top, hole_left + side, top + side)).getbbox()
            query = np.asarray(canvas.image.crop((query_left, top, query_left + side, top + side)), float)
            named = [known for known in self.known if f"of {known.subject}" in canvas.text] or self.known
            best = min(named, key=lambda known: np.abs(query - self._cell(known.query, side)).mean())
            assert np.abs(query - self._cell(best.query, side)).mean() < 2
            painted = Image.new("RGB", (224, 224), "grey")
            painted.paste(self._cell(best.target, side), (hole_left, top))
            yield painted

    def _cell(self, image, side):
        return image.convert("RGB").resize((side, side), self.resampling)
