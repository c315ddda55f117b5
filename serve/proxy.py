"""The nginx configuration, and the keys of its clients."""

import os
import re
import secrets
from pathlib import Path

from befund.errors import BefundError
from serve.state import StateFolder

_TEMPLATE = Path(__file__).with_name("nginx.conf")
_CLIENT_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
_KEY_BYTES = 24


def render_config(state: StateFolder, port: int, listen: str, certificate: Path, key: Path) -> str:
    if not re.fullmatch(r"((\[[0-9a-fA-F:]+\]|[\w.-]+):)?\d{1,5}", listen):
        raise BefundError("--listen takes PORT or ADDRESS:PORT.")
    paths = {
        "STATE": state.path,
        "CLIENT_KEYS": state.client_keys,
        "TOKEN_LINK": state.token_link,
        "CERTIFICATE": certificate.absolute(),
        "CERTIFICATE_KEY": key.absolute(),
    }
    for path in paths.values():
        if re.search(r'["$\\\n]', str(path)):
            raise BefundError(f'nginx cannot take ", $ or \\ in a path: {path}')
    values = paths | {
        "PORT": port,
        "LISTEN": listen,
        "CLIENT_NAME": _CLIENT_NAME,
        # Started by root, nginx would run as nobody, who cannot read root's state folder.
        "USER": "" if os.geteuid() else "user root;",
    }
    return re.sub(r"@([A-Z_]+)@", lambda match: str(values[match[1]]), _TEMPLATE.read_text())


def clients(state: StateFolder) -> list[str]:
    return sorted({path.stem for path in state.client_keys.glob("*")})


def issue_key(state: StateFolder, client: str) -> str:
    """A key is the name of an empty file, so nginx sees each change with no reload."""
    earlier = _keys_of(state, client)
    state.create()
    if state.path.stat().st_uid != os.geteuid():
        raise BefundError(f"Run this as the owner of {state.path}, or nginx cannot read the key.")
    state.client_keys.mkdir(mode=0o700, exist_ok=True)
    key = f"{client}.{secrets.token_hex(_KEY_BYTES)}"
    (state.client_keys / key).touch(mode=0o600)
    for path in earlier:
        path.unlink()
    return key


def revoke_key(state: StateFolder, client: str) -> None:
    if not (keys := _keys_of(state, client)):
        raise BefundError(f"{client} has no key in {state.path}.")
    for path in keys:
        path.unlink()


def _keys_of(state: StateFolder, client: str) -> list[Path]:
    if not re.fullmatch(_CLIENT_NAME, client):
        raise BefundError("A client's name is up to 64 letters, digits, '_' and '-'.")
    return list(state.client_keys.glob(f"{client}.*"))
