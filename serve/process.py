"""Start and stop one TorchServe, apart from any other on the machine."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from befund.runtime import Device
from serve.state import StateFolder

CONFIG = Path(__file__).parent / "config.properties"
PORT_COUNT = 5
CONSOLE_LOG = "console.log"
_SECONDS_TO_STOP = 15


@contextmanager
def torchserve(
    store: Path, state: StateFolder, port: int, device: Device
) -> Iterator[subprocess.Popen[bytes]]:
    config = state.work / CONFIG.name
    config.write_text(CONFIG.read_text() + _ports(port))
    (state.work / "serve").mkdir()
    shutil.copy(CONFIG.with_name("log4j2.xml"), state.work / "serve")
    command = [sys.executable, "-m", "ts.model_server", "--start", "--foreground", "--ncs"]
    command += ["--model-store", str(store.resolve()), "--ts-config", str(config)]
    # Not in the state folder: a socket's path may have only about 100 characters.
    with (
        tempfile.TemporaryDirectory(prefix="befund-") as temporary,
        (state.logs / CONSOLE_LOG).open("wb") as console,
    ):
        process = subprocess.Popen(
            command,
            cwd=state.work,
            env=_environment(state, temporary, device),
            stdin=subprocess.DEVNULL,
            # TorchServe writes the same lines to log files that it rotates.
            stdout=subprocess.DEVNULL,
            stderr=console,
            start_new_session=True,
            umask=0o077,
        )
        try:
            yield process
        finally:
            _stop_group(process)


def _ports(first: int) -> str:
    """In a properties file, the last value of a key wins."""
    return (
        f"inference_address=http://127.0.0.1:{first}\n"
        f"management_address=http://127.0.0.1:{first + 1}\n"
        f"metrics_address=http://127.0.0.1:{first + 2}\n"
        f"grpc_inference_port={first + 3}\n"
        f"grpc_management_port={first + 4}\n"
    )


def _environment(state: StateFolder, temporary: str, device: Device) -> dict[str, str]:
    # TS_CONFIG_FILE and its kin would override the settings above.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TS_")}
    return inherited | {
        "TMPDIR": temporary,
        "TEMP": temporary,
        "LOG_LOCATION": str(state.logs),
        "BEFUND_DEVICE": device,
    }


def _stop_group(process: subprocess.Popen[bytes]) -> None:
    """The launcher, Java and the workers share one process group."""
    members = []
    with suppress(psutil.NoSuchProcess):
        members = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    for member in members:
        with suppress(psutil.NoSuchProcess):
            while member.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.05)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
