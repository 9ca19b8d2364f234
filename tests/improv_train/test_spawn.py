import multiprocessing
import sys
from types import ModuleType

import pytest
import torch

import improv_train as api
from improv_train import loader
from improv_train.data.mix import Mix
from improv_train.improv.batches import Batches
from improv_train.improv.text import LEARNED


@pytest.fixture
def spawning(monkeypatch):
    """As on macOS and Windows, where all that a worker needs has to be pickled."""
    monkeypatch.setattr(loader, "loader_workers", lambda device: 1)
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


def test_a_spawned_worker_makes_the_same_batch_and_leaves_the_users_script_alone(
    spawning, tokenized, vqgan, quick, tmp_path, monkeypatch
):
    script = ModuleType("__main__")
    script.__file__ = str(tmp_path / "script.py")
    (tmp_path / "script.py").write_text("raise SystemExit('the script ran again')")
    monkeypatch.setitem(sys.modules, "__main__", script)

    recipe = quick().recipe
    batches = Batches(Mix({tokenized: 1}, api.load_vqgan(vqgan).fingerprint(), recipe), recipe, LEARNED)
    (spawned,) = loader.load(batches.training, [(3, range(4))], torch.device("cpu"))
    torch.testing.assert_close(spawned, batches.training(3, range(4)), rtol=0, atol=0)
    assert sys.modules["__main__"] is script
