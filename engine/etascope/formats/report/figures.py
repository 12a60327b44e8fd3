"""The report's figures, which need no screen."""

import io
import math
from collections.abc import Callable
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from etascope.analyses.attainment.analysis import TargetPlot
from etascope.analyses.exposure.analysis import ExposureAnswer
from etascope.analyses.profiles.result import Profiles
from etascope.analyses.variability.analysis import VariabilityAnswer
from etascope.figures.drawing import INK, Drawing, Mark
from etascope.language.unit_labels import with_unit

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b8609a", "#b98000", "#3d9bd1", "#555555")
_TARGET = "#8a6d00"
_STYLE: Any = {
    "text.parse_math": False,  # A name with $ in it stays text.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "etascope",
}


def as_svg(draw: Callable[[Figure, Any], None], result: Any) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure, file = Figure(figsize=(8.5, 3.8), layout="constrained"), io.BytesIO()
        draw(figure, result)
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def _colour(index: int) -> str:
    return "0.25" if index < 0 else _COLOURS[index % len(_COLOURS)]


def _panels(figure: Figure, count: int, across: int, height: float, **shared: Any) -> list[Any]:
    rows = math.ceil(count / across)
    figure.set_figheight(height * rows + 0.6)
    panels = list(figure.subplots(rows, math.ceil(count / rows), squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _legend(figure: Figure, handles: dict[str, Any]) -> None:
    figure.legend(list(handles.values()), list(handles), loc="outside lower center", ncols=3, frameon=False)


def _dash_levels(axes: Any, low: float, high: float) -> None:
    for level in filter(math.isfinite, {low, high}):
        axes.axhline(level, color=_TARGET, linestyle="--", linewidth=0.8)


def profiles(figure: Figure, picture: Profiles) -> None:
    panels = _panels(figure, len(picture.strata), 3, 3.2, sharey=True)
    handles = {}
    for each in picture.curves:
        axes, colour = panels[each.stratum], _colour(each.arm.index)
        for low, high in each.bands.values():
            axes.fill_between(each.times, low, high, color=colour, alpha=0.16, linewidth=0)
        for edge in (edge for band in each.confidence for edge in band):
            axes.plot(each.times, edge, ":", color=colour, linewidth=0.7)
        (handles[each.arm.name],) = axes.plot(each.times, each.median, color=colour)
        if len(panels) > 1:
            axes.set_title(f"{picture.strata[each.stratum]} (n = {each.count:,})")
    for axes in panels:
        axes.set_xlabel(with_unit("Time", picture.time_unit))
        axes.margins(x=0)
        for levels in picture.shaded:
            _dash_levels(axes, *levels)
    if observed := picture.observed:
        owners = observed.owners(each.arm.index for each in picture.curves)
        for (stratum, axes), owner in product(enumerate(panels), np.unique(owners).tolist()):
            for is_below, marker, name in ((False, ".", "Observed"), (True, "1", "Below the limit")):
                rows = (
                    np.isin(observed.stratum, (-1, stratum))
                    & (observed.is_below == is_below)
                    & (owners == owner)
                )
                if rows.any():
                    axes.plot(observed.times[rows], observed.values[rows], marker, color=_colour(owner))
                    (handles[name],) = axes.plot([], [], marker, color=_colour(INK))
        if observed.caption:
            figure.suptitle(observed.caption, fontsize=8, color="0.35")
    medians = np.concatenate([each.median for each in picture.curves])
    if picture.view.log_axis and (medians > 0).any():
        panels[0].set_yscale("log")
        panels[0].yaxis.set_major_formatter("{x:g}")
        panels[0].yaxis.set_minor_formatter("")
        panels[0].set_ylim(bottom=max(panels[0].get_ylim()[0], np.nanmax(medians) * 1e-4))
    panels[0].set_ylabel(with_unit(picture.output, picture.output_unit))
    _legend(figure, handles)


def effects(figure: Figure, picture: VariabilityAnswer) -> None:
    for axes, spread in zip(_panels(figure, len(picture.spreads), 4, 1.6), picture.spreads, strict=True):
        axes.stairs(spread.densities[0], spread.edges, fill=True, color=_colour(0), alpha=0.35)
        axes.plot(spread.grid, spread.curves[0], color="black", linewidth=1)
        axes.set(title=spread.title, yticks=[])
        axes.spines["left"].set_visible(False)


def boxes(figure: Figure, view: ExposureAnswer) -> None:
    axes, order, handles = figure.subplots(), list(view.regimens), {}
    width = 0.8 / len(order)
    for box in (box for box in view.boxes if box.summary.count > box.summary.missing):
        line = {"color": _colour(box.regimen)}
        drawn = axes.bxp(
            [dict(zip(("whislo", "q1", "med", "q3", "whishi"), box.summary.percentiles, strict=True))],
            [box.stratum + (order.index(box.regimen) - (len(order) - 1) / 2) * width],
            widths=0.7 * width,
            showfliers=False,
            manage_ticks=False,
            boxprops=line,
            whiskerprops=line,
            capprops=line,
            medianprops=line | {"linewidth": 2},
        )
        handles[view.regimens[box.regimen]] = drawn["medians"][0]
    axes.set_xticks(range(len(view.strata)), view.strata)
    axes.set(ylabel=view.heading, xlim=(-0.6, len(view.strata) - 0.4))
    if len(view.strata) > 1:
        axes.set_xlabel(view.split)
    if view.shaded:
        _dash_levels(axes, *view.shaded)
    _legend(figure, handles)


def attainment_by_level(figure: Figure, result: TargetPlot) -> None:
    axes, handles, places = figure.subplots(), {}, np.log2(result.levels)
    for each in result.curves:
        style = ("-", "--", ":", "-.")[each.stratum % 4]
        (handles[each.label],) = axes.plot(
            places, each.percent, style, marker=".", color=_colour(each.regimen)
        )
    axes.set_xticks(places, [f"{mic:.3g}" for mic in result.levels])
    axes.set(xlabel=result.level_title, ylabel="Attainment (%)", ylim=(-2, 102))
    _dash_levels(axes, result.goal, result.goal)
    _legend(figure, handles)


def _mark(axes: Any, mark: Mark) -> Any:
    colour = _colour(mark.colour)
    if mark.kind == "band":
        return axes.fill_between(mark.x, mark.y, mark.top, color=colour, alpha=0.22, linewidth=0)
    if mark.kind in ("level", "upright"):
        draw, places = (axes.axhline, mark.y) if mark.kind == "level" else (axes.axvline, mark.x)
        for place in places[np.isfinite(places)]:
            draw(place, color=colour, linestyle=":", linewidth=0.9)
        return axes.plot([], [], ":", color=colour)[0]
    style = {"points": ".", "censored": "1", "line": "-", "dashed": "--"}[mark.kind]
    return axes.plot(mark.x, mark.y, style, color=colour, alpha=0.55 if style == "." else 1)[0]


def drawing(figure: Figure, drawn: Drawing) -> None:
    figure.set_figheight(1.4 + 2.1 * drawn.rows)
    handles: dict[str, Any] = {}
    for index, panel in enumerate(drawn.panels, start=1):
        if panel:
            axes = figure.add_subplot(drawn.rows, drawn.across, index)
            handles |= {mark.name: _mark(axes, mark) for mark in panel.marks}
            axes.set(xlabel=panel.x_title, ylabel=panel.y_title, title=panel.title)
            axes.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
            axes.tick_params(labelbottom=panel.x_numbers, labelleft=panel.y_numbers, left=panel.y_numbers)
            if panel.x_names:
                axes.set_xticks(range(len(panel.x_names)), panel.x_names)
    _legend(figure, {name: handles[name] for name in drawn.named})
