import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from msgspec.structs import replace

from s2cv_builder import BuildError, BuildSettings, UsageError
from s2cv_builder.dataset.folder import open_for_writing
from s2cv_builder.dataset.store import Store
from s2cv_builder.dataset.tables import FIGURES, ROWS_PER_GROUP, write_table
from s2cv_builder.gallery.server import serve_gallery
from s2cv_builder.inputs.labels import read_corrections
from tests.s2cv_builder.helpers import S2CV, write
from tests.s2cv_builder.written_dataset import (
    CATS,
    LOST,
    ROWS,
    SAMPLES,
    done,
    figure,
    small_dataset,
    write_dataset,
)

KEYS = [row.key for row in ROWS]


def listed(url, **query):
    return requests.get(f"{url}api/figures", query).json()["figures"]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ({}, [1, 3, 6, 4, 0, 2, 5]),
        ({"order": "paper"}, [0, 1, 2, 3, 4, 5, 6]),
        ({"page": 9}, [1, 3, 6, 4, 0, 2, 5]),
        ({"text": "MASKS"}, [3, 4, 0]),
        ({"text": "masks counting"}, [0]),  # one word from the caption, one from the title
        ({"text": "(über"}, [3]),
        ({"text": ".*"}, []),
        ({"text": "1901.00001"}, [1, 0, 2]),
        ({"text": KEYS[4]}, [4]),
        ({"venue": "ECCV"}, [3, 4, 5]),
        ({"year": 2019, "verdict": "kept"}, [6, 0]),
        ({"verdict": "dropped"}, [1, 4, 2, 5]),
        ({"verdict": "image"}, [3, 6, 4, 0]),
        ({"verdict": "plot"}, [1, 2]),
        ({"verdict": "duplicate"}, [4]),
        ({"verdict": "labelled"}, []),
    ],
)
def test_search_and_order(url, query, rows):
    assert [KEYS.index(found["key"]) for found in listed(url, **query)] == rows


def test_doubt_is_measured_from_the_datasets_own_threshold(out):
    dataset = small_dataset(out)
    dataset.index.settings["threshold"] = 0.92
    dataset.save_index()
    with serve_gallery(out) as url:
        assert [found["score"] for found in listed(url)[:3]] == [0.9, 0.98, 0.7]


def test_links_are_to_web_pages_only(out):
    papers = [
        done("a", arxiv_id="cs/0101001", url="https://example.org/source.tar.gz"),
        done("b", url="HTTP://example.org/b.pdf"),
        done("c", url="s3://bucket/c.pdf", doi="10.1/<c>#1"),
        done("d", url="javascript:alert('https://')"),
    ]
    write_dataset(out, [figure(paper, 0, "", 1.0) for paper in papers])
    with serve_gallery(out) as url:
        assert [found["link"] for found in listed(url)] == [
            "https://arxiv.org/abs/cs/0101001",
            "HTTP://example.org/b.pdf",
            "https://doi.org/10.1/%3Cc%3E%231",
            None,
        ]


@pytest.mark.parametrize("remote", [False, True])
def test_pictures_and_corrections_on_disk_and_on_s3(out, request, remote):
    folder = f"{request.getfixturevalue('s3_bucket')}/gallery" if remote else out
    store = small_dataset(folder).store
    with serve_gallery(folder) as url:
        for _, row, png in SAMPLES:
            assert requests.get(f"{url}pictures/{row.key}").content == (png or row.thumbnail or b"")
        requests.put(f"{url}api/corrections/{KEYS[1]}/true")
    assert store.read("corrections.csv").decode() == f"key,has_image\n{KEYS[1]},true\n"


def test_a_thumbnail_beyond_the_first_row_group(out):
    dataset = small_dataset(out)
    rows = [replace(ROWS[1], key=f"k{n}", thumbnail=b"%d" % n) for n in range(ROWS_PER_GROUP + 2)]
    write_table(dataset.store, dataset.figure_tables[1], FIGURES, rows)
    with serve_gallery(out) as url:
        assert requests.get(f"{url}pictures/{rows[-1].key}").content == rows[-1].thumbnail


def test_a_changed_dataset_never_shows_the_wrong_picture(url, out):
    write_table(Store(out), "figures/000000.parquet", FIGURES, ROWS[1:])
    write(out, {"val/000001.tar": bytes(10_000)})
    for path, message in [
        (f"pictures/{KEYS[0]}", "has changed: start the gallery again"),
        ("api/figures?text=zebra", "has changed: start the gallery again"),
        (f"pictures/{KEYS[6]}", "val/000001.tar does not hold"),
    ]:
        reply = requests.get(url + path)
        assert reply.status_code == 500
        assert message in reply.text


def test_no_correction_is_lost(url, out):
    with ThreadPoolExecutor(len(KEYS)) as threads:
        list(threads.map(requests.put, [f"{url}api/corrections/{key}/false" for key in KEYS]))
    with serve_gallery(out) as second:
        requests.delete(f"{second}api/corrections/{KEYS[0]}")
        requests.put(f"{url}api/corrections/{KEYS[1]}/true")
        labels = [found["label"] for found in listed(second, order="paper")]
    assert labels == [None, True, False, False, False, False, False]


def test_corrections_in_a_file_that_a_spreadsheet_saved(out, tmp_path):
    small_dataset(out)
    write(tmp_path, {"mine.csv": f"\ufeffKey;Has image\r\n{KEYS[2]};TRUE\r\n;\r\n"})
    with serve_gallery(out, corrections=tmp_path / "mine.csv") as url:
        assert [found["key"] for found in listed(url, verdict="labelled")] == [KEYS[2]]
        requests.delete(f"{url}api/corrections/{KEYS[2]}")
        requests.put(f"{url}api/corrections/{KEYS[2]}/false")
    assert (tmp_path / "mine.csv").read_text() == f"key,has_image\n{KEYS[2]},false\n"
    assert not (out / "corrections.csv").exists()


def test_corrections_in_an_object_store_are_saved_and_read_there(out, monkeypatch):
    small_dataset(out)
    monkeypatch.chdir(out)
    with serve_gallery(out, corrections=(file := "memory://bucket/mine.csv")) as url:
        requests.put(f"{url}api/corrections/{KEYS[2]}/true")
    assert Store("memory://bucket").exists("mine.csv")
    assert read_corrections([file]) == {KEYS[2]: True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,age\n", "needs a header"),
        ("key,has_image\na,maybe\n", "line 2: has_image must be true or false"),
        ("key,has_image\na\n", "would write over the rest"),
        ("key,has_image,note\na,true,keep this\n", "would write over the rest"),
        ("# my labels\nkey,has_image\na,true\n", "would write over the rest"),
        (b"\xff", "not UTF-8"),
    ],
)
def test_a_file_that_a_click_would_damage_is_refused(out, content, cause):
    small_dataset(out)
    write(out, {"corrections.csv": content})
    with pytest.raises(UsageError, match=cause), serve_gallery(out):
        pass


@pytest.mark.parametrize(
    ("request_line", "status"),
    [
        ("GET api/figures?page=0", 400),
        ("GET api/figures?year=99999999999999999999", 400),
        ("GET api/figures?colour=red", 400),
        ("GET pictures/unknown", 404),
        ("GET dataset.json", 404),
        ("PUT api/corrections/unknown/true", 404),
        (f"POST api/corrections/{KEYS[0]}/true", 405),
        (f"OPTIONS api/corrections/{KEYS[0]}/true", 405),
    ],
)
def test_a_wrong_request(url, out, request_line, status):
    method, path = request_line.split()
    assert requests.request(method, url + path).status_code == status
    assert not (out / "corrections.csv").exists()


def test_it_listens_on_loopback_and_answers_only_to_its_own_name(url):
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == urlsplit(url).port] == ["127.0.0.1"]
    for host, status in ("localhost:9", 200), ("example.org", 403), ("localhost.example.org", 403):
        assert requests.get(f"{url}api/figures", headers={"Host": host}).status_code == status


def test_what_stops_it_from_starting(url, out, tmp_path):
    with open_for_writing(Store(tmp_path / "new"), BuildSettings()):
        pass
    write_dataset(tmp_path / "cut", [figure(CATS, 0, "", 1.0)])
    write(tmp_path / "cut", {"figures/000000.parquet": "PAR1"})
    for arguments, message in [
        ((tmp_path,), "is not a dataset"),
        ((tmp_path / "new",), "has no figures yet"),
        ((tmp_path / "cut",), "figures/000000.parquet is damaged"),
        ((out, urlsplit(url).port), "Address already in use"),
        ((out, 70_000), "the port must be from 0 to 65535"),
    ]:
        with pytest.raises(BuildError, match=message), serve_gallery(*arguments):
            pass


def test_a_dataset_without_figures(out):
    write_dataset(out, [], [LOST])
    with serve_gallery(out) as url:
        assert listed(url) == listed(url, text="a", verdict="kept", year=2018) == []
        assert requests.get(f"{url}api/dataset").json()["choices"]["verdict"][0] == ["kept", 0]


def test_the_command_opens_a_browser_and_stops_cleanly(out):
    small_dataset(out)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"BROWSER": "echo opened %s"}
    with subprocess.Popen([*S2CV, "gallery", out], env=environment, **pipes) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            assert process.stdout.readline() == f"opened {url}\n"
            assert len(listed(url)) == len(ROWS)
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.wait(), process.stderr.read()) == (0, "")
