"""Every job gives on an accelerator what it gives on the CPU, where all the other tests run."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

import improv_train as api
from improv_train.device import best_device
from tests.documented import ROOT
from tests.improv_train.evaluation.folders import write_pairs
from tests.improv_train.every_job import run_every_job

# In a process of its own, since the pretend device cannot be taken out again.
SCRIPT = """
import json, os, pathlib, pickle, sys
from tests.improv_train import pretend_device
kept = os.environ["IMPROV_DEVICE"] == pretend_device.NAME and pretend_device.install()
from tests.improv_train.every_job import run_every_job
folder = pathlib.Path(sys.argv[1])
print(json.dumps(run_every_job(pickle.loads((folder / "inputs").read_bytes()), folder / "device")))
"""
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


# In a GPU's half precision, a model this brief often finds another code likeliest.
@pytest.mark.parametrize(("device", "slack"), [("pretend", 0.05), pytest.param("cuda", 0.3, marks=needs_gpu)])
def test_every_job_agrees_with_the_cpu(device, slack, request, quick, brief, alexnet, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # no bfloat16
    names = "vqgan", "run", "clip", "both", "coco", "genome", "scene_vqgan"
    write_pairs(tmp_path / "pairs", each=3)
    short = {"steps": 2, "batch_size": 2, "checkpoint_every": 1, "validation_images": 2}
    inputs = {name: request.getfixturevalue(name) for name in names} | {
        "pairs": tmp_path / "pairs",
        "preset": quick(**short),
        "m2oe_preset": brief(**short, muon=True),
    }
    (tmp_path / "inputs").write_bytes(pickle.dumps(inputs))
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path],
        cwd=ROOT,
        env=os.environ | {"IMPROV_DEVICE": device},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr

    theirs, ours = json.loads(result.stdout), run_every_job(inputs, tmp_path / "cpu")
    assert np.mean(np.equal(theirs.pop("codes"), ours.pop("codes"))) > 0.95
    for name, values in ours.items():
        assert theirs[name] == pytest.approx(values, rel=0.01 if "losses" in name else slack), name


def test_a_device_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setenv("IMPROV_DEVICE", "tpu")
    with pytest.raises(api.UsageError, match="IMPROV_DEVICE is tpu, and this machine has"):
        best_device()
