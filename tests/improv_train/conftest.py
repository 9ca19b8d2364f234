import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import open_clip
import pytest
import torch
import torchvision
from safetensors.torch import save_file

import improv_train as api
from improv_train import trainer
from proofs.m2oe_data import write_coco, write_visual_genome
from tests.improv_train.figures import write_dataset
from tests.improv_train.two_processes import full_precision

MIRRORS = ("IMPROV_VQGAN_URL", "IMPROV_MAE_VQGAN_URL")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path_factory):
    def refuse(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr(torch.hub, "download_url_to_file", refuse)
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


@pytest.fixture(scope="session")
def alexnet_home(tmp_path_factory):
    """Random features, under the name of the published file."""
    home = tmp_path_factory.mktemp("alexnet")
    torch.manual_seed(0)
    weights = {
        name: tensor if name.startswith("features") else torch.zeros(1).expand(tensor.shape)
        for name, tensor in torchvision.models.alexnet().state_dict().items()
    }
    path = home / "hub" / "checkpoints" / torchvision.models.AlexNet_Weights.DEFAULT.url.rpartition("/")[2]
    path.parent.mkdir(parents=True)
    torch.save(weights, path)
    return home


@pytest.fixture
def alexnet(alexnet_home, monkeypatch, no_downloads):
    monkeypatch.setenv("TORCH_HOME", str(alexnet_home))


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The random weights of a small open_clip architecture, which is named after the file."""
    path, tower = tmp_path_factory.mktemp("clip") / "Tiny-Eyes.safetensors", {"layers": 1, "width": 64}
    config = {"embed_dim": 16, "vision_cfg": tower | {"image_size": 32}, "text_cfg": tower | {"heads": 1}}
    path.with_suffix(".json").write_text(json.dumps(config))
    open_clip.add_model_config(path.with_suffix(".json"))
    torch.manual_seed(0)
    save_file(open_clip.create_model(path.stem).state_dict(), path)
    return path


@pytest.fixture(scope="session")
def coco(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("coco"), train=12, validation=8, seed=0)


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    return write_visual_genome(tmp_path_factory.mktemp("genome"), count=200, seed=0)


@pytest.fixture(scope="session")
def scene_vqgan(tmp_path_factory, coco):
    folder = tmp_path_factory.mktemp("scene_vqgan")
    api.fit_vqgan(coco, folder, api.FitSettings(steps=30, codes=32))
    return folder


@pytest.fixture(scope="session")
def brief():
    """Makes the tiny preset smaller and shorter still."""

    def preset(preset_changes=None, **changes):
        tiny = api.M2OE_PRESETS["tiny"]
        short = {"steps": 4, "batch_size": 4, "checkpoint_every": 4, "validation_images": 2, "muon": False}
        small = {
            "stack": api.Stack(16, 2, 2),
            "head_start": False,
            "recipe": replace(tiny.recipe, **short | changes),
        }
        return replace(tiny, **small | (preset_changes or {}))

    return preset


@pytest.fixture(scope="session")
def both(tmp_path_factory, coco, genome, scene_vqgan, brief):
    """A run on masks and captions."""
    folder = tmp_path_factory.mktemp("both")
    api.train_m2oe([coco, genome], folder, brief(held_out=("nut",)), vqgan=scene_vqgan)
    return folder
