"""Find what would stop TorchServe before starting it, while the cause is still clear."""

import importlib.util
import os
import re
import shutil
import socket
import subprocess
from collections.abc import Iterable
from pathlib import Path

from befund.errors import BefundError
from serve.readiness import Probe

_JAVA_VERSION = 17


def check_packages() -> None:
    for name in ("ts", "torch", "yaml"):
        if importlib.util.find_spec(name) is None:
            raise ModuleNotFoundError(name="torchserve" if name == "ts" else name)


def check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(f"{home}/bin/java" if home else "java")
    banner = subprocess.run([java, "-version"], capture_output=True).stderr if java else b""
    version = re.search(rb'version "(\d+)', banner)
    if not version or int(version[1]) < _JAVA_VERSION:
        where = f"JAVA_HOME ({home})" if home else "the PATH"
        raise BefundError(
            f"TorchServe needs Java {_JAVA_VERSION} or later, and {where} has none. "
            "On Debian or Ubuntu: sudo apt-get install openjdk-17-jre-headless"
        )


def check_ports(ports: Iterable[int]) -> None:
    for port in ports:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            raise BefundError(
                f"Port {port} is not free ({os.strerror(error.errno or 0)}). TorchServe needs five "
                "ports in a row; choose the first with --port."
            ) from None


def check_archives(store: Path) -> list[Probe]:
    paths: dict[str, Path] = {}
    probes = []
    for path in sorted(store.glob("*.mar")):
        probes.append(Probe.of(path))
        manifest = probes[-1].manifest
        if paths.setdefault(manifest.name, path) != path:
            raise BefundError(
                f"{paths[manifest.name]} and {path} are both the model {manifest.name!r}. "
                "Move one out of the store."
            )
    return probes
