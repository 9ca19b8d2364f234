import io
import json
import shutil
import tarfile
from collections import Counter
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aiohttp import web
from PIL import Image

from s2cv_builder import BuildError, UsageError, download_laion
from s2cv_builder.inputs.toml_files import read_toml
from s2cv_builder.laion.selection import LaionManifest, usable_rows
from s2cv_builder.listing.manifest import LAION_MANIFEST
from tests.documented import Terminal
from tests.s2cv_builder.helpers import photo, write


def metadata(folder, **columns):
    pq.write_table(pa.table(columns), folder / "part.parquet")
    return folder / "part.parquet"


def stored(folder):
    """The size of each image, by its caption."""
    sizes = {}
    for shard in folder.glob("*.tar"):
        with tarfile.open(shard) as tar:
            for name in (name for name in tar.getnames() if name.endswith(".json")):
                caption = json.load(tar.extractfile(name))["caption"]
                assert caption not in sizes
                sizes[caption] = Image.open(tar.extractfile(name.replace(".json", ".jpg"))).size
    return sizes


def respond(size=None, **response):
    async def handler(_):
        body = io.BytesIO()
        Image.open(io.BytesIO(photo(0))).resize(size or (96, 96)).save(body, "JPEG")
        return web.Response(body=body.getvalue(), **response)

    return handler


def test_img2dataset_gets_only_what_may_be_had(serve, tmp_path, out):
    inside = serve(pages={"/a.jpg": respond()})
    secret = write(tmp_path, {"secret.png": photo(1)}) / "secret.png"
    pages = {
        "/wide": respond((1024, 512)),
        "/small": respond((100, 150)),
        "/unsafe": respond(),
        "/noai": respond(headers={"X-Robots-Tag": "noai"}),
        "/moved": respond(status=302, headers={"Location": inside.addresses["publisher"] + "/a.jpg"}),
        "/later": respond(),
    }
    replica = serve(pages=pages)
    urls = {path[1:]: replica.addresses["publisher"] + path for path in pages}
    urls = {"file": secret.as_uri(), "private": inside.addresses["publisher"] + "/a.jpg", **urls}
    safety = ["NSFW" if name == "unsafe" else "UNLIKELY" for name in urls]
    file = metadata(tmp_path, URL=list(urls.values()), TEXT=list(urls), NSFW=safety)

    terminal = Terminal(write(tmp_path, {"wandb.py": "raise SystemExit"}), **replica.environment())
    (printed,) = terminal.follow(
        "docs/building.md", "LAION", {"metadata/": file, "1000000": 5, "--out laion": f"--out {out}"}
    )
    text = " ".join(printed.split())
    assert text.startswith("Rows: 5 selected, 2 left out 1 no_web_address 1 unsafe Disk: about 196.6 kB")
    assert text.endswith("Images: 2 stored of 5 tried")
    assert stored(out) == {"wide": (512, 256), "small": (100, 150)}
    assert inside.visits == []
    assert "/unsafe" not in replica.paths("publisher")

    replica.visits.clear()
    assert download_laion(tmp_path, out, limit=10).images == 3  # a folder that holds the shards too
    assert replica.paths("publisher") == ["/later"]
    assert set(stored(out)) == {"wide", "small", "later"}
    with pytest.raises(UsageError, match="other metadata"):
        download_laion(metadata(tmp_path, URL=[urls["wide"]], TEXT=["x"], NSFW=["UNLIKELY"]), out, limit=1)


def test_later_sets_by_their_own_columns(tmp_path):
    file = metadata(
        tmp_path,
        url=[f"https://example.org/{n}" for n in range(7)],
        Caption=["safe", "unsafe", "unknown", "out", " ", "safe too", "past the limit"],
        punsafe=[0.01, 0.5, None, 0.0, 0.0, 0.0, 0.9],
        Opt_Out=[False, False, False, True, False, None, False],
    )
    left_out = Counter()
    (table,) = usable_rows([file], read_toml(LAION_MANIFEST, LaionManifest), 2, left_out)
    assert table["caption"].to_pylist() == ["safe", "safe too"]
    assert left_out == {"unsafe": 2, "opted_out": 1, "no_caption": 1}


def test_metadata_without_a_safety_column_is_refused(replica, tmp_path, out):
    with pytest.raises(UsageError, match="no row is known to be safe"):
        download_laion(metadata(tmp_path, URL=[replica.addresses["publisher"]], TEXT=["a"]), out, limit=1)


def test_too_little_disk_is_refused_before_any_download(replica, tmp_path, out, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    file = metadata(tmp_path, URL=[replica.addresses["publisher"]], TEXT=["a"], NSFW=["UNLIKELY"])
    with pytest.raises(BuildError, match="needs about"):
        download_laion(file, out, limit=1)
    assert replica.visits == []
