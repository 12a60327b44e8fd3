"""A cache of results keyed by their inputs, so that an edit never has to mark a result as out of date."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

_ENTRIES = 64
_VALUES = 40_000_000
_JOBS = 4


@dataclass(frozen=True)
class _Entry:
    value: Any
    size: int
    job: int  # The number of the last job that used it.


class Cache:
    """Keeps recently used results, within limits on their count and their total size."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._job = 0
        self.seconds_each = 5e-5  # The time that the last profile simulation took per subject.
        self.seconds_to_judge = 0.0  # The time that the last target attainment took.

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def begin_job(self) -> None:
        """Drop results that recent jobs did not use. Reusing their memory is faster than allocating more."""
        self._job += 1
        self._entries = {key: each for key, each in self._entries.items() if each.job >= self._job - _JOBS}

    def get(self, key: Hashable, compute: Callable[[], T], size: Callable[[T], int]) -> T:
        """The cached result, or else the computed one.

        `size` counts the numbers in a result. When the cache is full, the least recently used result is
        dropped.
        """
        value: T = self._entries.pop(key).value if key in self._entries else compute()
        self._entries[key] = _Entry(value, size(value), self._job)
        while len(self._entries) > 1 and (
            len(self._entries) > _ENTRIES or sum(each.size for each in self._entries.values()) > _VALUES
        ):
            del self._entries[next(iter(self._entries))]
        return value
