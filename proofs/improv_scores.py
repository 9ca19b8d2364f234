"""Scores a trained model on scenes that no paper shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from improv_train import Prompter
from improv_train.evaluation.metrics import mse
from improv_train.evaluation.sheet import draw_sides
from improv_train.improv.templates import fill
from proofs.improv_tasks import TASKS, picture_of, random_scene
from proofs.scenes import Scene

PAIRS_STREAM, TRIALS_STREAM = 1, 2  # the papers' is 0
PAIRS, TRIALS = 500, 200


@dataclass(frozen=True)
class Trial:
    """One query, asked for every task that it allows."""

    query: Image.Image
    examples: dict[str, tuple[Image.Image, Image.Image]]
    targets: dict[str, Image.Image]
    by_example: dict[str, Image.Image]
    by_text: dict[str, Image.Image]

    def performed(self, answer: Image.Image) -> str:
        """The task whose target the answer is nearest to. Doing nothing must not pass for any of them."""
        blank = self.query.resize((1, 1), Image.Resampling.BOX).resize(answer.size)
        options = {**self.targets, "black": Image.new("RGB", answer.size), "blank": blank, "same": self.query}
        return min(options, key=lambda task: mse(answer, options[task]))

    def follows(self, answers: dict[str, Image.Image]) -> bool:
        return all(self.performed(answer) == task for task, answer in answers.items())


def write_pairs(folder: Path) -> None:
    """Segmentation as a user's own task, in the layout that `improv eval` reads."""
    rng = np.random.default_rng((PAIRS_STREAM, 0))
    for number in range(PAIRS):
        scene = random_scene(rng)
        for side, image in ("input", scene.image), ("output", TASKS["segment"].solve(scene, scene.image)):
            path = folder / side / scene.things[0].kind / f"{number:03}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            image.save(path)


def run_trials(run: Path, count: int = TRIALS) -> Iterator[Trial]:
    """Every other query is grey, and so can be colourised too. An example comes with no text, and a text
    with no example."""
    prompter, rng = Prompter(run), np.random.default_rng((TRIALS_STREAM, 0))
    for number in range(count):
        grey, scene, other = number % 2 == 0, random_scene(rng), random_scene(rng)
        query, shown = picture_of(scene, grey), picture_of(other, grey)
        tasks = {name: task for name, task in TASKS.items() if grey or not task.needs_grey}
        examples = {name: (shown, task.solve(other, shown)) for name, task in tasks.items()}
        yield Trial(
            query,
            examples,
            targets={name: task.solve(scene, query) for name, task in TASKS.items()},
            by_example={name: prompter.prompt(query, [pair]).image for name, pair in examples.items()},
            by_text={name: prompter.prompt(query, text=_text(name, scene)).image for name in tasks},
        )


def _text(task: str, scene: Scene) -> str:
    return fill(TASKS[task].caption, scene.things[0].kind)


def draw_trials(trials: Sequence[Trial]) -> Image.Image:
    columns = ("example", "its output", "query", "by example", "by text", "target")
    return draw_sides(
        {
            f"Query {number}": [
                (task, [*pair, trial.query, trial.by_example[task], trial.by_text[task], trial.targets[task]])
                for task, pair in trial.examples.items()
            ]
            for number, trial in enumerate(trials, 1)
        },
        columns,
    )
