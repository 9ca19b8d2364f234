import torch
from torch.utils.data import DataLoader

import improv_train as api
from improv_train.data.mix import Mix
from improv_train.improv.batches import Batches
from improv_train.improv.text import LEARNED
from improv_train.loader import _Calls, _unchanged
from improv_train.signals import outlive_stop_request


def test_a_spawned_worker_makes_the_same_batch(tokenized, vqgan, quick):
    """As on macOS and Windows, where all that a worker needs has to be pickled."""
    recipe = quick().recipe
    batches = Batches(Mix({tokenized: 1}, api.load_vqgan(vqgan).fingerprint(), recipe), recipe, LEARNED)
    (spawned,) = DataLoader(
        _Calls(batches.training),
        batch_size=None,
        sampler=[(3, range(4))],
        collate_fn=_unchanged,
        num_workers=1,
        worker_init_fn=outlive_stop_request,
        multiprocessing_context="spawn",
    )
    torch.testing.assert_close(spawned, batches.training(3, range(4)), rtol=0, atol=0)
