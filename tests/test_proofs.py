"""The judge of `make proof-improv`, which no answer may pass without doing the task."""

import numpy as np
import pytest
from PIL import Image

from proofs.improv_scores import Trial
from proofs.improv_tasks import TASKS, picture_of, random_scene


@pytest.mark.parametrize("seed", range(10))
def test_only_the_task_itself_counts_as_following(seed):
    scene = random_scene(np.random.default_rng(seed))
    query = picture_of(scene, grey=True)
    targets = {name: task.solve(scene, query) for name, task in TASKS.items()}
    trial = Trial(query, {}, targets, {}, {})
    assert trial.follows(targets)
    for task, idle in (
        ("colourise", query),
        ("colourise", Image.new("RGB", query.size, (170, 170, 170))),
        ("outline", Image.new("RGB", query.size)),
        ("outline", targets["segment"]),
    ):
        assert not trial.follows(targets | {task: idle})
