import pytest
import torch
import torchvision


@pytest.fixture(autouse=True)
def no_torch_downloads(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr(torch.hub, "download_url_to_file", refuse)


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
