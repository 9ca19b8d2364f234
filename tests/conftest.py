import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.s3_server import s3_server

os.environ["IMPROV_DEVICE"] = "cpu"  # only there are results exact; test_devices.py tries the GPU
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The real papers and recorded replies, which cannot be redistributed with the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("needs the real papers and recorded replies in ../shared")
    return folder


@pytest.fixture(scope="session")
def s3_bucket(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as bucket:
        yield bucket
