"""Jobs on a real Ray cluster of two nodes, on loopback."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from subprocess import PIPE

import psutil
import pyarrow.parquet
import pytest

from befund import BefundError
from befund.jobs.cluster import PRIVATE_ENVIRONMENT, connected
from befund.jobs.job import Part
from befund.jobs.parts import PartFolder
from befund.jobs.ray_data import PartWriter, size_pool
from befund.jobs.scoring import Scoring
from befund.runtime import Device
from tests.archives import (
    MARKER,
    crashing_on,
    files_below,
    parts_in,
    started,
    wait_for,
    write_archive_of_reports,
    write_classifier,
    write_films,
)
from tests.commands import befund, befund_here

read_table = pyarrow.parquet.read_table
# `ray start` joins no second node on loopback. This runs until its standard input ends.
# The GPUs exist in Ray's books only, so the workers get a share of one and then take the CPU.
TWO_NODES = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for _ in range(2):
    cluster.add_node(num_cpus=1, num_gpus=1, resources={"TPU": 0}, include_dashboard=False)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@dataclass
class Cluster:
    address: str
    env: dict
    folder: Path
    owner: subprocess.Popen
    nodes: list

    def workers(self):
        """For each node, the processes that write parts."""
        return [list(filter(is_worker, below(node))) for node in self.nodes]


def below(process):
    return psutil.Process(process.pid).children(recursive=True)


def is_worker(process):
    with suppress(psutil.Error):
        return "PartWriter" in " ".join(process.cmdline())
    return False


@pytest.fixture
def short_folder():
    """Ray's socket paths would be too long in pytest's folders."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        # With this file in its home, the head asks no metadata address. With no URL, it does not
        # report that its statistics are off.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        env = os.environ | PRIVATE_ENVIRONMENT | {"HOME": str(folder), "RAY_TMPDIR": str(folder)}
        env |= {"RAY_USAGE_STATS_REPORT_URL": ""}
        env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        command = [sys.executable, "-c", TWO_NODES]
        with subprocess.Popen(command, env=env, cwd=folder, stdin=PIPE, stdout=PIPE) as owner:
            address = owner.stdout.readline().decode().strip()
            nodes = [process for process in below(owner) if process.name() == "raylet"]
            assert len(nodes) == 2
            yield Cluster(address, env, folder, owner, nodes)
            owner.communicate(timeout=120)


def test_killed_workers_and_a_killed_job_lose_and_double_no_row(cluster, tmp_path):
    reports, out = write_archive_of_reports(tmp_path / "in.csv", 4800), tmp_path / "out"
    options = ["label", reports, "--evidence", "--include-text"]
    on_ray = [*options, "-o", out, "--part-size", 40, "--ray", cluster.address]
    with started(*on_ray, env=cluster.env) as job:
        wait_for(lambda: parts_in(out), job)
    wait_for(lambda: not any(cluster.workers()), cluster.owner)
    kept = {path: path.stat().st_mtime_ns for path in parts_in(out)}
    assert not (out / "_SUCCESS").exists()

    with started(*on_ray, env=cluster.env) as job:
        wait_for(lambda: all(cluster.workers()) and len(parts_in(out)) > len(kept) + 2, job)
        for [worker] in cluster.workers():
            worker.kill()
        assert len(parts_in(out)) < 120
        messages = job.communicate(timeout=600)[1]
    assert job.returncode == 0, messages
    assert f"Skipped {40 * len(kept):,} reports" in messages
    assert kept == {path: path.stat().st_mtime_ns for path in kept}

    alone = befund(*options, "-o", tmp_path / "alone.parquet").stderr
    assert read_table(out).equals(read_table(tmp_path / "alone.parquet"))
    assert messages.partition("Labelled")[2] == alone.partition("Labelled")[2]
    assert not list(out.glob(".*"))
    left = files_below(cluster.folder)
    assert any(path.name == "raylet.out" for path in left)
    assert not [path for path, data in left.items() if MARKER.encode() in data]
    # The folder is as good to one machine.
    assert "Skipped 4,800" in befund(*options, "-o", out, "--part-size", 40).stderr


def test_films_on_a_local_cluster_that_keeps_to_loopback(tmp_path, short_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_films(tmp_path / "films", 4)
    write_classifier(tmp_path / "bundle")
    options = ["classify", "films", "--model", "bundle"]
    on_ray = [*options, "-o", "out", "--heatmaps", "maps", "--part-size", 5, "--ray", "local"]
    hosts, commands = set(), set()

    def watch_to_the_end():
        with suppress(psutil.Error):
            for process in [psutil.Process(job.pid), *below(job)]:
                commands.add(" ".join(process.cmdline()))
                for link in process.net_connections():
                    hosts.update(end.ip for end in (link.laddr, link.raddr) if end)
        return job.poll() is not None

    env = crashing_on("damaged.png", tmp_path / "site") | {"TMPDIR": str(short_folder)}
    with started(*on_ray, env=env) as job:
        wait_for(watch_to_the_end, job, pause=1)
        messages = job.stderr.read()
    assert job.returncode == 0, messages
    assert "1 unreadable: The file crashes" in messages
    assert hosts
    assert all(ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts), hosts
    assert any("gcs_server" in command for command in commands)
    assert not any("dashboard/dashboard.py" in command for command in commands)
    assert not list(short_folder.iterdir())

    assert befund_here(*options, "-o", "alone.parquet", "--heatmaps", "alone") == 0
    assert read_table("out").equals(read_table("alone.parquet"))
    assert files_below(tmp_path / "maps") == files_below(tmp_path / "alone") != {}


def test_a_ray_that_would_leave_loopback_is_not_started(monkeypatch):
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started."))
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True)
    with pytest.raises(BefundError, match="loopback"), connected("local"):
        pass


@pytest.fixture
def writer(tmp_path):
    """A worker as Ray would make it, and a part for it."""
    films, bundle = write_films(tmp_path / "films", 1), write_classifier(tmp_path / "bundle")
    job = Scoring([films], str(bundle), None, None, [str(films / "frontal.dcm")])
    folder = PartFolder(tmp_path / "out", 1, is_output=True)
    with folder.claimed({}):
        pass
    identity = job.load(Device.CPU).identity
    return PartWriter(job.without_input(), identity, Device.CPU, folder), Part(0, [*job.items()])


@pytest.mark.parametrize(
    ("unshared", "cause"),
    [("films", "does not see the images"), ("out", "must share it"), ("bundle", "not a bundle")],
)
def test_a_node_that_lacks_a_folder_says_so(writer, tmp_path, unshared, cause):
    worker, part = writer
    shutil.rmtree(tmp_path / unshared)
    assert cause in worker.receipt_for(part)["error"]
    assert not parts_in(tmp_path / "out")


def test_a_node_with_another_model_says_so(writer, tmp_path):
    worker, part = writer
    with (tmp_path / "bundle/bundle.json").open("a") as manifest:
        manifest.write("\n")
    assert "differs" in worker.receipt_for(part)["error"]


def test_a_part_that_keeps_failing_is_given_up_and_never_quoted(writer, monkeypatch):
    def fail(*_, **__):
        raise ValueError(MARKER)

    worker, part = writer
    monkeypatch.setattr("befund.Classifier.classify", fail)
    errors = [worker.receipt_for(part)["error"].partition("failed: ")[2] for _ in range(5)]
    assert errors == ["ValueError"] * 4 + [""]
    with pytest.raises(BefundError, match="1 of 1 parts are not done, the first from row 1 on"):
        worker.folder.finish([part.digest])


def test_workers_share_the_gpus_if_there_are_any():
    resources = {"CPU": 32.0, "GPU": 2.0}
    assert size_pool(resources, Device.AUTO, can_use_gpu=True) == (8, 0.25)
    assert size_pool(resources, Device.CPU, can_use_gpu=True) == (32, 0)
    assert size_pool(resources, Device.AUTO, can_use_gpu=False) == (32, 0)
    with pytest.raises(BefundError, match="no GPU"):
        size_pool({"CPU": 2.0}, Device.CUDA, can_use_gpu=True)
