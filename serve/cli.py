"""`befund serve` and `befund token`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from befund.cli.options import DeviceOption, ModelStore
from befund.errors import BefundError
from befund.runtime import Device

app = Typer()
StateDir = Annotated[
    Path | None, Option(help="The folder for tokens and logs. Default: ~/.local/state/befund.")
]


@app.command()
def serve(
    port: Annotated[
        int, Option(min=1, max=65531, help="The inference port. The next four are used too.")
    ] = 8080,
    state_dir: StateDir = None,
    model_store: ModelStore = Path("model_store"),
    device: DeviceOption = Device.AUTO,
) -> None:
    """Run TorchServe on every archive in the model store, until SIGINT or SIGTERM."""
    from serve.launcher import run_server
    from serve.state import StateFolder

    run_server(model_store, StateFolder.at(state_dir), port, device)


@app.command()
def token(state_dir: StateDir = None) -> None:
    """Print the running server's inference token."""
    from serve.state import StateFolder

    state = StateFolder.at(state_dir)
    if not state.is_in_use() or not (key := state.token()):
        raise BefundError(f"No server is running with the state folder {state.path}.")
    print(key)
