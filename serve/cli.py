"""The commands that run a server, release models to it and put a proxy in front."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.cli.options import DeviceOption, ModelStore, messages
from befund.errors import BefundError
from befund.runtime import Device

app = Typer()
StateDir = Annotated[
    Path | None, Option(help="The folder for tokens and logs. Default: ~/.local/state/befund.")
]
Port = Annotated[
    int, Option(min=1, max=65530, help="TorchServe's inference port. It uses the next four too.")
]
_STORE = Path("model_store")
_PORT = 8080


@app.command()
def serve(
    port: Port = _PORT,
    state_dir: StateDir = None,
    model_store: ModelStore = _STORE,
    device: DeviceOption = Device.AUTO,
    workers: Annotated[
        int | None, Option(min=1, help="Processes for each model. Default: one, or one a GPU.")
    ] = None,
) -> None:
    """Run TorchServe on every archive in the model store, until SIGINT or SIGTERM."""
    from serve.launcher import run_server
    from serve.state import StateFolder

    run_server(model_store, StateFolder.at(state_dir), port, device, workers)


@app.command()
def token(
    state_dir: StateDir = None,
    rotate: Annotated[bool, Option("--rotate", help="Replace the tokens first.")] = False,
) -> None:
    """Print the running server's inference token."""
    from serve.server import Server
    from serve.state import StateFolder

    server = Server.at(StateFolder.at(state_dir))
    if rotate:
        server.rotate_tokens()
    print(server.token)


@app.command()
def ready(
    state_dir: StateDir = None,
    wait: Annotated[int, Option(min=0, help="Keep trying for this many seconds.")] = 0,
) -> None:
    """Ask each model of the running server for its known answer, and fail unless all give it."""
    from serve.server import Server
    from serve.state import StateFolder

    deadline = time.monotonic() + wait
    while True:
        try:
            print(*Server.at(StateFolder.at(state_dir)).check_ready(), sep="\n")
            return
        except BefundError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.5)


@app.command()
def release(
    bundle: Annotated[Path, Argument(help="The new version, as `befund export` wrote it.")],
    options: Annotated[
        list[str] | None,
        Argument(help="After `--`: options for `befund evaluate`, such as --text-column."),
    ] = None,
    reference: Annotated[
        Path | None, Option(help="Gold reports or labelled images that neither was trained on.")
    ] = None,
    tolerance: Annotated[float, Option(min=0, max=1, help="By how much a score may fall.")] = 0,
    unchecked: Annotated[bool, Option("--unchecked", help="Release with no comparison.")] = False,
    model_store: ModelStore = _STORE,
) -> None:
    """Make a new version live, unless it is worse than the live one. No request is dropped."""
    from serve.comparison import refuse_if_worse
    from serve.release import release

    if unchecked and reference:
        raise BefundError("Choose either --reference or --unchecked.")
    check = partial(
        refuse_if_worse, reference=reference, tolerance=tolerance, options=options or ()
    )
    release(bundle, model_store, None if unchecked else check)


@app.command()
def rollback(
    name: Annotated[
        str | None, Argument(help="The model. Default: the only one with an earlier version.")
    ] = None,
    model_store: ModelStore = _STORE,
) -> None:
    """Make the version before the live one live again. No request is dropped."""
    from serve.release import roll_back

    roll_back(name, model_store)


@app.command()
def proxy_config(
    certificate: Annotated[Path, Option(help="The TLS certificate chain, as PEM.")],
    certificate_key: Annotated[Path, Option(help="Its private key, as PEM.")],
    listen: Annotated[str, Option(help="nginx's PORT or ADDRESS:PORT.")] = "8443",
    port: Port = _PORT,
    state_dir: StateDir = None,
) -> None:
    """Print an nginx configuration that adds TLS and client keys, and passes only inference."""
    from serve.proxy import render_config
    from serve.state import StateFolder

    print(render_config(StateFolder.at(state_dir), port, listen, certificate, certificate_key))


@app.command()
def key(
    client: Annotated[str | None, Argument(help="Without a name, the clients are listed.")] = None,
    revoke: Annotated[bool, Option("--revoke", help="End the client's access.")] = False,
    state_dir: StateDir = None,
) -> None:
    """Print a new key for a client of the proxy. Its earlier key stops working."""
    from serve.proxy import clients, issue_key, revoke_key
    from serve.state import StateFolder

    state = StateFolder.at(state_dir)
    if client and revoke:
        revoke_key(state, client)
        messages.print(f"{client} has no access any more.")
    elif client:
        print(issue_key(state, client))
    elif revoke:
        raise BefundError("Name the client whose key to revoke.")
    else:
        for name in clients(state):
            print(name)
