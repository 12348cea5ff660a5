"""Work on blocks of rows, spread over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def core_count() -> int:
    """The threads that the numerical libraries may use, so that OMP_NUM_THREADS also limits likewise."""
    return int(min((pool["num_threads"] for pool in _thread_pools().info()), default=os.cpu_count() or 1))


def in_parallel(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
    """`map` on one thread a core, in order, with few outcomes waiting. `work` should release the GIL."""
    tasks, cores = list(tasks), core_count()
    if cores == 1 or len(tasks) < 2:
        yield from map(work, tasks)
        return
    with _thread_pools().limit(limits=1), ThreadPoolExecutor(cores, initializer=_use_one_thread) as pool:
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
    yield work(slice(0, first))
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


def _use_one_thread() -> None:
    """OpenMP keeps its limit for each thread apart."""
    _thread_pools().limit(limits=1, user_api="openmp")
