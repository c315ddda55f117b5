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

from befund.runtime import Device, usable_cores
from serve.state import StateFolder, locked_folder

CONFIG = Path(__file__).parent / "config.properties"
PORT_COUNT = 5
CONSOLE_LOG = "console.log"
_SECONDS_TO_STOP = 15
_ONE_FOR_EACH_GPU = 0


@contextmanager
def torchserve(
    store: Path, state: StateFolder, port: int, device: Device, workers: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    config = state.work / CONFIG.name
    # In a properties file, the last value of a key wins.
    settings = _settings(port, device, workers).items()
    config.write_text(CONFIG.read_text() + "".join(f"{key}={value}\n" for key, value in settings))
    (state.work / "serve").mkdir()
    for name in ("log4j2.xml", "metrics.yaml"):
        shutil.copy(CONFIG.with_name(name), state.work / "serve")
    command = [sys.executable, "-m", "ts.model_server", "--start", "--foreground", "--ncs"]
    command += ["--model-store", str(store.resolve()), "--ts-config", str(config)]
    # By name, since TorchServe would take each subfolder of the store for a model too.
    command += ["--models", *(path.name for path in store.glob("[!.]*.mar"))]
    # Not in the state folder: a socket's path may have only about 100 characters.
    with (
        lasting_temporary_folder() as temporary,
        (state.logs / CONSOLE_LOG).open("wb") as console,
    ):
        process = subprocess.Popen(
            command,
            cwd=state.work,
            env=_environment(state, temporary, device, workers),
            stdin=subprocess.DEVNULL,
            # TorchServe writes the same lines to log files that it rotates.
            stdout=subprocess.DEVNULL,
            stderr=console,
            start_new_session=True,
            umask=0o077,
        )
        try:
            with _guard_of(process):
                yield process
        finally:
            _stop_group(process)


@contextmanager
def _guard_of(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """If this process is killed, its pipe closes, and the guard stops TorchServe's group."""
    command = ["/bin/sh", "-c", f"read line; kill -TERM -{process.pid}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.kill()


@contextmanager
def lasting_temporary_folder() -> Iterator[str]:
    """New workers load from it for months, and systemd deletes old files unless it is locked."""
    with tempfile.TemporaryDirectory(prefix="befund-") as folder, locked_folder(Path(folder)):
        yield folder


def _settings(port: int, device: Device, workers: int | None) -> dict[str, object]:
    on_gpus = device is not Device.CPU and _has_gpu()
    return {
        "inference_address": f"http://127.0.0.1:{port}",
        "management_address": f"http://127.0.0.1:{port + 1}",
        "metrics_address": f"http://127.0.0.1:{port + 2}",
        "grpc_inference_port": port + 3,
        "grpc_management_port": port + 4,
        # `befund release` loads the new version beside the old.
        "enable_model_api": "true",
        "default_workers_per_model": workers or (_ONE_FOR_EACH_GPU if on_gpus else 1),
    } | ({} if on_gpus else {"number_of_gpu": 0})


def _has_gpu() -> bool:
    """TorchServe asks the same program."""
    if not (program := shutil.which("nvidia-smi")):
        return False
    return subprocess.run([program, "--list-gpus"], capture_output=True).returncode == 0


def _environment(
    state: StateFolder, temporary: str, device: Device, workers: int | None
) -> dict[str, str]:
    # TS_CONFIG_FILE and its kin would override the settings above.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TS_")}
    if workers and workers > 1:
        inherited.setdefault("BEFUND_THREADS", str(max(usable_cores() // workers, 1)))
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
