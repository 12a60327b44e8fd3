"""The columns of a result's table that a page has room for. An export has them all."""

from collections.abc import Sequence

from PySide6.QtGui import QFontMetrics

_PADDING = 14  # Pixels in each column.
_SCROLL_BAR = 20


def fitted_columns(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    spare: Sequence[str],
    font: QFontMetrics,
    room: int,
) -> tuple[list[str], list[list[str]]]:
    """Without the empty columns, and without as many of the `spare` ones, in turn, as must go."""

    def width(index: int) -> int:
        heading = headings[index]
        # A long heading is folded onto two lines.
        folded = max(map(font.horizontalAdvance, heading.split()), default=0)
        own = font.horizontalAdvance(heading) * (0.7 if len(heading) > 14 else 1)
        return int(max(folded, own, *map(font.horizontalAdvance, {each[index] for each in rows}))) + _PADDING

    kept = {index: width(index) for index in range(len(headings)) if any(each[index] for each in rows)}
    for name in (each for each in spare if each in headings):
        if sum(kept.values()) > room - _SCROLL_BAR:
            kept.pop(headings.index(name), 0)
    return [headings[index] for index in kept], [[each[index] for index in kept] for each in rows]
