"""The map of every regimen's share on target, and what the dose does in one stratum."""

from dataclasses import replace

import numpy as np

from etascope.analyses.attainment.figure import SHARE_LOOKS, share_name
from etascope.analyses.dose_finder.result import FinderAnswer, TargetMeasure
from etascope.analyses.shared.share_cells import percent_text, whole_percent
from etascope.core.numbers import format_number
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, heat_map, key, labels, levels, target
from etascope.figures.styles import INK
from etascope.language.unit_labels import with_unit

_LONGEST_NAME = 34
_PALEST = 0.05  # A cell with nobody on target is still seen to be a cell.
_LEAST_LABELLED = 5  # Percent. A thinner part of a bar has no room for its number.


def share_map(found: FinderAnswer, selected: tuple[int, int] | None = None) -> Drawing:
    """A row for each stratum and schedule. `selected` is a cell's column and row."""
    grid, schedules = found.grid, list(found.schedules)
    rivals = {(each.candidate, each.stratum): "? " if each.is_near_goal else "≈ " for each in found.rivals}

    def text(index: int, stratum: int) -> str:
        star = "★ " if found.best[stratum] == index else rivals.get((index, stratum), "")
        return star + whole_percent(found.shares[index][stratum].within, found.goal)

    def tip(index: int, stratum: int) -> str:
        return "\n".join(f"{heading}: {cell}" for heading, cell in found.row(index, stratum).items())

    within = np.array([[found.shares[index][stratum].within for index, stratum in row] for row in grid])
    marks = heat_map(
        _PALEST + (1 - _PALEST) * within / 100,
        [[text(*cell) for cell in row] for row in grid],
        selected=selected,
        tips=[[tip(*cell) for cell in row] for row in grid],
    )
    if len(schedules) > 1:
        marks.append(levels(*(len(schedules) * np.arange(1, len(found.filled)) - 0.5)))
    # A stratum is named in its first row only, so that the eye finds the groups.
    groups = found.strata
    if max(map(len, groups)) + len(schedules[0]) > _LONGEST_NAME:
        groups = tuple(each.partition(" ")[2] for each in groups)  # Without the covariate's name.
    names = [
        ": ".join(filter(None, ["" if place else groups[stratum], schedule])) or "All subjects"
        for stratum in found.filled
        for place, schedule in enumerate(schedules)
    ]
    title = f"{with_unit('Dose', found.dose_unit)}. Each cell: % of subjects on target; ★ the best"
    title += "; ≈ cannot be told from it" if "≈ " in rivals.values() else ""
    title += "; ? might reach the goal" if "? " in rivals.values() else ""
    panel = Panel(marks, title, x_names=list(map(format_number, found.doses)), y_names=names)
    return Drawing([panel], 1)


def against_dose(found: FinderAnswer, stratum: int, candidate: int) -> Drawing:
    """Each target's measure on every schedule, and the shares on the schedule of one candidate."""
    panels = [_measure_panel(found, stratum, each) for each in found.measures]
    panels.append(_shares_panel(found, stratum, candidate))
    drawing = Drawing.of(panels, 3, title=found.strata[stratum])
    remark = key("words", INK, "Lines and bands: median and quartiles")
    lines = [[*line, remark] if len(line) < 6 else line for line in drawing.legend_lines]
    return replace(drawing, legend=lines, caption="Lines and bands show the median and the quartiles.")


def _measure_panel(found: FinderAnswer, stratum: int, measure: TargetMeasure) -> Panel:
    marks = [mark for limits in measure.limits for mark in target(*limits)]
    doses, schedules, medians = np.array(found.doses), found.schedules, []
    for place, (schedule, own) in enumerate(schedules.items()):
        colour = 3 + place  # The first colours are those of the shares.
        summaries = [found.summaries[each][stratum][measure.target] for each in own]
        _, low, median, high, _ = np.array([each.percentiles for each in summaries]).T
        # A quartile among the subjects who rank highest, and have no value, runs off the top.
        high = np.where(np.isnan(high) & np.isfinite(low), np.inf, high)
        marks += [
            Mark("band", doses, low, colour, top=high, opacity=0.18 if len(schedules) <= 3 else 0.07),
            Mark("line", doses, median, colour, schedule),
            Mark("dots", doses, median, colour),
        ]
        medians += median[np.isfinite(median)].tolist()
    panel = Panel(marks, with_unit("Dose", found.dose_unit), measure.heading, from_zero=True)
    # Near saturation the highest doses would press the target's window flat, so they run off the top.
    top = max(3 * max(high for _, high in measure.limits), 2 * min(medians, default=0))
    lowest, highest = panel.span("y")
    return replace(panel, y_limits=Limits(0, top)) if lowest >= 0 and 0 < 3 * top < highest else panel


def _shares_panel(found: FinderAnswer, stratum: int, candidate: int) -> Panel:
    schedule = found.candidates[candidate].schedule_text
    own = found.schedules[schedule]
    marks, words, x, starts = [], [], np.arange(len(own), dtype=float), np.zeros(len(own))
    for part in ("below", "within", "above", "unsolved"):
        sizes = np.array([getattr(found.shares[index][stratum], part) for index in own])
        if not sizes.any():
            continue
        (colour, opacity), name = SHARE_LOOKS[part], share_name(part, found.unsolved_heading)
        tips = [
            f"{found.candidates[index].name}\n{name}: {percent_text(size)}%"
            for index, size in zip(own, sizes, strict=True)
        ]
        ends = starts + sizes
        marks.append(
            Mark("bars", x - 0.42, starts, colour, name, ends, right=x + 0.42, opacity=opacity, tips=tips)
        )
        texts = [whole_percent(size, found.goal) if size >= _LEAST_LABELLED else "" for size in sizes]
        words.append(labels(x, (starts + ends) / 2, texts))
        starts = ends
    at = np.array([float(own.index(candidate))])
    marks.append(
        Mark("outline", at - 0.45, np.zeros(1), INK, top=np.full(1, 100.0), right=at + 0.45, opacity=1)
    )
    step = -(-len(own) * (1 + len(found.measures)) // 20)
    names = ["" if place % step else format_number(dose) for place, dose in enumerate(found.doses)]
    title = ", ".join(filter(None, [with_unit("Dose", found.dose_unit), schedule]))
    return Panel([*marks, *words], title, "% of subjects", x_names=names, y_limits=Limits(-1, 101))
