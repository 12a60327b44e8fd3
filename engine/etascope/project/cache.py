"""Results that are kept by their inputs, so that nothing needs a flag for being out of date."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

_ENTRIES = 64
_VALUES = 40_000_000


class Cache:
    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, int]] = {}
        self.seconds_each = 5e-5  # What the last picture took for one subject.

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get(self, key: Hashable, compute: Callable[[], T], size: Callable[[T], int]) -> T:
        """`size` counts the numbers that a result holds. Those used longest ago go first."""
        value: T = self._entries.pop(key)[0] if key in self._entries else compute()
        self._entries[key] = value, size(value)
        while len(self._entries) > 1 and (
            len(self._entries) > _ENTRIES or sum(n for _, n in self._entries.values()) > _VALUES
        ):
            del self._entries[next(iter(self._entries))]
        return value
