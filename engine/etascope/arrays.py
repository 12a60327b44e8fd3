"""Array operations on lanes.

A lane is one subject's passage from one reset to the next. Lanes lie along the last axis, and an axis
of length one there means that all lanes share the value.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def take_lanes(values: Array, lanes: Array) -> Array:
    """The chosen lanes of `values`. What is shared stays shared."""
    return values if values.ndim == 0 or values.shape[-1] == 1 else values.take(lanes, axis=-1)


def collapse(values: Array) -> Array:
    """One shared lane in place of identical ones."""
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
        return np.searchsorted(ordered[:, 0], values, side="right" if inclusive else "left")
    size = len(ordered)
    below = np.less_equal if inclusive else np.less
    count = np.zeros(np.broadcast_shapes(values.shape, ordered.shape[1:]), dtype=np.intp)
    for bit in reversed(range(size.bit_length())):
        trial = np.minimum(count + (1 << bit), size)
        count = np.where(below(pick(ordered, trial - 1), values), trial, count)
    return count


def expand_ranges(first: Array, last: Array) -> tuple[Array, Array]:
    """Every integer in each range `first[i]:last[i]`, as (i, integer) in two flat arrays."""
    counts = last - first
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + np.repeat(last - np.cumsum(counts), counts)


def pad_ranges(first: Array, last: Array) -> Array:
    """A column for each range `first[i]:last[i]`, filled up with -1."""
    index = first + np.arange((last - first).max(initial=0))[:, None]
    return np.where(index < last, index, -1)
