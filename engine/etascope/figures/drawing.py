"""A plot as plain values, which the window and the report both draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from etascope.core.arrays import Array

INK = -1  # The colour of text. The others are those of series.

Kind = Literal["points", "censored", "line", "dashed", "band", "level", "upright"]


@dataclass(frozen=True, eq=False)
class Mark:
    """A band lies between `y` and `top`. A level has only `y`, and an upright only `x`. NaN breaks a line."""

    kind: Kind
    x: Array
    y: Array
    colour: int = 0
    name: str = ""  # For the legend.
    top: Array = field(default_factory=lambda: np.empty(0))


def levels(*values: float, name: str = "") -> Mark:
    return Mark("level", np.empty(0), np.array(values), INK, name)


def uprights(*values: float, colour: int = INK, name: str = "") -> Mark:
    return Mark("upright", np.array(values), np.empty(0), colour, name)


def histogram(values: Array, name: str = "") -> Mark:
    density, edges = np.histogram(values, int(np.clip(np.sqrt(len(values)), 5, 50)), density=True)
    return Mark("band", np.repeat(edges, 2)[1:-1], np.zeros(2 * len(density)), 0, name, np.repeat(density, 2))


@dataclass(frozen=True, eq=False)
class Panel:
    marks: Sequence[Mark]
    x_title: str = ""
    y_title: str = ""
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    x_names: Sequence[str] = ()  # Categories at 0, 1, 2 and so on.
    x_numbers: bool = True
    y_numbers: bool = True

    def span(self, side: Literal["x", "y"]) -> tuple[float, float]:
        """What the axis must hold. A logarithmic one ends near the lowest point, within six decades."""
        parts = [part for mark in self.marks for part in ([mark.x] if side == "x" else [mark.y, mark.top])]
        values = np.concatenate([[], *parts])
        is_log = self.log_x if side == "x" else self.log_y
        values = values[np.isfinite(values) & ((values > 0) | (not is_log))]
        if not len(values):
            return 1, 10
        if is_log:
            points = np.concatenate(
                [[], *(getattr(each, side) for each in self.marks if each.kind in ("points", "censored"))]
            )
            lowest = points[points > 0].min() / 2 if (points > 0).any() else 0
            return float(max(values.min(), lowest, values.max() / 1e6)), float(values.max())
        return float(values.min()), float(values.max())


@dataclass(frozen=True, eq=False)
class Drawing:
    panels: Sequence[Panel | None]  # Row by row. Nothing leaves a gap.
    across: int
    ends_in_strip: bool = False  # The last row is a lower one.

    @classmethod
    def of(cls, panels: Sequence[Panel], most: int) -> "Drawing":
        """In rows of like length."""
        rows = -(-len(panels) // most)
        return cls(panels, -(-len(panels) // rows))

    @property
    def rows(self) -> int:
        return -(-len(self.panels) // self.across)

    @property
    def named(self) -> dict[str, Mark]:
        return {mark.name: mark for panel in self.panels if panel for mark in panel.marks if mark.name}
