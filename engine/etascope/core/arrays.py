"""Array operations on lanes.

A lane is one subject's passage from one reset to the next. Lanes lie along the last axis, and an axis
of length one there means that all lanes share the value.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def take_lanes(values: Array, lanes: Array) -> Array:
    """The chosen lanes of `values`. An array that all lanes share is returned as it is."""
    return values if values.ndim == 0 or values.shape[-1] == 1 else values.take(lanes, axis=-1)


def collapse(values: Array) -> Array:
    """If all lanes are identical, one lane that they share. Otherwise the array as it is."""
    first = values[..., :1]
    return first if values.shape[-1] > 1 and (values == first).all() else values


def pick(table: Array, index: Array) -> Array:
    """`table[index[..., lane], lane]` for every lane."""
    if table.shape[1] == 1:
        shared: Array = table[:, 0][index]
        return shared
    return table[index, np.arange(table.shape[1])]


def count_below(ordered: Array, values: Array, *, inclusive: bool = False) -> Array:
    """How many entries in each lane of `ordered` lie below each of that lane's `values`."""
    if ordered.shape[1] == 1:
        return _search(ordered[:, 0], values, inclusive)
    size = len(ordered)
    below = np.less_equal if inclusive else np.less
    count = np.zeros(np.broadcast_shapes(values.shape, ordered.shape[1:]), dtype=np.intp)
    for bit in reversed(range(size.bit_length())):
        trial = np.minimum(count + (1 << bit), size)
        count = np.where(below(pick(ordered, trial - 1), values), trial, count)
    return count


def _search(ordered: Array, values: Array, inclusive: bool) -> Array:
    """Like np.searchsorted, but faster for many values, through a table of buckets of one entry at most."""
    gap = np.diff(ordered).min() if values.size > 2000 and 1 < len(ordered) < values.size // 8 else 0
    if not gap > 0 or not (buckets := 1.01 * (ordered[-1] - ordered[0]) / gap) < values.size // 4:
        return np.searchsorted(ordered, values, side="right" if inclusive else "left")

    def bucket(x: Array) -> Array:
        place: Array = np.clip((x - ordered[0]) * (1.01 / gap), 0, buckets + 1).astype(np.intp)
        return place

    table = np.searchsorted(bucket(ordered), np.arange(int(buckets) + 2))
    count: Array = table.take(bucket(values))
    count += (np.less_equal if inclusive else np.less)(np.append(ordered, np.nan).take(count), values)
    return count


def distinct(values: Array) -> list[int]:
    """The distinct integers in an array, without sorting if all lanes share one value."""
    return [values.item()] if values.size == 1 else [int(value) for value in np.unique(values)]


def expand_ranges(first: Array, last: Array) -> tuple[Array, Array]:
    """Every integer in each range `first[i]:last[i]`, as (i, integer) in two flat arrays."""
    counts = last - first
    ends = np.cumsum(counts)
    total = ends[-1] if len(ends) else 0
    # Counting the ranges that have ended is several times faster than np.repeat on short ranges.
    owner = np.cumsum(np.bincount(ends, minlength=total)[:total])
    return owner, np.arange(total) + (last - ends).take(owner)


def pad_ranges(first: Array, last: Array) -> Array:
    """A column of integers for each range `first[i]:last[i]`, padded with -1."""
    index = first + np.arange((last - first).max(initial=0))[:, None]
    return np.where(index < last, index, -1)
