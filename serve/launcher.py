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

from befund.bundle import Manifest
from befund.cli.options import messages
from befund.errors import BefundError
from befund.runtime import Device
from export.archive import ensure_labeler
from serve import preflight
from serve.process import PORT_COUNT, torchserve
from serve.readiness import known_answer_device
from serve.state import StateFolder

_SECONDS_TO_START = 300
_SECONDS_BETWEEN_LOOKS = 0.2
# The last line of the traceback with which a worker fails to load its model.
_LOAD_FAULT = re.compile(r"befund\.errors\.BefundError: (.*)|(ModuleNotFoundError: No .*)")


def run_server(store: Path, state: StateFolder, port: int, device: Device) -> None:
    preflight.check_packages()
    preflight.check_java()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with state.claimed():
        preflight.check_ports(range(port, port + PORT_COUNT))
        ensure_labeler(store)
        manifests = preflight.check_archives(store)
        messages.print(f"Starting TorchServe. Its logs are in {state.logs}.")
        log_start = len(_worker_log(state))
        with torchserve(store, state, port, device) as process:
            deadline = time.monotonic() + _SECONDS_TO_START
            waiting = list(manifests)
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                _check_running(process, state)
                if not waiting:
                    continue
                if fault := _LOAD_FAULT.search(_worker_log(state), log_start):
                    raise BefundError(f"A model did not load. {fault[1] or fault[2]}")
                if time.monotonic() > deadline:
                    raise BefundError(f"{waiting[0].name} gave no answer. See {state.logs}.")
                waiting = [m for m in waiting if not _announce_if_ready(m, state, port)]
                if not waiting:
                    _print_examples(manifests, state, port)


def _check_running(process: subprocess.Popen[bytes], state: StateFolder) -> None:
    if process.poll() is not None:
        raise BefundError(f"TorchServe stopped by itself. See {state.logs}.")


def _worker_log(state: StateFolder) -> str:
    path = state.logs / "model_log.log"
    return path.read_text(errors="replace") if path.exists() else ""


def _announce_if_ready(manifest: Manifest, state: StateFolder, port: int) -> bool:
    token = state.token()
    device = known_answer_device(manifest, port, token) if token else None
    if device:
        messages.print(f"{manifest.name} {manifest.version} answers on {device}.")
    return device is not None


def _print_examples(manifests: Sequence[Manifest], state: StateFolder, port: int) -> None:
    """The token is fetched by a command, so that it stays out of the service's log."""
    token = shlex.join([str(Path(sys.argv[0]).absolute()), "token", "--state-dir", str(state.path)])
    messages.print("Ready. Stop with Ctrl-C. Try:")
    for manifest in manifests:
        print(
            f'curl -sS -H "Authorization: Bearer $({token})" -H "Content-Type: text/plain" '
            f"--data-binary {shlex.quote(manifest.known_answers[0].text)} "
            f"http://127.0.0.1:{port}/predictions/{manifest.name}",
            flush=True,
        )
