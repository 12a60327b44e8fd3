"""The callback through which long computations report their progress and are cancelled."""

import math
from collections.abc import Callable

# Called with the share of the work that is done, or NaN if that is unknown. It may raise, to cancel.
Progress = Callable[[float], None]


def no_progress(share: float) -> None:
    pass


def part_of(progress: Progress, number: int, count: int) -> Progress:
    """The progress of one of `count` equal parts of the work."""
    return lambda share: progress((number + share) / count)


def unmeasured(progress: Progress) -> Progress:
    """Progress for a side computation, which can be cancelled but does not move the bar."""
    return lambda share: progress(math.nan)
