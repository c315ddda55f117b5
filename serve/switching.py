"""Move a running server to another version of a model, and drop no request on the way."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from befund.errors import BefundError
from serve.readiness import Probe
from serve.server import Reply, Server

# TorchServe loads only from the top of the store, and at its start skips what is hidden.
_LOADING_LINK = ".loading.mar"
_SECONDS_TO_HEAR_EVERY_WORKER = 900
_SECONDS_BETWEEN_TRIES = 0.05


@contextmanager
def switching(server: Server, store: Path, archive: Path, new: Probe) -> Iterator[None]:
    """Load the archive beside the live one. It takes over if the block ends without an error."""
    old = server.probes.get(new.name)
    if old and old.version == new.version:
        yield
        # An interrupted release may have left another version loaded, or even in charge.
        _clear_up(server, new.name, old)
        return
    if not shutil.which("kill"):
        raise BefundError("TorchServe stops a worker with the program `kill`. Install procps.")
    _clear_up(server, new.name, old)
    try:
        _load(server, store, archive)
        if not (replies := _reply_of_each_worker(server, new)):
            raise BefundError(f"{new.name} {new.version} did not start. See {server.state.logs}.")
        for reply in replies:
            new.check(reply.answer)
        yield
    except BaseException:
        _clear_up(server, new.name, old)
        raise
    server.manage("PUT", f"{_path_of(new)}/set-default")
    server.record(server.probes | {new.name: new})
    if old:
        # The queue is in order, so a worker that answers now has finished all that came before.
        _reply_of_each_worker(server, old)
    _clear_up(server, new.name, new)


def _load(server: Server, store: Path, archive: Path) -> None:
    workers = len(_workers(server, next(iter(server.probes.values()))))
    link = store / _LOADING_LINK
    link.unlink(missing_ok=True)
    link.symlink_to(archive.resolve())
    try:
        server.manage("POST", f"/models?url={link.name}&initial_workers={workers}&synchronous=true")
    finally:
        link.unlink()


def _reply_of_each_worker(server: Server, probe: Probe) -> list[Reply]:
    """A worker that is down is not waited for, or a broken version could not be left."""
    replies: dict[int, Reply] = {}
    deadline = time.monotonic() + _SECONDS_TO_HEAR_EVERY_WORKER
    while {w["pid"] for w in _workers(server, probe) if w["status"] == "READY"} - set(replies):
        if time.monotonic() > deadline:
            raise BefundError(f"{probe.name} {probe.version} is silent. See {server.state.logs}.")
        if reply := server.ask(probe):
            replies[reply.worker] = reply
        time.sleep(_SECONDS_BETWEEN_TRIES)
    return list(replies.values())


def _clear_up(server: Server, name: str, live: Probe | None) -> None:
    """Unload every other version, such as one that an interrupted release left."""
    if live:
        server.manage("PUT", f"{_path_of(live)}/set-default")
    elif name not in {model["modelName"] for model in server.manage("GET", "/models")["models"]}:
        return
    for model in server.manage("GET", f"/models/{name}/all"):
        if not live or model["modelVersion"] != live.version:
            server.manage("DELETE", f"/models/{name}/{model['modelVersion']}")


def _workers(server: Server, probe: Probe) -> list[dict[str, Any]]:
    return list(server.manage("GET", _path_of(probe))[0]["workers"])


def _path_of(probe: Probe) -> str:
    return f"/models/{probe.name}/{probe.version}"
