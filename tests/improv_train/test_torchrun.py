import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import improv_train as api
from improv_train.checkpoint import Checkpoint
from improv_train.weights import read_weights
from tests.improv_train.test_tokens import token_files
from tests.improv_train.two_processes import M2OE_PRESET, PRESET
from tests.s3_server import free_ports


def test_two_processes_tokenize_train_stop_and_resume_like_one(tokenized, vqgan, coco, tmp_path, float32):
    shutil.copytree(tokenized, tmp_path / "data", ignore=shutil.ignore_patterns("tokens"))
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command += [
        f"--master-port={free_ports(1)[0]}",
        "-m",
        "tests.improv_train.two_processes",
        tmp_path,
        vqgan,
        coco,
    ]
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": loopback,
        "OMP_NUM_THREADS": "1",
    }
    result = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr

    assert token_files(tmp_path / "data") == token_files(tokenized)
    one, two = (
        api.train(tokenized, tmp_path / "one", PRESET)[-1],
        Checkpoint(tmp_path / "unbroken").history()[-1],
    )
    assert (two.train, two.validation) == pytest.approx((one.train, one.validation), abs=1e-4)
    # Adam hides the scale of gradients from the losses, but its moments keep it.
    moments = [read_weights(Checkpoint(tmp_path / run).path, "optimizer.0.") for run in ("one", "unbroken")]
    torch.testing.assert_close(*moments, rtol=1e-2, atol=1e-6)
    resumed = Checkpoint(tmp_path / "broken").history()[-1]
    assert resumed == two

    alone = api.train_m2oe(coco, tmp_path / "m2oe alone", M2OE_PRESET, vqgan=vqgan)[-1]
    together = Checkpoint(tmp_path / "m2oe").history()[-1]
    assert (together.train, together.validation) == pytest.approx((alone.train, alone.validation), rel=1e-3)
