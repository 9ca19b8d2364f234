"""`make proof-improv`: papers, to a dataset, to models, to their scores on unseen scenes."""

import json
import shutil
import sys
import time
from pathlib import Path
from statistics import fmean

from demo.commands import run
from improv_train.evaluation.results import RESULTS_FILE
from improv_train.outputs import write_png
from proofs.improv_papers import write_papers
from proofs.improv_scores import draw_trials, run_trials, write_pairs

PAPERS = 600
HOLE_SHARES = {"random-masks": 0, "block-masks": 0.6}
TARGET_MIOU, TARGET_LEAD, TARGET_FOLLOWS = 0.7, 0.3, 0.9


def prepare(folder: Path) -> None:
    dataset, vqgan = folder / "dataset", folder / "vqgan"
    write_papers(folder / "papers", PAPERS)
    write_pairs(folder / "unseen")
    run("s2cv", "build", folder / "papers", "--out", dataset, "--max-side", 224, "--val-share", 0.02)
    run("improv", "fit-vqgan", dataset, "--out", vqgan, "--codes", 256)
    run("improv", "tokenize", dataset, "--vqgan", vqgan, "--crops", 3)


def train_and_score(folder: Path, name: str, hole_share: float) -> dict[str, float]:
    model, results = folder / name, folder / f"{name}-results"
    run(
        "improv", "train", folder / "dataset", "--out", model, "--preset", "small", "--hole-share", hole_share
    )
    shutil.rmtree(results, ignore_errors=True)
    # With no text, and an example of another class: the example has to tell the task.
    options = ["--metric", "miou", "--examples", "other-class"]
    run("improv", "eval", model, "pairs", folder / "unseen", "--out", results, *options)
    (row,) = json.loads((results / RESULTS_FILE).read_bytes())["rows"]
    trials = list(run_trials(model))
    write_png(draw_trials(trials[:2]), folder / f"{name}.png")
    miou = row["scores"]["miou"]
    return {
        "miou": miou["mean"],
        "miou_margin": miou["high"] - miou["mean"],
        "copy_miou": row["copy"]["miou"]["mean"],
        "follows_example": fmean(trial.follows(trial.by_example) for trial in trials),
        "follows_text": fmean(trial.follows(trial.by_text) for trial in trials),
    }


def reaches_targets(scores: dict[str, float]) -> bool:
    return (
        scores["miou"] >= max(TARGET_MIOU, scores["copy_miou"] + TARGET_LEAD)
        and min(scores["follows_example"], scores["follows_text"]) >= TARGET_FOLLOWS
    )


def main(folder: Path) -> None:
    started = time.monotonic()
    prepare(folder)
    scores = {name: train_and_score(folder, name, share) for name, share in HOLE_SHARES.items()}
    minutes = (time.monotonic() - started) / 60
    summary = {**scores["block-masks"], "random_masks_only": scores["random-masks"]}
    folder.with_suffix(".json").write_text(text := json.dumps(summary, indent=2) + "\n")
    print(f"\n{text}Written to {folder}.json after {minutes:.0f} min. See {folder / 'block-masks.png'}")
    if not reaches_targets(scores["block-masks"]):
        sys.exit("The model misses a target.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
