"""A cell of a grid for each box of a compartment diagram. The same network always gets the same cells."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

Cell = tuple[int, int]  # Column and row.
_HUB_NEIGHBOURS = 7


@dataclass(frozen=True)
class Tie:
    first: str
    second: str
    is_flow: bool


@dataclass(frozen=True)
class Grid:
    cells: dict[str, Cell]
    bars: tuple[str, ...] = ()  # Boxes as tall as the whole grid.


@cache
def _between(start: Cell, end: Cell) -> frozenset[Cell]:
    """The cells whose boxes a straight line would touch."""
    (x, y), dx, dy = start, end[0] - start[0], end[1] - start[1]
    steps = 4 * max(abs(dx), abs(dy))
    points = [(x + dx * step / steps, y + dy * step / steps) for step in range(steps)]
    near = {(round(a), round(b)) for a, b in points if abs(a - round(a)) < 0.36 and abs(b - round(b)) < 0.3}
    return frozenset(near - {start, end})


def _in_order(names: Sequence[str], ties: Sequence[Tie]) -> Iterator[str]:
    """Along the flows first, so that a chain stays together."""
    done: set[str] = set()
    for _ in names:
        touching = [tie for tie in ties if (tie.first in done) != (tie.second in done)]
        flowing = {name for tie in touching if tie.is_flow for name in (tie.first, tie.second)}
        name = min((each for each in names if each not in done), key=lambda each: each not in flowing)
        done.add(name)
        yield name


def place(names: Sequence[str], ties: Sequence[Tie], columns: int) -> Grid:
    pairs = {frozenset((tie.first, tie.second)) for tie in ties}
    neighbours = Counter(name for pair in pairs for name in pair)
    hubs = sorted(
        (name for name in names if neighbours[name] >= _HUB_NEIGHBOURS), key=lambda name: -neighbours[name]
    )
    if hubs:
        # Such as blood among organs: lines that fan out from one small box could not be told apart.
        rest = [name for name in names if name not in hubs[:2]]
        cells = {name: (1, row) for row, name in enumerate(rest)}
        return Grid(cells | {name: (2 * side, 0) for side, name in enumerate(hubs[:2])}, tuple(hubs[:2]))
    cells = {}
    for name in _in_order(names, ties):
        cells[name] = _best_cell(name, cells, ties, columns)
    top = min((row for _, row in cells.values()), default=0)
    return Grid({name: (column, row - top) for name, (column, row) in cells.items()})


def _best_cell(name: str, cells: dict[str, Cell], ties: Sequence[Tie], columns: int) -> Cell:
    taken = set(cells.values())
    rows = [row for _, row in taken] or [0]
    own = [
        tie for tie in ties if name in (tie.first, tie.second) and (tie.first in cells or tie.second in cells)
    ]
    lines = [
        (cells[tie.first], cells[tie.second]) for tie in ties if tie.first in cells and tie.second in cells
    ]
    crossed = {cell for line in lines for cell in _between(*line)}
    feeds_a_chain = any(tie.is_flow and tie.first == name and tie.second not in cells for tie in ties)

    def cost(cell: Cell) -> float:
        total = 6.0 * (cell in crossed) + 0.01 * cell[0]
        if not own:
            return total + abs(cell[1]) + 100 * (cell[1] < 0) + 50 * (feeds_a_chain and cell[0] > 0)
        for tie in own:
            start, end = cells.get(tie.first, cell), cells.get(tie.second, cell)
            right, down = end[0] - start[0], end[1] - start[1]
            total += (2 if tie.is_flow else 1.5) * math.hypot(right, down) + 6 * len(
                _between(start, end) & taken
            )
            if not tie.is_flow:
                total += 1.2 * (cell[1] <= (start if end is cell else end)[1])
            elif Tie(tie.second, tie.first, True) in own:
                total += 0.3 * (cell[1] > 0) + 0.1 * (not down)  # Below is kept for elimination.
            else:
                total += 0.0 if right > 0 else 0.2 if not down else 0.3 if down > 0 else 0.6
        return total

    free = [
        cell for cell in product(range(columns), range(min(rows) - 1, max(rows) + 2)) if cell not in taken
    ]
    return min(free, key=cost)
