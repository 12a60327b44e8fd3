"""Independent tasks on this process, on all cores or on a Dask cluster, with the same results."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from etascope.errors import EtascopeError
from etascope.progress import Progress, no_progress, part_of

Outcome = TypeVar("Outcome")

# The engine's caches are not made for threads, which would only wait for the GIL anyway.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int


def _end_with(lifeline: Connection) -> None:
    """A worker ends as soon as its parent cancels or dies, even in the middle of a task."""

    def watch() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cores(count: int) -> Iterator[Workers]:
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held, ProcessPoolExecutor(count, context, _end_with, (lifeline,)) as executor:
        try:
            yield Workers(executor, count)
        except BaseException:
            held.close()
            raise


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise EtascopeError('A cluster needs Dask. Install it with: pip install "etascope[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EtascopeError(f"The Dask scheduler at {address} cannot be reached: {error}") from None
    with client:
        if not (count := len(client.nthreads())):
            raise EtascopeError(f"The Dask scheduler at {address} has no workers.")
        yield Workers(client.get_executor(pure=False), count)


@contextmanager
def workers(scheduler: str | None = None, cores: int | None = None) -> Iterator[Workers | None]:
    """A Dask cluster, or else so many cores, or else all. Processes start when a task needs them."""
    cores = cores or getattr(os, "process_cpu_count", os.cpu_count)() or 1
    if not scheduler and cores == 1:
        yield None
        return
    with _cluster(scheduler) if scheduler else _cores(cores) as started:
        yield started


def _alone(function: Callable[..., Outcome], *task: Any) -> Outcome:
    with _ONE_AT_A_TIME:
        return function(*task, no_progress)


def in_order(
    function: Callable[..., Outcome],
    tasks: Sequence[Sequence[Any]],
    pool: Workers | None,
    progress: Progress = no_progress,
) -> Iterator[Outcome]:
    """`function(*task, progress)` for each task. Only a few results wait in memory at a time."""
    if pool is None or len(tasks) == 1:
        for number, task in enumerate(tasks):
            progress(number / len(tasks))
            yield function(*task, part_of(progress, number, len(tasks)))
        return
    waiting: Iterable[Sequence[Any]] = iter(tasks)
    running: deque[Future[Outcome]] = deque()
    try:
        for number in range(len(tasks)):
            for task in islice(waiting, 2 * pool.count - len(running)):
                running.append(pool.executor.submit(_alone, function, *task))
            progress(number / len(tasks))
            while not wait([running[0]], timeout=0.1).done:
                progress(number / len(tasks))
            yield running.popleft().result()
    except BrokenExecutor:
        raise EtascopeError(
            "A worker process was stopped, perhaps for lack of memory. Use fewer cores."
        ) from None
