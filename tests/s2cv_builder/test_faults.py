"""A build is stopped in every way, and the same command ends in the same samples."""

# ruff: noqa: B023 - each condition is used up within its own turn of the loop

import errno
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import time
from itertools import count

import psutil
import pytest

from s2cv_builder import BuildError, RunOptions, Services, build, pack, status
from s2cv_builder.dataset import store
from s2cv_builder.dataset.folder import open_for_writing
from s2cv_builder.dataset.pack import known_papers, pack_staged
from s2cv_builder.run import Run
from tests.replica import Entry
from tests.s2cv_builder.helpers import (
    CVPR_MANIFEST,
    S2CV,
    SMALL,
    cvpr_manifest,
    figures,
    on_arxiv,
    papers,
    pdf,
    s2cv,
    samples,
    source,
    start_build,
    wait_until,
    write,
)
from tests.s2cv_builder.reader import Reader

KILLS = 50


def staged(out):
    return len(list(out.glob("staging/*.staged")))


def mixed_library(size):
    """Every route, with walls, missing copies and pictures that come twice."""
    kinds = [
        lambda n: {"arxiv_id": f"1901.{n:05d}", "categories": ("cs.LG",), "versions": 2},
        lambda n: {"arxiv_id": f"1902.{n:05d}", "source": source(n), "venue": "arXiv.org"},
        lambda n: {"arxiv_id": f"1903.{n:05d}", "categories": ("cs.LG",), "in_bucket": False},
        lambda n: {"proceedings": "CVPR2019"},
        lambda n: {"link": f"/{n}.pdf"},
        lambda n: {"link": f"/challenge/{n}.pdf"} if n % 4 == 1 else {},
    ]
    return [Entry(f"Paper {n}", pdf(n % (size - 6)), **kinds[n % len(kinds)](n)) for n in range(size)]


def test_fifty_kills_under_faults_end_in_the_samples_of_a_clean_run(serve, tmp_path, out):
    replica = serve(*mixed_library(300), page_size=10)
    write(tmp_path, {"a.toml": CVPR_MANIFEST, "b.toml": 'prefer = "latex"\n[arxiv]\ncategories = ["cs.CV"]'})
    sources, options = [tmp_path / "a.toml", tmp_path / "b.toml"], RunOptions(workers=1)
    services = replica.services(stall_s=1.0)
    build(sources, tmp_path / "clean", SMALL, services=services)

    replica.fault_rate, replica.latency_s = 0.2, 0.01
    dice, progress_at_kill = random.Random(0), []
    for kill in range(KILLS):
        before, visits = staged(out), len(replica.visits)
        process = start_build(sources, out, SMALL, options, services=services)
        # Counted in work rather than seconds, so that the kills spread over the build on any machine.
        if kill % 3:
            wait_until(lambda: staged(out) > before or process.poll() is not None)
        else:
            wait_until(lambda: len(replica.visits) > visits or process.poll() is not None)
        time.sleep(dice.uniform(0, 0.02))
        children = psutil.Process(process.pid).children() if process.poll() is None else []
        process.kill()
        assert process.wait() == -signal.SIGKILL
        wait_until(lambda: not any(map(is_alive, children)))
        assert staged(out) >= before
        progress_at_kill.append(staged(out))
    assert len(set(progress_at_kill)) > KILLS / 2

    build(sources, out, SMALL, services=services)
    faults = [visit.fault for visit in replica.visits if visit.fault]
    assert len(set(faults)) == 9
    assert figures(out) == figures(tmp_path / "clean")
    assert len(samples(out)) > 3 * 200
    assert without_urls(samples(out)) == without_urls(samples(tmp_path / "clean"))
    assert status(out).dataset.papers_done == status(tmp_path / "clean").dataset.papers_done
    assert not list(out.rglob("*.partial"))
    assert staged(out) == 0


def without_urls(members):
    """A paper whose best route fails five times running comes by the next."""
    return {name: re.sub(rb'"url":"[^"]*"', b"", content) for name, content in members.items()}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def unpacked(replica, tmp_path, out, monkeypatch):
    """The papers of a build that has been staged in `out`, and not packed."""
    folder = write(tmp_path / "in", {f"{n}.pdf": pdf(n % 7) for n in range(8)} | {"bad.pdf": "<html>"})
    with monkeypatch.context() as patch:
        patch.setattr(Run, "pack", lambda _: None)
        build(folder, out, SMALL)
    return folder


class Killed(BaseException):
    pass


def test_packing_can_stop_at_any_write(unpacked, tmp_path, out, monkeypatch):
    def pack_small(folder):
        with open_for_writing(store.Store(folder), None) as dataset:
            pack_staged(
                dataset, {each.paper_id: each for each in known_papers(dataset)}.values(), shard_bytes=10**5
            )

    def stop_after(writes):
        def counted(original):
            def call(*arguments):
                nonlocal writes
                if (writes := writes - 1) < 0:
                    raise Killed
                return original(*arguments)

            return call

        monkeypatch.setattr(store.Store, "write", counted(store.Store.write))
        monkeypatch.setattr(store.Store, "remove", counted(store.Store.remove))

    clean = shutil.copytree(out, tmp_path / "clean")
    pack_small(clean)
    assert len(status(clean).dataset.shards) > 2
    for writes in count():
        copy = shutil.copytree(out, tmp_path / f"stopped-{writes}")
        stop_after(writes)
        try:
            pack_small(copy)
            break
        except Killed:
            pass
        finally:
            monkeypatch.undo()
        rows = figures(copy) if list(copy.glob("figures/*")) else []
        assert all((copy / row["shard"]).exists() for row in rows if row["kept"])
        pack_small(copy)
        assert (samples(copy), figures(copy), papers(copy)) == (samples(clean), figures(clean), papers(clean))
    assert writes > 15


def test_a_damaged_staged_paper_is_named_and_built_again(unpacked, out):
    victim = max(out.glob("staging/*"), key=lambda path: path.stat().st_size)
    victim.write_bytes(victim.read_bytes()[:-50] + bytes(50))
    with pytest.raises(BuildError, match=f"{victim.name} is damaged"):
        pack(out)
    victim.unlink()
    assert build(unpacked, out, SMALL).dataset.figures_found == 8
    assert len(samples(out)) == 7 * 3


@pytest.mark.parametrize("writes_left", [4, 9, 12])
def test_a_full_disk_is_one_line_and_loses_nothing(serve, tmp_path, out, monkeypatch, writes_left):
    services, options = serve(*on_arxiv(6)).services(), RunOptions(look_up_licences=False)
    writes = count()

    def fsync(_):
        if next(writes) >= writes_left:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(BuildError, match="No space left on device"):
            build(cvpr_manifest(tmp_path), out, SMALL, options, services=services)
    assert not list(out.rglob("*.partial"))
    build(cvpr_manifest(tmp_path), out, SMALL, options, services=services)
    assert len(samples(out)) == 6 * 3


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_running_build_shows_its_status_refuses_a_second_and_stops_cleanly(
    serve, tmp_path, out, monkeypatch, stop
):
    replica = serve(*on_arxiv(3), Entry("Wall", link="/xplore/1", year=2011))
    replica.script["arxiv_bucket"].append("stall")
    arguments = ["build", cvpr_manifest(tmp_path), "--out", out, "--no-licence-lookup"]
    monkeypatch.setattr(Services, "from_environment", replica.services)
    run = Reader(tmp_path).run
    with subprocess.Popen([*S2CV, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            expected = {"done": 2, "blocked": 1, "pending": 1}
            wait_until(lambda: (out / "progress.json").exists() and status(out).progress.papers == expected)
            shown = run("s2cv status dataset")
            second = s2cv(*arguments, replica=replica)
        finally:
            process.send_signal(stop)
        errors = process.stderr.read()
    assert "building: 3 of 4 papers" in shown
    assert "1 blocked" in shown
    assert (second.returncode, second.stderr) == (1, f"error: another process is writing to {out}\n")
    assert (process.returncode, errors) == (
        130,
        "Stopped. Finished papers are saved, and the same command resumes.\n",
    )
    assert "with 1 listed papers to go" in run("s2cv status dataset")

    assert pack(out).figures_kept == 2
    replica.visits.clear()
    assert "Papers:  3 done, 1 failed" in run(shlex.join(["s2cv", *map(str, arguments)]))
    assert len([visit for visit in replica.visits if visit.path.endswith(".pdf")]) == 1
    assert "No build is under way" in run("s2cv status dataset")
