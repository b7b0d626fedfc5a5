"""Running a function over many items on the local cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from astray.errors import AstrayError
from astray.kernels import THREADS

Result = TypeVar("Result")


def in_order(
    submit: Callable[[Any], Future[Result]],
    items: Iterable[Any],
    ahead: int,
    wait: Callable[[Future[Result]], Result] = lambda future: future.result(),
) -> Iterator[Result]:
    """The result of each submitted item, with at most `ahead` of them under way."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            while pending and (len(pending) > ahead or pending[0].done()):
                yield wait(pending.popleft())
        while pending:
            yield wait(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def on_threads(function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """`map` for work that releases the interpreter lock, as kernels and Polars do.

    >>> list(on_threads(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    with ThreadPoolExecutor(THREADS) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, THREADS)


def on_processes(function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """`map` for work that holds the lock. Unlike multiprocessing, loky never runs the user's script again."""
    from loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(THREADS, env={"POLARS_MAX_THREADS": "1", "NUMBA_NUM_THREADS": "1"})
    try:
        yield from in_order(partial(pool.submit, function), items, 2 * THREADS)
    except BrokenProcessPool as error:
        raise AstrayError("A reading process was killed, perhaps for lack of memory.") from error
    finally:
        pool.shutdown(kill_workers=True)
