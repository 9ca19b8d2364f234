"""Made-up papers whose figures show the tasks. Only a caption may say which, and a third do not."""

from pathlib import Path

import numpy as np

from demo.pictures import png_bytes
from demo.sample_papers import SampleFigure, latex_paper
from improv_train.improv.layout import ONE_BY_TWO, TWO_BY_TWO
from improv_train.improv.templates import fill
from proofs.improv_tasks import TASKS, picture_of, random_scene

FIGURES_PER_PAPER = 20
SINGLE_ROW_SHARE = 0.35
GREY_SHARE = 0.35  # of the inputs of tasks that take colour too, so that grey does not give the task away
VAGUE_SHARE = 0.5  # of the captions of figures with two rows
VAGUE_CAPTIONS = ("Qualitative results.", "More examples.", "Results of our method on the test set.")
PAPERS_STREAM = 0  # keeps these scenes apart from those that are evaluated on


def figure(rng: np.random.Generator) -> SampleFigure:
    task = TASKS[rng.choice(list(TASKS))]
    layout, rows = (ONE_BY_TWO, 1) if rng.random() < SINGLE_ROW_SHARE else (TWO_BY_TWO, 2)
    cells = []
    for _ in range(rows):
        scene = random_scene(rng)
        given = picture_of(scene, grey=task.needs_grey or rng.random() < GREY_SHARE)
        cells += [given, task.solve(scene, given)]
    vague = rows > 1 and rng.random() < VAGUE_SHARE
    caption = rng.choice(VAGUE_CAPTIONS) if vague else fill(task.caption, scene.things[0].kind)
    return SampleFigure([png_bytes(layout.arrange(cells))], "png", caption)


def write_papers(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rng = np.random.default_rng((PAPERS_STREAM, number))
        # From LaTeX, a figure keeps the white above and below a single row, which a 1x2 prompt has too.
        paper = latex_paper([figure(rng) for _ in range(FIGURES_PER_PAPER)])
        (folder / f"paper-{number:04d}.tar.gz").write_bytes(paper)
