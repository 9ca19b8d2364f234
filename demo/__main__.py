"""Papers to dataset to tokens to model to picture: `python -m demo FOLDER [SOURCE]`."""

import hashlib
import os
import sys
from pathlib import Path

import numpy as np

from demo.commands import run
from demo.pictures import TASKS, random_crop
from demo.sample_papers import write_papers

PROMPT_SEED = 1000  # no sample paper has it, so the model has not seen these crops


def write_prompt(folder: Path) -> list[str | Path]:
    """An example of segmentation and a query; returns the arguments of `improv prompt` that name them."""
    rng, task = np.random.default_rng(PROMPT_SEED), TASKS["segment"]
    images = (*task.pair(random_crop("an astronaut", rng)), random_crop("a cup of coffee", rng))
    paths = [folder / f"{name}.png" for name in ("example-input", "example-output", "query")]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    text = task.caption.format("a cup of coffee") + "."
    return ["--example", paths[0], paths[1], "--query", paths[2], "--text", text]


def main(root: Path, source: str | None = None) -> None:
    if source is None:
        write_papers(root / "papers")
        folder, source = root, str(root / "papers")
    else:  # in a folder of its own, so that it mixes with no other source
        source = os.path.expanduser(source)  # noqa: PTH111 - it may be a URL
        folder = root / f"own-{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}"
    dataset = folder / "dataset"
    # A few papers could all fall into validation, so the trainer holds out a share of the figures instead.
    run("s2cv", "build", source, "--out", dataset, "--val-share", "0")

    # Each step refuses to overwrite what came of other data, and the source may have gained papers.
    state = hashlib.sha256((dataset / "dataset.json").read_bytes()).hexdigest()[:6]
    vqgan, model = folder / f"vqgan-{state}", folder / f"run-{state}"
    run("improv", "fit-vqgan", dataset, "--out", vqgan)
    run("improv", "tokenize", dataset, "--vqgan", vqgan)
    run("improv", "train", dataset, "--out", model, "--preset", "tiny", "--vqgan", vqgan)
    run("improv", "prompt", model, *write_prompt(folder), "--out", folder / "answer.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:3])
