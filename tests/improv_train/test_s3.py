import subprocess
import sys

import fsspec
import pytest

import improv_train as api
from improv_train import loader
from improv_train.checkpoint import Checkpoint
from tests.improv_train.figures import sample_files, write_dataset, write_tar
from tests.improv_train.test_cli import improv


def uploaded(folder, url):
    fsspec.filesystem("s3", skip_instance_cache=True).put(f"{folder}/", url, recursive=True)
    return url


def test_every_command_reads_a_bucket_as_it_reads_a_folder(s3_bucket, tmp_path, monkeypatch):
    folder = write_dataset(tmp_path / "D", [range(4)], [range(4, 6)])
    url = uploaded(folder, f"{s3_bucket}/improv-listed")
    for data, out in (folder, tmp_path / "local"), (url, tmp_path / "remote"):
        monkeypatch.setattr(loader, "loader_workers", lambda device, remote=data == url: int(remote))
        for command in (
            "fit-vqgan {data} --out {out}/V --steps 2",
            "tokenize {data} --vqgan {out}/V --crops 1",
            "train {data}:2 --out {out}/R --preset tiny --steps 1",
            "train {data} --out {out}/fresh --preset tiny --steps 1 --on-the-fly",
        ):
            result = improv(command, data=data, out=out)
            assert result.exit_code == 0, result.output
    for run in "R", "fresh":
        assert (
            Checkpoint(tmp_path / "remote" / run).history() == Checkpoint(tmp_path / "local" / run).history()
        )
    assert len(fsspec.filesystem("s3", skip_instance_cache=True).glob(f"{url}/tokens/*/*.arrow")) == 2


def test_changed_img2dataset_shard_in_a_bucket_is_redone(s3_bucket, tmp_path, vqgan, views):
    for seeds, reused in (range(2), 0), (range(2), 1), (range(3), 0):
        write_tar(tmp_path / "00000.tar", sample_files(seeds, "jpg"))
        summary = api.tokenize(uploaded(tmp_path, f"{s3_bucket}/improv-loose"), vqgan, views)
        assert (summary.images, summary.shards_reused) == (len(seeds), reused)
    with pytest.raises(api.UsageError, match="absent is not a folder"):
        api.tokenize(f"{s3_bucket}/absent", vqgan, views)


def test_missing_s3fs_gives_the_line_that_installs_it():
    script = (
        "import sys; sys.modules['s3fs'] = None; from improv_train.storage import locate; locate('s3://a/b')"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert '-m pip install "s3fs>=' in result.stderr
