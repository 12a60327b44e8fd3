"""Text that is broken into lines to fit its room, for either renderer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

Measure = Callable[[str], float]  # The width of one line, in pixels.

_WORD = re.compile(r"\(n = \S+|\S+")
_SCALES = (1.0, 0.9, 0.8)
_MOST_LINES = 4
_LONGEST_UPRIGHT = 130  # Pixels.


def wrapped(text: str, width: float, measure: Measure) -> str:
    """With line breaks between its words. A word that is too wide has a line to itself."""
    lines: list[str] = []
    for word in _WORD.findall(text):
        if lines and measure(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def width_of(texts: Sequence[str], measure: Measure) -> float:
    return max((measure(line) for text in texts for line in text.split("\n")), default=0)


def lines_of(texts: Sequence[str]) -> int:
    return max((each.count("\n") + 1 for each in texts), default=0)


def stride_for(numbers: Sequence[str], places: Sequence[float], measure: Measure) -> int:
    """Every how many of these numbers can be written along an axis, at these pixels, without touching."""
    for stride in range(1, len(numbers)):
        written = list(zip(map(measure, numbers[::stride]), places[::stride], strict=True))
        if all(abs(b - a) > (one + other) / 2 + 5 for (one, a), (other, b) in pairwise(written)):
            return stride
    return max(len(numbers), 1)


@dataclass(frozen=True)
class FittedNames:
    texts: Sequence[str]
    scale: float = 1  # Of the type.
    is_upright: bool = False


def names_across(names: Sequence[str], slot: float, line_height: float, measure: Measure) -> FittedNames:
    """Categories along an x axis, each `slot` pixels wide: wrapped, then smaller, and at last upright."""
    for scale in _SCALES:
        room = (slot - 6) / scale
        texts = [wrapped(each, room, measure) for each in names]
        if width_of(texts, measure) <= room and lines_of(texts) <= _MOST_LINES:
            return FittedNames(texts, scale)
    texts = [wrapped(each, _LONGEST_UPRIGHT, measure) for each in names]
    if lines_of(texts) * line_height * _SCALES[-1] > slot:
        texts = [" ".join(each.split()) for each in names]
    return FittedNames(texts, max(min(_SCALES[-1], slot / line_height), 0.6), is_upright=True)
