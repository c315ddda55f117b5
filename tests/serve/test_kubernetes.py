"""The manifests against Kubernetes' schemas, and two pods' own commands as plain processes."""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import kubernetes_validate
import psutil
import pytest
import yaml

from benchmarks.traffic import TINY_CLASSIFIER, sending
from export.archive import write_archive
from export.store import ensure_labeler
from tests.commands import BEFUND, ROOT, free_ports
from tests.servers import eventually, program, write_certificate

KEY = "ward." + "5a" * 24
# Stands in for the Service and for a client's retries. Inference may safely be sent twice.
FRONT = """
daemon off; pid {folder}/front.pid; error_log stderr emerg; events {{}}
http {{
    log_format pods '$upstream_addr';
    client_body_buffer_size 1m;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    scgi_temp_path {folder}; uwsgi_temp_path {folder};
    upstream pods {{ server 127.0.0.1:{0}; server 127.0.0.1:{1}; }}
    server {{
        listen 127.0.0.1:{port};
        access_log {folder}/pods.log pods;
        location / {{
            proxy_pass https://pods;
            proxy_next_upstream error http_503 non_idempotent;
        }}
    }}
}}
"""


def build(overlay):
    folder = ROOT / "serve/kubernetes" / overlay
    built = subprocess.check_output([program("kustomize"), "build", folder])
    return {resource["kind"]: resource for resource in yaml.safe_load_all(built)}


def containers_of(resources):
    pod = resources["Deployment"]["spec"]["template"]["spec"]
    return {each["name"]: each for each in pod["initContainers"] + pod["containers"]}


@pytest.mark.parametrize("overlay", ["base", "gpu"])
def test_the_manifests_fit_the_schemas(overlay):
    resources = build(overlay)
    for resource in resources.values():
        kubernetes_validate.validate(resource, "1.34", strict=True)
    containers = containers_of(resources)
    assert ("nvidia.com/gpu" in containers["server"]["resources"]["limits"]) == (overlay == "gpu")
    assert [name for name, each in containers.items() if "ports" in each] == ["proxy"]
    labels = resources["Deployment"]["spec"]["template"]["metadata"]["labels"]
    assert resources["Service"]["spec"]["selector"] == labels
    assert resources["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"] == labels


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Pod:
    """Its mounts are folders, and its ports are free ones on loopback."""

    def __init__(self, folder, name, stack):
        (folder / name).mkdir()
        first = free_ports()
        self.port = free_ports()
        self.places = {
            "/state": f"{folder}/{name}",
            **{mount: f"{folder}{mount}" for mount in ("/models", "/tls/", "/client-keys")},
            "8080": str(first),
            "8443": f"127.0.0.1:{self.port}",
        }
        path = f"{BEFUND.parent}:{Path(program('nginx')).parent}:{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "BEFUND_THREADS": "1"}
        self.containers = containers_of(build("base"))
        subprocess.run(self.command(self.containers["configure"]), env=self.env, check=True)
        self.processes = [
            stack.enter_context(started(self.command(self.containers[name]), env=self.env))
            for name in ("server", "proxy")
        ]

    def command(self, spec):
        words = spec["command"] + spec.get("args", [])
        pattern = re.compile("|".join(self.places))
        return [pattern.sub(lambda found: self.places[found[0]], word) for word in words]

    def is_ready(self):
        probe = self.command(self.containers["server"]["readinessProbe"]["exec"])
        return subprocess.run(probe, env=self.env, capture_output=True).returncode == 0

    def kill(self):
        roots = [psutil.Process(process.pid) for process in self.processes]
        for member in [*roots, *(child for root in roots for child in root.children(True))]:
            member.kill()


def test_killing_one_of_two_replicas_under_load_loses_no_request(tmp_path, mix):
    for name in ("tls", "client-keys"):
        (tmp_path / name).mkdir()
    write_certificate(tmp_path / "tls/tls.crt", tmp_path / "tls/tls.key")
    (tmp_path / "client-keys/ward").write_text(KEY + "\n")
    ensure_labeler(tmp_path / "models")
    write_archive(TINY_CLASSIFIER, tmp_path / "models")
    with ExitStack() as stack:
        pods = [Pod(tmp_path, name, stack) for name in ("one", "two")]
        for pod in pods:
            eventually(pod.is_ready)
        port = free_ports()
        config = FRONT.format(*(pod.port for pod in pods), folder=tmp_path, port=port)
        (tmp_path / "front.conf").write_text(config)
        stack.enter_context(started([program("nginx"), "-c", tmp_path / "front.conf"]))
        eventually((tmp_path / "front.pid").exists)

        def served_by(pod):
            return (tmp_path / "pods.log").read_text().count(f":{pod.port}\n")

        with sending(port, KEY, mix.cases(image_share=0.1), clients=6) as results:
            eventually(lambda: min(map(served_by, pods)) > 100)
            pods[0].kill()
            before = served_by(pods[1])
            eventually(lambda: served_by(pods[1]) > before + 200)
        assert {result.verdict for result in results} == {"right"}
        assert f":{pods[0].port}, 127.0.0.1:{pods[1].port}" in (tmp_path / "pods.log").read_text()
        assert [pod.is_ready() for pod in pods] == [False, True]
