"""A measure as boxes by regimen and stratum, or against a covariate."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etascope.analyses.variability.figure import Scatter, scatter_plots
from etascope.core.arrays import Array
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, box, key, target
from etascope.figures.styles import INK, SELECTED, TARGET, Kind
from etascope.metrics.statistics import Summary

FEWEST_FOR_A_BOX = 20  # With fewer subjects, none lies beyond the 5th or the 95th percentile.

_LINES: tuple[Kind, ...] = ("line", "dashdot", "dashed", "dotted")
_LETTERS_ACROSS = 105  # That fit along the foot of a plot.


@dataclass(frozen=True, eq=False)
class Box:
    regimen: int
    stratum: int
    summary: Summary
    chosen: float | None  # The selected subject's value.
    few: Mapping[int, float]  # Each subject's value, where they are too few for a box.


@dataclass(frozen=True, eq=False)
class Trend:
    """One regimen's medians in one stratum, in bins or categories of a covariate."""

    regimen: int
    stratum: int
    x: Array
    y: Array


def _subjects(of: Box, x: float, width: float) -> list[Mark]:
    subjects, values = np.array(list(of.few)), np.array(list(of.few.values()))
    places = x + width * 0.6 * (subjects * 0.618 % 1 - 0.5)
    return [
        Mark("dots", places, values, of.regimen, subjects=subjects),
        Mark("whiskers", x + width * np.array([-0.5, 0.5]), np.full(2, of.summary.median), of.regimen),
    ]


def box_plot(
    boxes: Sequence[Box],
    heading: str,
    regimens: Mapping[int, str],
    split: str,
    strata: Sequence[str],
    limits: tuple[float, float] | None,
) -> Drawing:
    """The axis names the regimens; or, if there are strata, the axis names those and the legend these."""
    order, is_split = list(regimens), len(strata) > 1
    width = 0.8 / len(order) if is_split else min(0.6, 0.25 * len(order))
    marks, shown = (
        target(*limits) if limits else [],
        [each for each in boxes if math.isfinite(each.summary.percentiles[0])],
    )
    for each in shown:
        place = order.index(each.regimen)
        x = each.stratum + (place - (len(order) - 1) / 2) * width if is_split else place
        # A percentile among the subjects who have no value, and rank highest, runs off the top.
        percentiles = np.where(np.isnan(each.summary.percentiles), np.inf, each.summary.percentiles)
        marks += (
            _subjects(each, x, 0.85 * width) if each.few else box(x, 0.85 * width, percentiles, each.regimen)
        )
        if each.chosen is not None:
            marks.append(Mark("selected", np.array([x]), np.array([each.chosen]), SELECTED))
    remarks = {
        f"Dots: each of fewer than {FEWEST_FOR_A_BOX} subjects, and their median"
        if each.few
        else "A line alone: all subjects have the same value"
        if np.isclose(each.summary.percentiles[0], each.summary.percentiles[-1], rtol=1e-6, atol=0)
        and each.summary.geometric_cv < 1e-3
        else "Boxes: median, quartiles, 5th and 95th percentile"
        for each in shown
    }
    letters = max(_LETTERS_ACROSS // len(order), 8)
    names = strata if is_split else [textwrap.fill(each, letters) for each in regimens.values()]
    keys = [key("bars", *each, opacity=0.6) for each in regimens.items()] if is_split else []
    keys += [key("limit", TARGET, "Target")] if limits and limits[0] < limits[1] else []
    panel = Panel(marks, split, heading, ". ".join(sorted(remarks)), x_names=names, from_zero=True)
    low, high = panel.span("y")
    if low > 0:  # Boxes that hardly differ would otherwise lie along the top.
        panel = replace(panel, y_limits=Limits(0, 1.06 * high))
    return Drawing([panel], 1, legend=[keys])


def trend_plot(
    scatter: Scatter,
    trends: Sequence[Trend],
    regimens: Mapping[int, str],
    subject: int,
    limits: tuple[float, float] | None,
    titles: Sequence[str],
    strata: Mapping[int, Array],
) -> Drawing:
    """With several `titles`, each stratum has a panel. `strata` has each subject's, by regimen."""
    # Two regimens may give the same exposure, so that a solid line would hide the other.
    order = dict.fromkeys(each.regimen for each in trends)
    kinds = {regimen: _LINES[place % len(_LINES)] for place, regimen in enumerate(order)}
    keys = [key(kind, regimen, regimens[regimen]) for regimen, kind in kinds.items()]
    keys.append(key("words", INK, "Lines: medians of all subjects, in groups"))
    whole = _trend_panel(scatter, trends, regimens, kinds, subject, limits)
    if len(titles) < 2:
        return Drawing([whole], 1, legend=[keys])
    places = np.array(
        [strata[each][at - 1] for each, at in zip(scatter.colours, scatter.subjects, strict=True)]
    )
    panels = []
    for stratum in sorted({each.stratum for each in trends}):
        points = replace(scatter, y=np.where(places == stratum, scatter.y, np.nan))
        own = [each for each in trends if each.stratum == stratum]
        panel = _trend_panel(points, own, regimens, kinds, subject, limits)
        panels.append(
            replace(panel, title=titles[stratum], x_limits=whole.limits("x"), y_limits=whole.limits("y"))
        )
    return Drawing(panels, len(panels), legend=[keys], shares_axes=True, row_height=150)


def _trend_panel(
    scatter: Scatter,
    trends: Sequence[Trend],
    regimens: Mapping[int, str],
    kinds: Mapping[int, Kind],
    subject: int,
    limits: tuple[float, float] | None,
) -> Panel:
    (panel,) = scatter_plots([scatter], regimens, subject).panels
    assert panel
    marks = [*(target(*limits) if limits else []), *(_fainter(each) for each in panel.marks)]
    for each in trends:
        x, y = each.x, each.y
        if scatter.categories:  # They have no order, so each has a level line of its own.
            x, y = (x[:, None] + [-0.3, 0.3, np.nan]).ravel(), np.repeat(y, 3)
        marks.append(Mark(kinds[each.regimen], x, y, each.regimen, regimens[each.regimen]))
        marks.append(Mark("squares", each.x, each.y, each.regimen))
    return replace(panel, marks=marks)


def _fainter(mark: Mark) -> Mark:
    return replace(mark, opacity=0.25) if mark.kind == "points" and len(mark.x) > 200 else mark
