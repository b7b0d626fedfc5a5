"""Compiled kernels, and the threads that run them.

A kernel is serial and releases the interpreter lock; `in_threads` runs it on slices of the work. Against
Numba's `parallel=True` this compiles several times faster, and it is safe to call from a Dask worker's
threads, where Numba's fallback threading layer aborts the process.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from astray.arrays import Ints
from astray.progress import notice

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS
# Waking a thread costs about as much as this many steps of a simple loop.
SMALLEST_SLICE = 100_000


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, less its import of the whole compiler, which loading machine code does not need."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # Neither the installation nor the user's cache folder can be written.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, with strict IEEE arithmetic, and keep the machine code on disk."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered, which lets loops use SIMD. Not for compensated sums."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def even_slices(items: int, cost: float = 1.0) -> Ints:
    """Bounds that give each thread as many items, each of about `cost` steps. Small jobs get one slice.

    >>> even_slices(10).tolist()
    [0, 10]
    """
    count = _slice_count(items * cost)
    return np.array([items * number // count for number in range(count + 1)], np.int64)


def row_slices(indptr: Ints, cost: float = 1.0) -> Ints:
    """Bounds on the rows of a CSR matrix that give each thread about as many entries."""
    bounds = np.searchsorted(indptr, even_slices(int(indptr[-1]), cost).astype(indptr.dtype))
    bounds[-1] = len(indptr) - 1
    return bounds


def in_threads(function: Callable[..., Result], bounds: Ints, *arguments: Any) -> list[Result]:
    """The results of `function(start, stop, *arguments)` on each slice, in order. Do not nest it."""
    first, *others = pairwise(bounds.tolist())
    pending = [_pool(os.getpid()).submit(function, *piece, *arguments) for piece in others]
    return [function(*first, *arguments), *(future.result() for future in pending)]


def _slice_count(steps: float) -> int:
    return max(1, min(THREADS, int(steps // SMALLEST_SLICE)))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(max(1, THREADS - 1), thread_name_prefix=f"astray-{process}")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("astray."):
            self.said = True
            notice("Compiling for this machine. This happens once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
