"""Change which version of a model is live, in the store and in every server that runs on it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from befund.bundle import open_bundle
from befund.cli.options import messages
from befund.errors import BefundError
from export.archive import unpack_bundle
from export.store import Versions, names_with_earlier_versions
from serve.readiness import Probe
from serve.server import Server
from serve.state import locked_folder
from serve.switching import switching

# Takes the new bundle and the live one, and raises if the new one is worse.
Check = Callable[[Path, Path], None]


def release(bundle: Path, store: Path, check: Check | None) -> None:
    manifest = open_bundle(bundle)
    versions = Versions(store, manifest.name)
    with _alone_in(store):
        if versions.is_live(manifest):
            messages.print("The store has this version live already, so nothing is compared.")
            # A server is behind its store after an interrupted release.
            with _switching_servers(store, versions.live):
                return
        if check and versions.live.exists():
            with tempfile.TemporaryDirectory() as folder:
                # The folder's name heads its column in the comparison.
                check(bundle, unpack_bundle(versions.live, Path(folder, "live")))
        archive = versions.add(bundle)
        with _switching_servers(store, archive):
            versions.advance(archive)


def roll_back(name: str | None, store: Path) -> None:
    with _alone_in(store):
        versions = Versions(store, name or _only_name_with_history(store))
        with _switching_servers(store, versions.previous()):
            versions.retreat()


def _only_name_with_history(store: Path) -> str:
    names = names_with_earlier_versions(store)
    if not names:
        raise BefundError(f"No model in {store} has an earlier version.")
    if len(names) > 1:
        raise BefundError(f"Name the model to roll back: {' or '.join(names)}.")
    return names[0]


@contextmanager
def _switching_servers(store: Path, archive: Path) -> Iterator[None]:
    """The block changes the store, once every server has shown that it can run the archive."""
    new = Probe.of(archive)
    servers = Server.all_on(store)
    with ExitStack() as stack:
        for server in servers:
            stack.enter_context(switching(server, store, archive, new))
        yield
    model = f"{new.name} {new.version}"
    for server in servers:
        messages.print(f"{model} is live on port {server.port}.")
    if not servers:
        # One that sees the store read-only, or from another container, cannot be found.
        messages.print(f"{model} is live in {store}. Start or restart its servers.")


@contextmanager
def _alone_in(store: Path) -> Iterator[None]:
    if not store.is_dir():
        raise BefundError(f"There is no model store at {store}. Name it with --model-store.")
    with locked_folder(store) as is_alone:
        if not is_alone:
            raise BefundError(f"Another release or rollback is at work in {store}.")
        yield
