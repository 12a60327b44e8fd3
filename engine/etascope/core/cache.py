"""Results that are kept by their inputs, so that nothing needs a flag for being out of date."""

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
    job: int  # The last that used it.


class Cache:
    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._job = 0
        self.seconds_each = 5e-5  # What the last picture took for one subject.
        self.seconds_to_judge = 0.0  # What the last attainment took.

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def begin_job(self) -> None:
        """Drop what recent jobs did not use. A drag then reuses memory, which is faster than getting new."""
        self._job += 1
        self._entries = {key: each for key, each in self._entries.items() if each.job >= self._job - _JOBS}

    def get(self, key: Hashable, compute: Callable[[], T], size: Callable[[T], int]) -> T:
        """`size` counts the numbers that a result holds. Those used longest ago go first."""
        value: T = self._entries.pop(key).value if key in self._entries else compute()
        self._entries[key] = _Entry(value, size(value), self._job)
        while len(self._entries) > 1 and (
            len(self._entries) > _ENTRIES or sum(each.size for each in self._entries.values()) > _VALUES
        ):
            del self._entries[next(iter(self._entries))]
        return value
