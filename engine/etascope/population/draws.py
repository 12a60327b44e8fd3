"""Random numbers that depend only on the seed, on what is drawn, and on whose draw it is.

Each number is a hash of those three. Nothing is taken from a stream, so more subjects, more samples or
more workers leave every other draw as it was.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.operations import OPERATIONS

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MOST_CACHED = 5000


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


def _mixed(bits: Array) -> Array:
    """SplitMix64's finaliser: Steele, Lea and Flood, OOPSLA 2014."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Array = bits ^ (bits >> np.uint64(31))
    return mixed


def is_plain_number(label: str) -> bool:
    """Not 007, which may be somebody other than 7."""
    return label.isdecimal() and len(label) < 19 and str(int(label)) == label


def label_keys(labels: Iterable[str]) -> Array:
    """A key for each ID or level. A whole number is its own key, so ID 17 is subject 17."""
    return np.array(
        [int(label) if is_plain_number(label) else _digest(label) for label in labels],
        dtype=np.uint64,
    )


def regimen_seed(seed: int, regimen_id: int) -> int:
    """The seed of what happens anew in each regimen: residual errors, occasions and adherence.

    The id goes above the bits that seeds, uncertainty draws and replicates use, so seeds never coincide.
    """
    return seed + ((regimen_id - 1) << 96)


def time_keys(times: Array) -> Array:
    return np.asarray(times + 0.0, dtype=float).view(np.uint64)


def uniform(seed: int, name: str, *keys: Array) -> Array:
    """Draws strictly between 0 and 1, one for each combination of the broadcast keys."""
    bits = np.array([_digest(f"{seed}/{name}")], dtype=np.uint64)
    for key in keys:
        bits = _mixed(bits + _mixed((np.atleast_1d(key).astype(np.uint64) + np.uint64(1)) * _GOLDEN))
    shares: Array = ((bits >> np.uint64(12)) + 0.5) * 2.0**-52
    return shares


def standard_normal(seed: int, name: str, *keys: Array) -> Array:
    if len(keys) == 1 and keys[0].size <= _MOST_CACHED and keys[0].dtype == np.uint64:
        return _normal_for(seed, name, keys[0].tobytes()).reshape(np.atleast_1d(keys[0]).shape).copy()
    return np.asarray(OPERATIONS["qnorm"](uniform(seed, name, *keys)))


@lru_cache(maxsize=64)  # Every regimen and every step of a drag has the same subjects.
def _normal_for(seed: int, name: str, keys: bytes) -> Array:
    return np.asarray(OPERATIONS["qnorm"](uniform(seed, name, np.frombuffer(keys, dtype=np.uint64))))
