"""Start or join a Ray cluster, with all that Ray would send to the outside switched off."""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import patch
from urllib.parse import urlsplit

from befund.errors import BefundError

LOCAL = "local"
# Ray reads these on import, and its processes inherit them.
PRIVATE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, it makes a new node take the loopback address on Linux too. Otherwise Ray
    # finds its address by opening a socket towards 8.8.8.8, and listens on every interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would copy the working directory to every node, with any reports in it.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


@contextmanager
def connected(address: str) -> Iterator[None]:
    if not find_spec("ray"):
        raise BefundError("--ray needs Ray. Install befund with its `ray` extra.")
    os.environ.update(PRIVATE_ENVIRONMENT)
    # Ray's core prints an error about restarts for every pool of Ray Data, which is harmless.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with ExitStack() as stack:
        if address == LOCAL:
            _start(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        else:
            _join(address)
        import ray

        stack.callback(ray.shutdown)
        yield


def _start(temporary_folder: str) -> None:
    # Without a token, every user of this machine could run code in the cluster.
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())
    import ray

    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise BefundError("Ray was imported too early to be kept to loopback.")
    # Even with the dashboard and the statistics off, this server asks the metadata addresses of
    # three clouds where it runs. No setting stops that, and a job does not need the server.
    with patch("ray._private.node.Node.start_api_server"):
        ray.init(
            LOCAL,
            include_dashboard=False,
            # Ray would ask Google's metadata address about any device that looks like a TPU.
            resources={"TPU": 0},
            logging_level=logging.ERROR,
            log_to_driver=False,
            _temp_dir=temporary_folder,
            # Reports stay in memory.
            _system_config={"automatic_object_spilling_enabled": False},
        )


def _join(address: str) -> None:
    try:
        head = urlsplit(f"//{address}")
        if not head.hostname or not head.port:
            raise ValueError
        # Ray itself would try for many minutes.
        socket.create_connection((head.hostname, head.port), timeout=10).close()
    except ValueError:
        raise BefundError("--ray takes `local`, or the HOST:PORT of a cluster's head.") from None
    except OSError:
        raise BefundError(f"No Ray cluster answers at {address}.") from None
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise BefundError(
            f"Cannot join the cluster at {address}. Run the command on one of its nodes, with the "
            f"cluster's token and its versions of Python and Ray. Ray says: {error}"
        ) from None
