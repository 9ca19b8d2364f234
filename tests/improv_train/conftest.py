import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import improv_train as api
from improv_train import trainer
from tests.improv_train.figures import write_dataset
from tests.improv_train.two_processes import full_precision

MIRRORS = ("IMPROV_VQGAN_URL", "IMPROV_MAE_VQGAN_URL")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path_factory.mktemp("torch")))
    for variable in MIRRORS:
        monkeypatch.setenv(variable, "no-such-url")


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(trainer, "mixed_precision", full_precision)


@pytest.fixture(scope="session")
def views():
    return api.ViewSettings(crops=3)


@pytest.fixture(scope="session")
def vqgan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vqgan")
    dataset = write_dataset(folder / "dataset", train=[range(12)])
    api.fit_vqgan(dataset, folder, api.FitSettings(steps=100, codes=32))
    return folder


@pytest.fixture(scope="session")
def other_vqgan(tmp_path_factory, vqgan):
    folder = tmp_path_factory.mktemp("other_vqgan")
    api.fit_vqgan(vqgan / "dataset", folder, api.FitSettings(steps=1, codes=32))
    return folder


@pytest.fixture(scope="session")
def tokenized(tmp_path_factory, vqgan, views):
    """Shared between tests. One that changes it takes `dataset`."""
    folder = write_dataset(tmp_path_factory.mktemp("dataset"), [range(6), range(6, 12)], [range(12, 16)])
    api.tokenize(folder, vqgan, views)
    return folder


@pytest.fixture
def dataset(tokenized, tmp_path):
    return shutil.copytree(tokenized, tmp_path / "dataset")


@pytest.fixture(scope="session")
def quick():
    """Makes the tiny preset shorter still."""

    def preset(**changes):
        tiny = api.PRESETS["tiny"]
        recipe = replace(tiny.recipe, **{"steps": 6, "batch_size": 4, "checkpoint_every": 2} | changes)
        return replace(tiny, recipe=recipe)

    return preset


@pytest.fixture(scope="session")
def run(tmp_path_factory, tokenized, quick):
    folder = tmp_path_factory.mktemp("run")
    api.train(tokenized, folder, quick(steps=60, checkpoint_every=30))
    return folder


@pytest.fixture
def replies(monkeypatch, no_downloads):
    """A queue of (status, body, declared length) that stands in for the download host."""
    queue = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = queue.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for variable in MIRRORS:
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}/checkpoint")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield queue
        server.shutdown()
