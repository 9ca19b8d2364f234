"""What each process of `test_torchrun.py` does. One script, because starting a process takes seconds."""

import os
import signal
import sys
from dataclasses import replace
from multiprocessing import active_children, current_process
from pathlib import Path

import pytest
import torch

import improv_train as api
from improv_train import loader, trainer

TINY = api.PRESETS["tiny"]
# Passes of unequal size, and more processes than validation shards.
PRESET = replace(
    TINY, recipe=replace(TINY.recipe, steps=4, batch_size=7, micro_batch_size=2, checkpoint_every=4)
)


SMALL = api.M2OE_PRESETS["tiny"]
M2OE_PRESET = replace(SMALL, recipe=replace(SMALL.recipe, steps=2, batch_size=3, validation_images=3))


def full_precision(device):
    """In bfloat16, which some CPUs have, rounding depends on the number of threads and the size of a pass."""
    return torch.autocast(device.type, enabled=False)


def main(folder, vqgan, coco):
    trainer.mixed_precision = full_precision
    summary = api.tokenize(folder / "data", vqgan, api.ViewSettings(crops=3))
    assert (summary.images, summary.shards_reused) == (16, 0)
    api.train(folder / "data", folder / "unbroken", PRESET)
    api.train_m2oe(coco, folder / "m2oe", M2OE_PRESET, vqgan=vqgan)

    def signal_the_leader_and_its_workers(done, total, note):
        if done == 1:
            for process in [*active_children(), current_process()]:
                os.kill(process.pid, signal.SIGTERM)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loader, "loader_workers", lambda device: 1)
        with pytest.raises(api.ImprovError, match="saved at step 1"):
            api.train(folder / "data", folder / "broken", PRESET, progress=signal_the_leader_and_its_workers)
    api.train(folder / "data", folder / "broken", PRESET)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
