"""Find what would stop TorchServe before starting it, while the cause is still clear."""

import importlib.util
import os
import random
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from befund.errors import BefundError
from export.archive import archive_path, check_archive
from serve.process import PORT_COUNT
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


def check_gpu_numbers() -> None:
    if not re.fullmatch(r"[-\d,]*", os.environ.get("CUDA_VISIBLE_DEVICES", "")):
        raise BefundError("TorchServe needs numbers in CUDA_VISIBLE_DEVICES, such as 0,1.")


def check_ports(first: int) -> None:
    for port in range(first, first + PORT_COUNT):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            raise BefundError(
                f"Port {port} is not free ({os.strerror(error.errno or 0)}). TorchServe needs five "
                "ports in a row; choose the first with --port."
            ) from None


def free_ports() -> int:
    """The first of five free ports, below the range that outgoing connections take theirs from."""
    while True:
        first = random.SystemRandom().randrange(20000, 30000)
        with suppress(BefundError):
            check_ports(first)
            return first


def check_archives(store: Path) -> dict[str, Probe]:
    probes = {}
    for path in sorted(store.glob("[!.]*.mar")):
        check_archive(path)
        probe = Probe.of(path)
        if path != archive_path(store, probe.name):
            raise BefundError(
                f"{path} is the model {probe.name!r}, whose one archive is {probe.name}.mar. "
                "Rename it, or move it out of the store."
            )
        probes[probe.name] = probe
    if not probes:
        raise BefundError(f"{store} holds no archive. `befund export` writes one.")
    return probes
