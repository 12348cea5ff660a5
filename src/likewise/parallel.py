"""Work on blocks of rows, spread over the cores.

BLAS and LAPACK round differently on one thread than on two, and a last digit can move a tree's split or a neighbour. So
they run on one thread, and the cores are shared out in tasks whose bounds do not depend on their number.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_thread, _limiting, _cores = threading.local(), threading.Lock(), 1


def _thread_pools() -> ThreadpoolController:
    """Looked up again once SciPy has loaded its own BLAS, or scikit-learn its OpenMP."""
    return _loaded_pools("scipy.linalg" in sys.modules, "scipy.special" in sys.modules, "sklearn" in sys.modules)


@cache
def _loaded_pools(*loaded: bool) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[int]:
    """Keeps BLAS to one thread, and gives the number that it had before, so that OMP_NUM_THREADS limits likewise.

    That is one setting for the whole process. threadpoolctl lets only the thread that made it undo it.
    """
    global _cores
    if not _limiting.acquire(blocking=False):
        yield _cores
        return
    try:
        pools = _thread_pools()
        _cores = min((pool["num_threads"] for pool in pools.info()), default=os.cpu_count() or 1)
        with pools.select(user_api="blas").limit(limits=1):
            yield _cores
    finally:
        _limiting.release()


def in_parallel(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
    """`map` on one thread a core, in order, with few outcomes waiting. `work` should release the GIL."""
    tasks = list(tasks)
    with serial_blas() as cores:
        if cores == 1 or len(tasks) < 2 or getattr(_thread, "is_worker", False):
            yield from map(work, tasks)
            return
        with ThreadPoolExecutor(cores, initializer=_start_worker) as pool:
            running: deque[Future[Outcome]] = deque()
            for task in tasks:
                running.append(pool.submit(work, task))
                if len(running) > 2 * cores:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


def map_blocks(work: Callable[[slice], Outcome], rows: int, step: int) -> Iterator[Outcome]:
    """`work` on `step` rows at a time, in order. A few rows go first, and build the caches that the threads share."""
    first = rows if rows <= step else min(step, 64)
    yield from in_parallel(work, [slice(0, first)])
    yield from in_parallel(work, [slice(start, min(start + step, rows)) for start in range(first, rows, step)])


class lazy(Generic[Outcome]):
    """`functools.cached_property` without Python 3.11's lock, which lets only one instance compute it at a time."""

    def __init__(self, compute: Callable[[Any], Outcome]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type) -> Outcome:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


def _start_worker() -> None:
    """A worker starts no threads of its own. OpenMP keeps its limit for each thread apart."""
    _thread.is_worker = True
    _thread_pools().select(user_api="openmp").limit(limits=1)
