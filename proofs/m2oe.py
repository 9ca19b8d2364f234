"""`make proof-m2oe`: generated scenes, to a small M2oEGPT, to its scores on unseen scenes."""

import json
import shutil
import sys
import time
from pathlib import Path

from demo.commands import run
from improv_train.evaluation.results import RESULTS_FILE
from proofs.m2oe_data import write_coco, write_visual_genome

SCENES, UNSEEN_SCENES, CASES = 12_000, 400, 500
HELD_OUT = "nut"
TARGET_MIOU, TARGET_LEAD = 0.6, 0.3
TARGET_BOX_IOU, TARGET_BLEU, TARGET_CLASS_ACCURACY = 0.5, 0.6, 0.9


def train(folder: Path) -> None:
    """A second call resumes."""
    coco, genome, vqgan = folder / "coco", folder / "visual-genome", folder / "vqgan"
    write_coco(coco, SCENES, UNSEEN_SCENES, seed=1)
    write_visual_genome(genome, SCENES, seed=2)
    run("improv", "fit-vqgan", coco, "--out", vqgan, "--codes", 1024)
    options = ["--model", "m2oegpt", "--preset", "tiny", "--vqgan", vqgan, "--hold-out", HELD_OUT]
    run("improv", "train", coco, genome, "--out", folder / "run", *options)


def score(folder: Path, task: str, dataset: str) -> dict[str, dict[str, float]]:
    """With one example of a seen class, by whether it is the query's class."""
    out = folder / task
    shutil.rmtree(out, ignore_errors=True)
    options = ["--examples", "same-class", "--examples", "other-class", "--cases", CASES]
    run("improv", "eval", folder / "run", task, folder / dataset, "--out", out, *options)
    return {
        row["setting"]["examples"]: {name: score["mean"] for name, score in row["scores"].items()}
        for row in json.loads((out / RESULTS_FILE).read_bytes())["rows"]
        if (row["setting"]["classes"], row["setting"]["shots"]) == ("seen", 1)
    }


def reaches_targets(scores: dict[str, float]) -> bool:
    return (
        scores["miou"] >= max(TARGET_MIOU, scores["other_class_miou"] + TARGET_LEAD)
        and scores["box_iou"] >= max(TARGET_BOX_IOU, scores["other_class_box_iou"] + TARGET_LEAD)
        and scores["bleu4"] >= max(TARGET_BLEU, scores["other_class_bleu4"] + TARGET_LEAD)
        and scores["class_accuracy"] >= TARGET_CLASS_ACCURACY
    )


def main(folder: Path) -> None:
    if not shutil.which("java"):
        sys.exit("The captions' mAP needs Java: install it, so that `java` is on PATH.")
    started = time.monotonic()
    train(folder)
    results = score(folder, "segmentation", "coco"), score(folder, "captioning", "visual-genome")
    scores = {
        prefix + name.replace("-", "_"): value
        for choice, prefix in (("same-class", ""), ("other-class", "other_class_"))
        for by_choice in results
        for name, value in by_choice[choice].items()
    }
    minutes = (time.monotonic() - started) / 60
    folder.with_suffix(".json").write_text(text := json.dumps(scores, indent=2) + "\n")
    print(f"\n{text}Written to {folder}.json after {minutes:.0f} min. The tables and sheets are in {folder}")
    if not reaches_targets(scores):
        sys.exit("The model misses a target.")


if __name__ == "__main__":
    main(Path("out/proof-m2oe"))
