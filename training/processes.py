"""Train on several processes, as `torchrun` or `accelerate launch` starts them.

Every process runs the same command. The first, the leader, is the only one that writes and speaks.
With one process, all of this passes straight through.
"""

import atexit
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import wraps
from typing import Any

from befund.cli.options import messages
from befund.errors import BefundError

# The others wait while the leader decodes an archive. The launcher ends all if one dies.
_LONGEST_WAIT = timedelta(days=7)
_place = {"rank": 0, "count": 1}


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def join_launched_group(on_gpus: bool) -> None:
    # Imported in here, as commands that only read a run's files do without torch.
    from torch import distributed

    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        backend = "cpu:gloo,cuda:nccl" if on_gpus else "gloo"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
        atexit.register(_leave_group)
        _place.update(rank=distributed.get_rank(), count=distributed.get_world_size())
        messages.quiet = rank() > 0


def _leave_group() -> None:
    from torch import distributed

    # NCCL's orderly end waits for the others, which may be waiting for this process's gradients.
    assert distributed.group.WORLD
    distributed.group.WORLD.abort()
    distributed.destroy_process_group()


def count() -> int:
    return _place["count"]


def rank() -> int:
    return _place["rank"]


def gather[Item](own: Item) -> list[Item]:
    """Each process's value, in the order of their ranks. It waits for all of them."""
    if count() == 1:
        return [own]
    from torch import distributed

    values: list[Any] = [None] * count()
    distributed.all_gather_object(values, own)
    return values


def spread[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Every item is worked on by exactly one process, and all get all results, in order."""
    shares = gather([work(item) for item in items[rank() :: count()]])
    return [shares[index % count()][index // count()] for index in range(len(items))]


def by_leader[**Arguments](write: Callable[Arguments, object]) -> Callable[Arguments, None]:
    """The leader runs it once all have come this far. The others wait, and share its error."""

    @wraps(write)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        gather(None)
        fault: Exception | None = None
        if rank() == 0:
            try:
                write(*arguments, **options)
            except (BefundError, OSError) as error:
                fault = error
        if shared := gather(fault)[0]:
            raise shared

    return wrapper
