"""Run TorchServe in the foreground, from the checks before its start to its stop."""

import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from befund.bundle import KNOWN_IMAGE_FILE
from befund.cli.options import messages
from befund.errors import BefundError
from befund.runtime import Device
from export.archive import ensure_labeler
from serve import preflight
from serve.process import PORT_COUNT, torchserve
from serve.readiness import Probe
from serve.state import StateFolder

_SECONDS_TO_START = 300
_SECONDS_BETWEEN_LOOKS = 0.2
# The last line of the traceback with which a worker fails to load its model.
_LOAD_FAULT = re.compile(r" - [\w.]+Error: (.*\S)")


def run_server(store: Path, state: StateFolder, port: int, device: Device) -> None:
    preflight.check_packages()
    preflight.check_java()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with state.claimed():
        preflight.check_ports(range(port, port + PORT_COUNT))
        ensure_labeler(store)
        probes = preflight.check_archives(store)
        messages.print(f"Starting TorchServe. Its logs are in {state.logs}.")
        log_start = len(_worker_log(state))
        with torchserve(store, state, port, device) as process:
            deadline = time.monotonic() + _SECONDS_TO_START
            waiting = list(probes)
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                _check_running(process, state)
                if not waiting:
                    continue
                if fault := _LOAD_FAULT.search(_worker_log(state), log_start):
                    raise BefundError(f"A model did not load. {fault[1]}")
                if time.monotonic() > deadline:
                    raise BefundError(
                        f"{waiting[0].manifest.name} gave no answer. See {state.logs}."
                    )
                waiting = [p for p in waiting if not _announce_if_ready(p, state, port)]
                if not waiting:
                    _print_examples(probes, state, port)


def _check_running(process: subprocess.Popen[bytes], state: StateFolder) -> None:
    if process.poll() is not None:
        raise BefundError(f"TorchServe stopped by itself. See {state.logs}.")


def _worker_log(state: StateFolder) -> str:
    path = state.logs / "model_log.log"
    return path.read_text(errors="replace") if path.exists() else ""


def _announce_if_ready(probe: Probe, state: StateFolder, port: int) -> bool:
    token = state.token()
    device = probe.answering_device(port, token) if token else None
    if device:
        messages.print(f"{probe.manifest.name} {probe.manifest.version} answers on {device}.")
    return device is not None


def _print_examples(probes: Sequence[Probe], state: StateFolder, port: int) -> None:
    """The token is fetched by a command, so that it stays out of the service's log."""
    token = shlex.join([sys.executable, "-m", "befund", "token", "--state-dir", str(state.path)])
    messages.print("Ready. Stop with Ctrl-C. Try:")
    for probe in probes:
        if probe.manifest.card.kind == "labeler":
            body = probe.body.decode()
        else:
            (state.work / KNOWN_IMAGE_FILE).write_bytes(probe.body)
            body = f"@{state.work / KNOWN_IMAGE_FILE}"
        print(
            f'curl -sS -H "Authorization: Bearer $({token})" -H "Content-Type: {probe.media_type}" '
            f"--data-binary {shlex.quote(body)} "
            f"http://127.0.0.1:{port}/predictions/{probe.manifest.name}",
            flush=True,
        )
