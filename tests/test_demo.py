"""The whole path of `make demo`, with a few steps of training."""

import json

from PIL import Image

from demo import __main__ as demo
from demo.sample_papers import GRIDS_PER_PAPER, latex_paper, pdf_paper, sample_figures
from tests.s2cv_builder.helpers import write


def test_own_papers_become_a_model_and_a_picture(tmp_path, monkeypatch):
    real_run = demo.run

    def run_briefly(program, command, *arguments):
        real_run(
            program, command, *arguments, *(["--steps", "4"] if command in ("fit-vqgan", "train") else [])
        )

    monkeypatch.setattr(demo, "run", run_briefly)
    papers = {"a.pdf": pdf_paper(sample_figures(0)), "b.tar.gz": latex_paper(sample_figures(1))}
    demo.main(tmp_path / "out", str(write(tmp_path / "my papers", papers)))

    (folder,) = (tmp_path / "out").iterdir()
    (shard,) = json.loads((folder / "dataset/dataset.json").read_text())["shards"]
    assert shard["samples"] == 2 * GRIDS_PER_PAPER
    # Takedowns find a shard's tokens by this name.
    assert list(folder.glob(f"dataset/tokens/*/{shard['sha256']}.*"))
    assert min(Image.open(folder / "answer.canvas.png").size) > 224
