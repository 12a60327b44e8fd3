"""A target's attainment: against its level where it has one, and otherwise as bars."""

import math
from dataclasses import dataclass, field

import numpy as np

from etascope.core.arrays import Array
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, bars, target
from etascope.figures.styles import MUTED, Kind
from etascope.metrics.statistics import Shares

SHARE_COLOURS = {"below": 0, "within": 2, "above": 1, "unsolved": MUTED}

_LINES: tuple[Kind, ...] = ("line", "dashed", "dotted", "dashdot")  # For strata, where colours are regimens.
_MOST_TICKS = 7


@dataclass(frozen=True, eq=False)
class LevelCurve:
    """The percentage on target at each level."""

    regimen: int
    stratum: int
    label: str
    percent: Array


@dataclass(frozen=True, eq=False)
class TargetPlot:
    """One target's attainment in each regimen and stratum, and at each level if it has one to vary."""

    name: str
    bars: tuple[tuple[str, Shares], ...]
    goal: float
    levels: Array = field(default_factory=lambda: np.empty(0))
    curves: tuple[LevelCurve, ...] = ()
    level_title: str = ""


def attainment_figure(plot: TargetPlot) -> Drawing:
    return _against_level(plot) if plot.curves else _shares(plot)


def _shares(plot: TargetPlot) -> Drawing:
    marks, starts = [], np.zeros(len(plot.bars))
    for part, colour in SHARE_COLOURS.items():
        ends = starts + np.nan_to_num([getattr(shares, part) for _, shares in plot.bars])
        if (ends > starts).any():
            marks.append(bars(starts, ends, colour, "No value" if part == "unsolved" else part.capitalize()))
        starts = ends
    panel = Panel(marks, "% of subjects", y_names=[name for name, _ in plot.bars], x_limits=Limits(0, 100))
    return Drawing([panel], 1, title=plot.name)


def _against_level(plot: TargetPlot) -> Drawing:
    marks, one_regimen = target(plot.goal, plot.goal), len({each.regimen for each in plot.curves}) == 1
    for each in plot.curves:
        colour = each.stratum if one_regimen and len(plot.curves) > 1 else each.regimen
        kind = _LINES[0 if one_regimen else each.stratum % len(_LINES)]
        marks.append(Mark(kind, plot.levels, each.percent, colour, each.label))
        marks.append(Mark("dots", plot.levels, each.percent, colour))
    ticks = plot.levels[:: math.ceil(len(plot.levels) / _MOST_TICKS)].tolist()
    panel = Panel(
        marks, plot.level_title, "Attainment (%)", log_x=True, x_ticks=ticks, y_limits=Limits(-2, 102)
    )
    return Drawing([panel], 1, title=plot.name, caption="The dashed horizontal line is the goal.")
