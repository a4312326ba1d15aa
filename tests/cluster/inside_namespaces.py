"""Run by test_on_ray.py, in a network and among processes of its own."""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address

import psutil
import pytest
import ray
from manual import commands
from ray.cluster_utils import Cluster
from store.archive import clip, holdings, photo, small_vocabulary

from resight import ClusterError, Index
from resight.cluster import extraction
from resight.scoring import scan

PHOTOS = 30


@pytest.fixture(scope="module", autouse=True)
def loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"] and os.getpid() == 1
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for seed in range(PHOTOS):
        photo(folder / f"{seed:02}.png", seed, 20)
    clip(folder / "film.mp4", [3, 50], shapes=20)
    shutil.copy(folder / "03.png", folder / "zz copy.png")
    (folder / "broken.jpg").write_bytes(b"not a picture")
    return folder


@pytest.fixture(scope="module")
def alone(media, tmp_path_factory):
    index = Index.open(tmp_path_factory.mktemp("alone"), create=True, vocabulary=small_vocabulary())
    index.add(media)
    return index


@pytest.fixture(scope="module")
def address():
    node = {"num_cpus": 1, "object_store_memory": 100 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster.address
    ray.shutdown()
    cluster.shutdown()


def workers(title):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * " ".join(process.cmdline()).startswith(f"ray::{title}")
    return found


def listening():
    return {ip_address(own.laddr.ip) for own in psutil.net_connections("tcp") if own.status == psutil.CONN_LISTEN}


def test_a_local_cluster_listens_only_on_loopback_and_gives_the_same_answer(alone, media):
    command = [sys.executable, "-m", "resight", "search", media / "03.png", "--index", alone.path, "--json"]
    addresses = set()
    with subprocess.Popen([*command, "--cluster", "local", "--top", "3"], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            addresses |= listening()
            time.sleep(0.5)
        hits = json.load(process.stdout)["hits"]
    assert [(hit["id"], hit["score"]) for hit in hits] == [
        (hit.id, hit.score) for hit in alone.search(media / "03.png", 3)
    ]
    assert addresses and all((getattr(own, "ipv4_mapped", None) or own).is_loopback for own in addresses)


def test_an_address_without_a_cluster_is_refused_at_once(alone):
    for wrong, reason in {"127.0.0.1:9": "no cluster answers", "head": "HOST:PORT"}.items():
        with pytest.raises(ClusterError, match=reason):
            Index.open(alone.path, cluster=wrong)


def test_each_file_is_there_once_though_a_worker_is_killed(address, alone, media, tmp_path):
    index, killed = Index.open(tmp_path / "index", True, vocabulary=small_vocabulary(), cluster=address), []

    def kill_a_busy_worker(_):
        for worker in workers("_extract"):
            with suppress(psutil.Error):
                if not killed and worker.children():
                    worker.kill()
                    killed.append(worker)

    report = index.add(media, progress=kill_a_busy_worker)
    assert killed and len(ray.nodes()) == 2
    assert [problem.path.name for problem in report.problems] == ["broken.jpg"]
    assert holdings(index.path) == holdings(alone.path) and index.check() == []
    assert {path.suffix for path in index.path.iterdir()} == {".columns", ".lock", ".segment", ".sqlite"}
    assert index.add(media).unchanged == PHOTOS + 2


def test_a_task_whose_workers_keep_dying_is_halved_down_to_its_files(address, media, tmp_path, monkeypatch):
    def dying_on_one_file(order, jobs, contents):
        from resight.cluster import extraction

        return os._exit(1) if "01.png" in [job.name for job in jobs] else extraction._extract(order, jobs, contents)

    monkeypatch.setattr(extraction, "_extract", dying_on_one_file)
    monkeypatch.setattr(extraction, "_RETRIES", 0)
    index = Index.open(tmp_path / "index", True, vocabulary=small_vocabulary(), cluster=address)
    report = index.add(media / "00.png", media / "01.png")
    assert (report.extracted, [problem.path.name for problem in report.problems], index.check()) == (1, ["01.png"], [])


@pytest.mark.parametrize("small", [scan.SMALL, 10])
def test_shards_rank_as_one_machine_does_also_after_a_kill_and_a_commit(
    address, alone, media, tmp_path, monkeypatch, small
):
    monkeypatch.setattr(scan, "SMALL", small)
    local = Index.open(shutil.copytree(alone.path, tmp_path / "index"))
    local.add(*(photo(tmp_path / f"{seed}.png", seed, 21) for seed in (3, 60)))
    local.remove(media / "05.png")
    assert local.info().segments == 2
    with Index.open(local.path, cluster=address) as spread:
        expected = local.search(media / "03.png")
        assert spread.search(media / "03.png") == expected and sum(hit.verified for hit in expected) == 4
        holders = workers("ShardHolder")
        assert len(holders) == 2
        if small == 10:
            with ThreadPoolExecutor(1) as thread:
                during = thread.submit(spread.search, media / "03.png")
                holders[0].kill()
                assert during.result() == expected
            assert holders[0].pid not in [holder.pid for holder in workers("ShardHolder")]
            local.compact()
            assert spread.search(media / "03.png") == expected
            ray.kill(spread._searchers._holders.actors[0])
            with pytest.raises(ClusterError, match="partial"):
                spread.search(media / "03.png")
    assert psutil.wait_procs(workers("ShardHolder"), timeout=60)[1] == []


def test_the_commands_of_the_page_run(address, media, command, tmp_path):
    names = {"/archive": media / "03.png", "logo.jpg": media / "03.png", "/shared/archive.index": tmp_path / "index"}
    names |= {"auto": address, "coordinator:6379": address}
    indexing, searching, _ = (own for own in commands("scaling.md") if "--cluster" in own)
    assert command(*(names.get(word, word) for word in indexing)).status == 0
    assert "Found in 1 photo" in command(*(names.get(word, word) for word in searching)).out
