"""The connection to a server: who may get patient data, and when a request is sent again."""

import ipaddress
import json
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

import urllib3
from urllib3.util import Retry, Url, parse_url

from befund.errors import BefundError
from befund.reports.decoding import decode

KEY_VARIABLE = "BEFUND_KEY"
CONNECTIONS = 16
# TorchServe answers 500 for a worker that died, and 507 for one that ran out of memory.
_PASSING_FAULTS = frozenset({429, 500, 502, 503, 504, 507})
_BUSY = frozenset({429, 503})
# The types of a 503 that one request can cause: the handler raised, or ran out of memory.
_FAULTS_OF_A_REQUEST = ("InternalServerException", "resources")
BRIEFLY = Retry(
    total=2,
    allowed_methods=["POST"],
    status_forcelist=_PASSING_FAULTS,
    backoff_factor=0.5,
    backoff_jitter=0.5,
    backoff_max=30,
    # The proxy always names one second, which would use up the tries before a restart is over.
    respect_retry_after_header=False,
    raise_on_status=False,
)
# About three minutes, which outlasts a restart.
PATIENTLY = BRIEFLY.new(total=11)
# For a request that may itself be what brings the worker down.
WHILE_BUSY = PATIENTLY.new(status_forcelist=_BUSY, read=0)
_TIMEOUT = urllib3.Timeout(connect=10, read=180)


class NoAnswer(BefundError):
    """The server neither answered nor refused, however often it was asked."""

    def __init__(self, message: str, is_overload: bool = False) -> None:
        super().__init__(message)
        self.is_overload = is_overload


@dataclass(frozen=True)
class Reply:
    code: int
    body: bytes

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        try:
            fields = json.loads(self.body)
        except ValueError:
            return {}
        return fields if isinstance(fields, dict) else {}


class Server:
    """A running `befund serve`, or the proxy in front of it.

    The key is read from `key_file`, or else from the variable BEFUND_KEY. `ca_file` holds the
    certificates to trust in place of the system's.
    """

    def __init__(
        self, url: str, *, key_file: str | Path | None = None, ca_file: str | Path | None = None
    ) -> None:
        address = checked_address(url)
        self.url = address.url.rstrip("/")
        self._prefix = (address.path or "").rstrip("/")
        self._authorization = {"Authorization": f"Bearer {_read_key(key_file)}"}
        if ca_file and address.scheme == "http":
            raise BefundError("A CA file applies to an https:// server only.")
        tls = {"ssl_context": _trusting(ca_file)} if address.scheme == "https" else {}
        # A pool talks to its one host, and knows nothing of the proxies in the environment.
        self._pool = urllib3.connection_from_url(
            self.url, maxsize=CONNECTIONS, block=True, timeout=_TIMEOUT, **tls
        )

    def post(self, path: str, body: bytes, headers: Mapping[str, str], retries: Retry) -> Reply:
        headers = {**headers, **self._authorization}
        try:
            response = self._pool.urlopen(
                "POST", self._prefix + path, body, headers, retries, redirect=False
            )
        except urllib3.exceptions.MaxRetryError as error:
            raise NoAnswer(f"{self.url} does not answer: {_cause_of(error)}.") from None
        reply = Reply(response.status, response.data)
        if reply.code in _PASSING_FAULTS:
            is_overload = (
                reply.code in _BUSY and reply.fields.get("type") not in _FAULTS_OF_A_REQUEST
            )
            raise NoAnswer(f"{self.url} keeps answering with HTTP {reply.code}.", is_overload)
        return reply

    def refusal(self, reply: Reply, model: str) -> BefundError:
        """The body is left out, since whatever sent it may quote the request."""
        if reply.code in (401, 403) or reply.fields.get("type") == "InvalidKeyException":
            cause = "refuses the key. The token of `befund serve` changes at each start."
        elif reply.fields.get("type") == "label_set":
            cause = f"does not give that label set with {model}."
        elif reply.fields.get("type") == "fault":
            cause = f"says that {model} failed on one input. Its log names the place."
        elif reply.code == HTTPStatus.NOT_FOUND:
            cause = f"has no model named {model}."
        elif reply.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            cause = "refuses a request for its size. Raise the proxy's limit to 100 MiB."
        elif 300 <= reply.code < 400:
            cause = "redirects, and patient data follows no redirect. Give the final URL."
        else:
            cause = f"does not answer as befund's {model} would."
        return BefundError(f"{self.url} {cause} (HTTP {reply.code})")


def checked_address(url: str) -> Url:
    try:
        address = parse_url(url)
    except ValueError:
        address = Url()
    if address.scheme not in ("http", "https") or not address.host:
        raise BefundError("The server's URL must be like https://HOST or http://127.0.0.1:8080.")
    if address.auth or address.query or address.fragment:
        raise BefundError(f"The server's URL takes no password or query. Set {KEY_VARIABLE}.")
    if address.scheme == "https":
        return address
    # A name could resolve to anywhere.
    host = "127.0.0.1" if address.host == "localhost" else address.host
    if not _is_loopback(host):
        raise BefundError(f"Patient data would travel to {host} unencrypted. Use https://.")
    return address._replace(host=host)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _read_key(key_file: str | Path | None) -> str:
    key = decode(Path(key_file).read_bytes()) if key_file else os.environ.get(KEY_VARIABLE, "")
    if not re.fullmatch(r"[!-~]+", key.strip()):
        raise BefundError(
            f"{key_file} must hold the key and nothing else."
            if key_file
            else f"The server needs a key. Put it in {KEY_VARIABLE}, or use --key-file."
        )
    return key.strip()


def _trusting(ca_file: str | Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise BefundError(f"{ca_file} is not a file of PEM certificates.") from None


def _cause_of(error: urllib3.exceptions.MaxRetryError) -> str:
    """In words of our own, since urllib3's can quote what came back."""
    reason = error.reason
    if isinstance(reason, urllib3.exceptions.SSLError):
        if isinstance(detail := reason.args[0], ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({detail.verify_message}). See --ca-file"
        return "TLS failed"
    if isinstance(reason, urllib3.exceptions.NewConnectionError):
        return "no connection can be made"
    if isinstance(reason, urllib3.exceptions.TimeoutError):
        return "it timed out"
    return "it drops the connection"
