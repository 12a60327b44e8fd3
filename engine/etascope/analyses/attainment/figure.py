"""Attainment as bars, and against the MIC or another level. Each target has a panel."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from etascope.analyses.shared.share_cells import (
    INTERVAL,
    UNCERTAINTY,
    interval_text,
    percent_text,
    whole_percent,
)
from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, intervals, key, labels, target
from etascope.figures.styles import INK, MUTED, TARGET, Kind
from etascope.metrics.statistics import Shares

# Each part of `Shares` with its colour and opacity. Who is on target stands out.
SHARE_LOOKS = {"within": (2, 0.65), "below": (0, 0.22), "above": (1, 0.22), "unsolved": (MUTED, 0.3)}

_LINES: tuple[Kind, ...] = ("line", "dashed", "dotted", "dashdot")  # For strata, where colours are regimens.
_MOST_TICKS = 14  # Across the whole plot.
_PLOT_WIDTH, _LETTER = 900, 7  # About so many pixels, on a small screen. They decide which labels have room.
_LONGEST_NAME = 34


def share_name(part: str, unsolved_heading: str) -> str:
    return {"within": "On target", "unsolved": unsolved_heading.removesuffix(" %")}.get(part, part.title())


@dataclass(frozen=True, eq=False)
class LevelCurve:
    """The percentage on target at each level."""

    regimen: int
    stratum: int
    label: str
    percent: Array


@dataclass(frozen=True, eq=False)
class TargetPlot:
    """One target's attainment in each stratum and regimen, and at each level if it has one to vary."""

    name: str
    bars: tuple[tuple[str, Shares], ...]
    uncertain: tuple[tuple[float, float], ...] = ()  # Each bar's interval over the uncertainty draws.
    levels: Array = field(default_factory=lambda: np.empty(0))
    curves: tuple[LevelCurve, ...] = ()


def _across(count: int) -> int:
    return count if count <= 4 else 3


def share_bars(
    plots: Sequence[TargetPlot], strata: Sequence[str], regimens: Sequence[str], unsolved_heading: str
) -> Drawing:
    """With both strata and regimens, each stratum's bars stand under a row that names it."""
    is_grouped = len(strata) > 1 and len(regimens) > 1
    counts = [shares.count for _, shares in plots[0].bars[:: len(regimens)]]
    groups = [f"{name} (n = {count:,})" for name, count in zip(strata, counts, strict=True)]
    names = [textwrap.fill(each, _LONGEST_NAME) for each in regimens]
    names = ["", *names] * len(strata) if is_grouped else groups if len(strata) > 1 else names
    rows = np.array([index for index, name in enumerate(names) if name], dtype=float)
    margin = _LETTER * max(len(line) for name in names for line in name.split("\n"))
    across = _across(len(plots))
    width, panels = (_PLOT_WIDTH - margin) // across, []
    heading = _LETTER * (max(map(len, groups)) + 2) if is_grouped else 0  # It stands inside the first panel.
    for index, plot in enumerate(plots):
        is_first = index % across == 0
        marks = _bar_marks(plot, rows, min(0.76, 0.2 * len(names)), width, unsolved_heading)
        if is_grouped and is_first:
            tops = np.arange(len(strata)) * (len(regimens) + 1) + 0.1
            marks.append(labels(np.zeros(len(strata)), tops, groups, INK, "right"))
        panel = Panel(
            marks,
            "% of subjects",
            title=plot.name if len(plots) > 1 else "",
            y_names=names if is_first else [""] * len(names),
            x_limits=Limits(0, 100.5),
            width=max(width, heading) + margin if is_first else width,
        )
        panels.append(panel)
    return Drawing(panels, across, title="Shares on target")


def _bar_marks(plot: TargetPlot, rows: Array, thickness: float, width: int, unsolved: str) -> list[Mark]:
    shares = [each for _, each in plot.bars]
    # The draws share their subjects, so their interval does not hold the Monte Carlo error. Both are drawn.
    kinds = {INTERVAL: np.array([each.interval for each in shares])}
    kinds |= {UNCERTAINTY: np.array(plot.uncertain)} if plot.uncertain else {}
    low, high = np.min([*kinds.values()], axis=0)[:, 0], np.max([*kinds.values()], axis=0)[:, 1]
    said = [
        "".join(f"\n{kind}: {interval_text(*limits[row])}%" for kind, limits in kinds.items())
        for row in range(len(shares))
    ]
    marks, words, starts = [], [], np.zeros(len(shares))
    within, letter = np.array([each.within for each in shares]), 100 * _LETTER / width
    # The share is written in its bar, clear of the interval; or, where the bar is short, after it.
    is_inside = low > 5.5 * letter
    taken = np.where(is_inside, high, high + 5.5 * letter)
    for part, (colour, opacity) in SHARE_LOOKS.items():
        sizes, name = np.nan_to_num([getattr(each, part) for each in shares]), share_name(part, unsolved)
        if not sizes.any() and part != "within":
            continue
        tips = [
            f"{label}\n{name}: {percent_text(size)}% of {each.count:,} subjects"
            + (more if part == "within" else "")
            for (label, each), size, more in zip(plot.bars, sizes, said, strict=True)
        ]
        ends, half = starts + sizes, thickness / 2
        marks.append(
            Mark(
                "bars", starts, rows - half, colour, name, rows + half, right=ends, opacity=opacity, tips=tips
            )
        )
        if part != "within":
            texts = [f"{whole_percent(size)}% {name.lower()}" for size in sizes]
            room = (ends - np.maximum(starts, taken)) / letter
            fitting = [text if len(text) + 1 < own else "" for text, own in zip(texts, room, strict=True)]
            words.append(labels(ends, rows, fitting, MUTED, "left"))
        starts = ends
    texts = [f"{whole_percent(each)}%" if np.isfinite(each) else "nobody" for each in within]
    words.append(labels(np.nan_to_num(np.where(is_inside, letter / 2, high)), rows, texts, INK, "right"))
    for place, (kind, limits) in enumerate(kinds.items()):
        at = rows + (place - (len(kinds) - 1) / 2) * thickness / 2
        marks.append(intervals(at, limits[:, 0], limits[:, 1], (INK, 1)[place], kind, horizontal=True))
    return [*marks, *words]


def against_level(plots: Sequence[TargetPlot], level_title: str, goal: float, isolates: Array) -> Drawing:
    """`isolates` has the number at each level, if a distribution was given."""
    across, levels = _across(len(plots)), plots[0].levels
    ticks = levels[:: math.ceil(len(levels) * across / _MOST_TICKS)].tolist()
    behind = target(goal, goal)
    keys = [key("limit", TARGET, f"Goal, {goal:g}%")]
    if isolates.sum():
        percent = 100 * isolates / isolates.sum()
        tips = [
            f"{level_title}: {format_number(level, 4)}\n{percent_text(each)}% of the isolates"
            for level, each in zip(levels, percent, strict=True)
        ]
        left, right = levels / 1.2, levels * 1.2
        behind.insert(
            0, Mark("bars", left, 0 * percent, MUTED, top=percent, right=right, opacity=0.25, tips=tips)
        )
        keys.append(key("bars", MUTED, "% of isolates", 0.25))
    curves = [_curves(plot) for plot in plots]
    panels = [
        Panel(
            [*behind, *marks],
            level_title,
            "" if index % across else "Subjects on target (%)",
            plot.name if len(plots) > 1 else "",
            log_x=True,
            x_ticks=ticks,
            y_limits=Limits(-2, 102),
        )
        for index, (plot, marks) in enumerate(zip(plots, curves, strict=True))
    ]
    named = [key(each.kind, each.colour, each.name) for each in curves[0] if each.name]
    return Drawing(panels, across, title=f"Against {level_title}", legend=[[*named, *keys]])


def _curves(plot: TargetPlot) -> list[Mark]:
    marks, one_regimen = [], len({each.regimen for each in plot.curves}) == 1
    for each in plot.curves:
        colour = each.stratum if one_regimen and len(plot.curves) > 1 else each.regimen
        kind = _LINES[0 if one_regimen else each.stratum % len(_LINES)]
        tips = [
            f"{each.label}\n{percent_text(percent)}% on target at {format_number(level, 4)}"
            for level, percent in zip(plot.levels, each.percent, strict=True)
        ]
        marks.append(Mark(kind, plot.levels, each.percent, colour, each.label))
        marks.append(Mark("dots", plot.levels, each.percent, colour, tips=tips))
    return marks
