"""The far side of a worker: a process that runs one job after another. No Qt here."""

import multiprocessing
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from etascope import EtascopeError
from etascope.language.operations import OPERATIONS
from etascope.language.reader import parse_model
from etascope.progress import Progress
from etascope.project.cache import Cache

# job(cache, *arguments, progress=...) yields results, each better than the one before.
Job = Callable[..., Iterator[Any]]

# A job that has been overtaken may go on this long for a first result, so that a drag always shows something.
_GRACE_SECONDS = 1.0
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    number: int
    job: Job
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Reply:
    number: int
    kind: str  # "progress", "result", "error", "bug" or "done".
    content: Any = None


class _Overtaken(Exception):
    pass


def serve(connection: Connection, newest: Any, cancelled: Any) -> None:
    """`newest` and `cancelled` are request numbers in shared memory."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A daemon may not start a pool. Its processes end with this one all the same.
    multiprocessing.current_process().daemon = False
    cache = Cache()
    parse_model("warm = 1 + t")
    OPERATIONS["qnorm"](0.5)
    try:
        while request := connection.recv():
            _answer(request, cache, connection, newest, cancelled)
            connection.send(Reply(request.number, "done"))
    except (EOFError, OSError):
        pass  # The window has gone.


def _answer(request: Request, cache: Cache, connection: Connection, newest: Any, cancelled: Any) -> None:
    began = reported = time.monotonic()
    grace = _GRACE_SECONDS

    def report(share: float) -> None:
        nonlocal reported
        now = time.monotonic()
        if cancelled.value >= request.number or (newest.value > request.number and now - began > grace):
            raise _Overtaken
        if now - reported > _REPORT_SECONDS and share >= 0:
            reported = now
            connection.send(Reply(request.number, "progress", share))

    progress: Progress = report
    try:
        for result in request.job(cache, *request.arguments, progress=progress):
            connection.send(Reply(request.number, "result", result))
            grace = 0
    except _Overtaken:
        pass
    except EtascopeError as error:
        connection.send(Reply(request.number, "error", error))
    except MemoryError:
        connection.send(
            Reply(request.number, "error", EtascopeError("There is not enough memory. Use fewer subjects."))
        )
    except Exception:
        connection.send(Reply(request.number, "bug", traceback.format_exc()))
