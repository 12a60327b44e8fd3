"""Histograms and scatter plots of the subjects' values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, key, nice_ceiling, uprights
from etascope.figures.styles import INK, MUTED, SELECTED
from etascope.metrics.spreads import Spread

_ACROSS = 3
_MOST_POINTERS = 100


@dataclass(frozen=True, eq=False)
class Scatter:
    x_title: str
    y_title: str
    x: Array
    y: Array
    subjects: Array  # Each point's, counted from 1; zero where it is nobody's.
    colours: Array
    remark: str = ""
    categories: tuple[str, ...] = ()  # Those that x stands for.
    by_stratum: tuple[str, ...] = ()  # What holds within each stratum, where the subjects are split.


def histograms(spreads: Sequence[Spread], selected: Sequence[Array], strata: Sequence[str]) -> Drawing:
    """With the median and the 95% range of each stratum, as lines and in words."""
    panels = []
    for spread, own in zip(spreads, selected, strict=True):
        summaries = [_summary(marks, 3 if spread.sd is None else 2) for marks in spread.marks]
        if strata:  # The ranges of several strata would be too many lines.
            medians = [_median_line(marks[1], stratum) for stratum, marks in enumerate(spread.marks)]
            panels.append(_histogram(spread, own, spread.title, medians, _findings(strata, summaries)))
        else:
            low, median, high = spread.marks[0]
            lines = [_median_line(median, MUTED), uprights(low, high, colour=MUTED)]
            panels.append(_histogram(spread, own, f"{spread.title}: {summaries[0]}", lines))
    remarks = (
        "Curve: theory for random effects, else smoothed",
        "Lines: medians. Numbers: median and 95% range" if strata else "Lines: median and 95% range",
    )
    legend = [[key("words", INK, each) for each in remarks]]
    return Drawing.of(panels, _ACROSS, legend=legend, row_height=150)


def _median_line(median: float, colour: int) -> Mark:
    return Mark("upright median", np.array([median]), np.empty(0), colour)


def _summary(marks: Array, digits: int) -> str:
    low, median, high = (format_number(each, digits) for each in marks)
    return f"{median} ({low} to {high})" if np.isfinite(marks).all() else "no values"


def _findings(strata: Sequence[str], texts: Sequence[str]) -> list[Mark]:
    return [
        key("dots", colour, f"{name}: {text}")
        for colour, (name, text) in enumerate(zip(strata, texts, strict=True))
    ]


def _histogram(
    spread: Spread, selected: Array, title: str, lines: Sequence[Mark] = (), findings: Sequence[Mark] = ()
) -> Panel:
    peak, strata = spread.curves.max(), len(spread.densities)
    top = 1.3 * peak if spread.sd else 1.1 * max(spread.densities.max(), peak) or 1
    x, opacity = np.repeat(spread.edges, 2)[1:-1], 0.35 / strata
    marks = [
        Mark("histogram", x, np.zeros(len(x)), stratum, top=np.repeat(density / top, 2), opacity=opacity)
        for stratum, density in enumerate(spread.densities)
    ]
    # A random effect's theoretical curve is the same in every stratum.
    colours = range(strata) if strata > 1 and spread.sd is None else [INK]
    for colour, curve in zip(colours, spread.curves, strict=False):
        marks.append(Mark("density", spread.grid, curve / top, colour, opacity=1))
    selected = selected[:_MOST_POINTERS]
    marks += [*lines, Mark("pointers", selected, np.full(len(selected), 6), SELECTED)]
    limits = Limits(spread.edges[0], spread.edges[-1])
    if (
        spread.sd is not None
    ):  # The axis holds still during a drag, so that the distribution is seen to widen.
        reach = nice_ceiling(3.6 * spread.sd) or 1
        limits = Limits(-reach, reach, needed=(2.5 * spread.sd,))
    return Panel(
        marks, title=title, y_numbers=False, x_limits=limits, y_limits=Limits(0, 1), findings=findings
    )


def scatter_plots(scatters: Sequence[Scatter], names: Mapping[int, str], subject: int) -> Drawing:
    """`names` says what each colour stands for."""
    panels = []
    for each in scatters:
        known = np.isfinite(each.x) & np.isfinite(each.y)
        # Shuffled, the same way each time, so that no colour lies on top of the others.
        order = np.random.default_rng(0).permutation(np.flatnonzero(known))
        x, y, colours, subjects = (part[order] for part in (each.x, each.y, each.colours, each.subjects))
        own = (subjects == subject) & (subject > 0)
        marks = [
            Mark("points", x, y, opacity=0.5, colours=colours, subjects=subjects),
            Mark("selected", x[own], y[own], SELECTED),
        ]
        findings = _findings(list(names.values()), each.by_stratum) if each.by_stratum else []
        panels.append(
            Panel(marks, each.x_title, each.y_title, each.remark, x_names=each.categories, findings=findings)
        )
    has_legend = len(names) > 1 and not any(each.findings for each in panels)
    legend = [[key("dots", *each) for each in names.items()]] if has_legend else []
    return Drawing.of(panels, _ACROSS, legend=legend, row_height=190 if len(panels) > _ACROSS else 100)
