"""Run TorchServe in the foreground, until a signal."""

import shlex
import signal
import sys
import time
from pathlib import Path

from befund.bundle import KNOWN_IMAGE_FILE, KnownAnswer
from befund.cli.options import messages
from befund.runtime import Device
from export.store import ensure_labeler
from serve.server import Server
from serve.startup import running_server
from serve.state import StateFolder

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_BETWEEN_LOOKS = 1


def run_server(
    store: Path, state: StateFolder, port: int, device: Device, workers: int | None
) -> None:
    for number in _STOP_SIGNALS:
        is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, _stop)
    ensure_labeler(store)
    messages.print(f"Starting TorchServe. Its logs are in {state.logs}.")
    with running_server(store, state=state, port=port, device=device, workers=workers) as server:
        messages.print(*server.reports, sep="\n")
        _print_examples(server)
        while True:
            server.check_running()
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def _stop(*_: object) -> None:
    # A second signal must not cut the clean-up short.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)


def _print_examples(server: Server) -> None:
    """The token is fetched by a command, so that it stays out of the service's log."""
    state = server.state
    token = shlex.join([sys.executable, "-m", "befund", "token", "--state-dir", str(state.path)])
    messages.print("Ready. Stop with Ctrl-C. Try:")
    for probe in server.probes.values():
        if isinstance(probe.known, KnownAnswer):
            body = probe.known.text
        else:
            (state.work / KNOWN_IMAGE_FILE).write_bytes(probe.body)
            body = f"@{state.work / KNOWN_IMAGE_FILE}"
        print(
            f'curl -sS -H "Authorization: Bearer $({token})" -H "Content-Type: {probe.media_type}" '
            f"--data-binary {shlex.quote(body)} "
            f"http://127.0.0.1:{server.port}/predictions/{probe.name}",
            flush=True,
        )
