"""Work a little ahead in threads, without losing the order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def map_in_order[Given, Made](
    function: Callable[[Given], Made], items: Iterable[Given], threads: int
) -> Iterator[Made]:
    """Unlike `Executor.map`, it holds only two items a thread, however many there are."""
    pool = ThreadPoolExecutor(threads)
    window: deque[Future[Made]] = deque()
    try:
        for item in items:
            window.append(pool.submit(function, item))
            if len(window) == 2 * threads:
                yield window.popleft().result()
        while window:
            yield window.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
