"""What `befund label` and `befund classify` share: where they run, and what they say meanwhile."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from befund.cli.options import messages
from befund.errors import BefundError
from befund.jobs.job import Job, Tally, Worker
from befund.jobs.running import Plan
from befund.runtime import Device

if TYPE_CHECKING:
    from befund.client import Server

_SECONDS_PER_MESSAGE = 30


def connect(
    url: str | None, key_file: Path | None, ca_file: Path | None, plan: Plan
) -> Server | None:
    if url is None:
        if key_file or ca_file:
            raise BefundError("--key-file and --ca-file apply to --server only.")
        return None
    if plan.ray is not None or plan.device is not Device.AUTO:
        raise BefundError(
            "With --server, the model runs there, so --ray and --device do not apply."
        )
    from befund.client.server import KEY_VARIABLE, Server, checked_address

    is_local = checked_address(url).scheme == "http"
    if is_local and not key_file and not os.environ.get(KEY_VARIABLE):
        # Only that command knows where a server keeps its token.
        command = [sys.executable, "-P", "-m", "befund", "token"]
        os.environ[KEY_VARIABLE] = subprocess.run(command, capture_output=True, text=True).stdout
    return Server(url, key_file=key_file, ca_file=ca_file)


def load[Item](job: Job[Item], plan: Plan) -> Worker[Item]:
    # As an exit, a kill removes drafts and the copy of standard input.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # With Ray, this machine only checks the model and learns its columns.
    worker = job.load(plan.device if plan.ray is None else Device.CPU)
    place = worker.device if plan.ray is None else f"Ray ({plan.ray})"
    messages.print(f"{worker.activity} on {place}.", *worker.remarks, sep="\n  ")
    return worker


def progress_messages(noun: str, plan: Plan, total: int | None = None) -> Callable[[Tally], None]:
    """A line now and then, which suits a log as well as a terminal."""
    last = time.monotonic()

    def tell(tally: Tally) -> None:
        nonlocal last
        if plan.output and time.monotonic() - last >= _SECONDS_PER_MESSAGE:
            last = time.monotonic()
            messages.print(f"{tally.rows:,}{f' of {total:,}' if total else ''} {noun} ...")

    return tell


def summarise(verb: str, noun: str, tally: Tally) -> None:
    if tally.reused:
        messages.print(f"Skipped {tally.reused:,} {noun} that an earlier run had done.")
    messages.print(f"{verb} {tally.rows - tally.faults.total():,} of {tally.rows:,} {noun}.")
    for fault, count in tally.faults.most_common():
        messages.print(f"  {count:,} {fault}")
