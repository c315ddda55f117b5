"""Take a server from the checks before its start to its first known answers."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from befund.errors import BefundError
from befund.runtime import Device
from export.store import SERVERS_FOLDER
from serve import preflight
from serve.process import torchserve
from serve.readiness import Probe
from serve.server import Server
from serve.state import StateFolder, short_digest

_SECONDS_TO_START = 300
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_PER_TRY = 5
_SECONDS_TO_DRAIN = 10
# The last line of the traceback with which a worker fails to load its model.
_LOAD_FAULT = re.compile(r" - [\w.]+Error: (.*\S)")


@dataclass(frozen=True)
class OwnServer(Server):
    """A server that this process started."""

    process: subprocess.Popen[bytes]
    # For each model, where it first answered.
    reports: list[str]

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise BefundError(f"TorchServe stopped by itself. See {self.state.logs}.")


@contextmanager
def running_server(
    store: Path,
    *,
    state: StateFolder | None = None,
    port: int | None = None,
    device: Device = Device.AUTO,
    workers: int | None = None,
) -> Iterator[OwnServer]:
    """Serve the store's archives, and yield once each has given its known answer.

    By default, the server takes free ports and a temporary state folder.
    """
    preflight.check_packages()
    preflight.check_java()
    preflight.check_gpu_numbers()
    with ExitStack() as stack:
        state = state or StateFolder.at(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(state.claimed())
        port = port or preflight.free_ports()
        preflight.check_ports(port)
        probes = preflight.check_archives(store)
        log_start = len(_worker_log(state))
        process = stack.enter_context(torchserve(store, state, port, device, workers))
        server = OwnServer(state, port, process, [])
        server.record(probes)
        stack.enter_context(_listed_in(store, state))
        deadline = time.monotonic() + _SECONDS_TO_START
        for probe in probes.values():
            server.reports.append(_await_answer(server, probe, log_start, deadline))
        state.offer_to_proxy(server.token)
        stack.callback(_drain, server)
        yield server


def _await_answer(server: OwnServer, probe: Probe, log_start: int, deadline: float) -> str:
    while time.monotonic() < deadline:
        server.check_running()
        if fault := _LOAD_FAULT.search(_worker_log(server.state), log_start):
            raise BefundError(f"A model did not load. {fault[1]}")
        if report := server.report_if_ready(probe, _SECONDS_PER_TRY):
            return report
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    raise BefundError(f"{probe.name} gave no answer. See {server.state.logs}.")


def _drain(server: Server) -> None:
    """The proxy takes no more requests, and a probe is answered after those that wait."""
    server.state.withdraw_from_proxy()
    for probe in server.probes.values():
        server.ask(probe, _SECONDS_TO_DRAIN)


def _worker_log(state: StateFolder) -> str:
    path = state.logs / "model_log.log"
    return path.read_text(errors="replace") if path.exists() else ""


@contextmanager
def _listed_in(store: Path, state: StateFolder) -> Iterator[None]:
    """Export and release find the store's servers by these links. A store may be read-only."""
    link = store / SERVERS_FOLDER / short_digest(state.path)
    mark = state.mark_for(store)
    mark.touch()
    with suppress(OSError):
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(mark)
    try:
        yield
    finally:
        with suppress(OSError):
            link.unlink()
