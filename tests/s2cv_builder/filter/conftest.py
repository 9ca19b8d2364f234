import pytest
from typer.testing import CliRunner

from s2cv_builder import BuildSettings, ExtractSettings, RunOptions, build
from s2cv_builder.cli import app
from tests.s2cv_builder.filter.pictures import paper
from tests.s2cv_builder.helpers import write


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    return write(tmp_path_factory.mktemp("papers"), {f"{seed}.pdf": paper(seed) for seed in range(4)})


def built(sources, folder, keep):
    build(sources, folder, BuildSettings(ExtractSettings(max_side_px=512), keep), RunOptions(workers=1))
    return folder


@pytest.fixture(scope="session")
def filtered(sources, tmp_path_factory):
    return built(sources, tmp_path_factory.mktemp("filtered"), "images")


@pytest.fixture(scope="session")
def unfiltered(sources, tmp_path_factory):
    return built(sources, tmp_path_factory.mktemp("unfiltered"), "all")


@pytest.fixture
def command():
    return lambda *arguments: (
        CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    )
