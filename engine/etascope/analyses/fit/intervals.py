"""Pages on how sure a fit is: its intervals, profiles, contour, bootstrap and posterior."""

from collections.abc import Iterable

import contourpy
import numpy as np
from scipy import interpolate, stats

from etascope.analyses.fit import tables as fit_tables
from etascope.analyses.fit.page import FitPage, Inquiry
from etascope.analyses.fit.tables import INTERVAL_KINDS
from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.estimation.intervals.profile import THRESHOLD, can_profile
from etascope.estimation.results import Contour, Sample
from etascope.estimation.summary import EstimateRow
from etascope.figures.drawing import INK, Drawing, Mark, Panel, histogram, levels, uprights
from etascope.language.unit_labels import with_unit

_MOST_PAIRED = 8
_REGIONS = {f"{percent}%": float(stats.chi2.ppf(percent / 100, 2)) for percent in (50, 95, 99)}


def _natural(line: EstimateRow, values: Iterable[float]) -> Array:
    return np.array([line.scale.natural(value) for value in values])


def _title(line: EstimateRow) -> str:
    return with_unit(line.title, line.unit)


def _limits(line: EstimateRow, kind: str) -> Array:
    return np.array(line.intervals.get(kind, (None, None)), dtype=float)


def _anchors(inquiry: Inquiry, line: EstimateRow) -> list[Mark]:
    marks = [uprights(line.value, name="Estimate")]
    if inquiry.kept.is_simulated:
        marks.append(uprights(fit_tables.true_value(inquiry, line), colour=4, name="True value"))
    return marks


def intervals(inquiry: Inquiry) -> FitPage:
    caption = (
        "95% intervals. The covariance's is an approximation that suits large studies. ? is a "
        "limit that was not found."
    )
    lines = [line for line in inquiry.lines.values() if line.intervals]
    if not lines or not inquiry.switch("Plot", "Draw the intervals in place of the table."):
        return FitPage(caption, fit_tables.intervals(inquiry))
    kinds, panels = [kind for kind in INTERVAL_KINDS if any(kind in line.intervals for line in lines)], []
    for line in lines:
        marks = _anchors(inquiry, line)
        for place, kind in enumerate(kinds):
            ends, height, colour = _limits(line, kind), np.full(2, -float(place)), INTERVAL_KINDS.index(kind)
            marks += [
                Mark("line", ends, height, colour, kind.capitalize()),
                Mark("points", ends, height, colour),
            ]
        marks.append(Mark("line", np.full(2, np.nan), np.array([0.5, 0.5 - len(kinds)])))  # Room at the ends.
        panels.append(Panel(marks, title=_title(line), y_numbers=False))
    return FitPage(
        "95% intervals. A single point is a limit whose partner was not found.", None, Drawing.of(panels, 4)
    )


def profiles(inquiry: Inquiry) -> FitPage:
    panels: list[Panel] = []
    for each in inquiry.result.profiles:
        line, rises = inquiry.lines[each.name], np.array(each.rises)
        values, first = np.unique(each.values, return_index=True)
        marks = [levels(THRESHOLD, name=f"95% threshold, {THRESHOLD:.2f}")]
        if len(values) > 1:
            # The signed root of the rise is nearly straight, so it is that which is interpolated.
            roots = np.sign(values - inquiry.result.values[each.name]) * np.sqrt(np.abs(rises[first]))
            fine = np.linspace(values[0], values[-1], 80)
            curve = interpolate.pchip_interpolate(values, roots, fine) ** 2
            if rises.min() < -0.01:
                curve = np.interp(fine, values, rises[first])
            marks.append(Mark("line", _natural(line, fine), curve))
        marks.append(Mark("points", _natural(line, each.values), rises, 0, "Refits"))
        marks.append(uprights(*_limits(line, "profile"), colour=1, name="95% limits"))
        panels.append(Panel(marks, _title(line), "Rise of OFV" * (not panels)))
    caption = (
        "One value is held while the others are fitted again. Its 95% limits are where the OFV "
        "has risen by 3.84."
    )
    return FitPage(caption, None, Drawing.of(panels, 4) if panels else None)


def _regions(found: Contour, first: EstimateRow, second: EstimateRow) -> list[Mark]:
    x, y, rises = np.array(found.first), np.array(found.second), np.array(found.rises, dtype=float)
    if np.isfinite(rises).all() and (np.diff(x) > 0).all() and (np.diff(y) > 0).all():
        surface = interpolate.RectBivariateSpline(x, y, rises)
        x, y = np.linspace(x[0], x[-1], 80), np.linspace(y[0], y[-1], 80)
        rises = surface(x, y)
    tracer = contourpy.contour_generator(x, y, np.ma.masked_invalid(rises.T), line_type="Separate")
    return [
        Mark(
            "line" if name == "95%" else "dashed",
            _natural(first, np.asarray(path)[:, 0]),
            _natural(second, np.asarray(path)[:, 1]),
            colour,
            f"{name} region",
        )
        for colour, (name, level) in zip((2, 0, 1), _REGIONS.items(), strict=True)
        for path in tracer.lines(level)
    ]


def contour(inquiry: Inquiry) -> FitPage:
    found, names = inquiry.result.contour, can_profile(inquiry.fit)
    if len(names) < 2:
        raise EtascopeError("A contour needs two values that can be profiled.")
    for control, usual in zip(("First", "Second"), found.names if found else names[:2], strict=True):
        options = list(dict.fromkeys([usual, *names]))
        inquiry.choice(control, "One of the two values to hold, by its name in the model text.", options)
    caption = (
        "Two values are held on a grid while the others are fitted again. The 95% region is "
        "where the OFV rises by less than 5.99."
    )
    if not found:
        return FitPage(caption)
    first, second = (inquiry.lines[name] for name in found.names)
    x, y = np.meshgrid(_natural(first, found.first), _natural(second, found.second), indexing="ij")
    failed = np.isnan(np.array(found.rises, dtype=float))
    marks = [
        *_regions(found, first, second),
        Mark("points", x[~failed], y[~failed], INK, "Refits"),
        Mark("points", np.array([first.value]), np.array([second.value]), 1, "Estimate"),
        *([Mark("censored", x[failed], y[failed], INK, "Failed refits")] * bool(failed.any())),
    ]
    return FitPage(caption, None, Drawing([Panel(marks, _title(first), _title(second))], 1))


def _density(inquiry: Inquiry, line: EstimateRow, values: Array, kind: str) -> Panel:
    marks = [
        histogram(values),
        *_anchors(inquiry, line),
        uprights(*_limits(line, kind), colour=1, name="95% limits"),
    ]
    if np.ptp(values) > 1e-9 * np.abs(values).max():
        x = np.linspace(values.min(), values.max(), 80)
        marks.append(Mark("line", x, stats.gaussian_kde(values)(x), 0, "Density"))
    return Panel(marks, title=_title(line), y_numbers=False)


def _sample(inquiry: Inquiry, sample: Sample, kind: str) -> FitPage:
    if not sample.rows:
        return FitPage(sample.method)
    lines = [inquiry.lines[name] for name in sample.names]
    values = {line.name: _natural(line, sample.column(line.name)) for line in lines}
    against = {f"Against {line.title}": line for line in lines if len(lines) > 1}
    options = ["Densities", *["Pairs"] * (1 < len(lines) <= _MOST_PAIRED), *against]
    shown = inquiry.choice("Show", "Each value by itself, every pair, or all against one.", options)

    def points(x: EstimateRow, y: EstimateRow) -> list[Mark]:
        return [
            Mark("points", values[x.name], values[y.name], 0, "Refits" if kind == "bootstrap" else "Draws"),
            Mark("points", np.array([x.value]), np.array([y.value]), 1, "Estimate"),
        ]

    if shown == "Densities":
        drawing = Drawing.of([_density(inquiry, line, values[line.name], kind) for line in lines], 4)
    elif base := against.get(shown):
        drawing = Drawing.of(
            [Panel(points(base, y), _title(base), _title(y)) for y in lines if y is not base], 3
        )
    else:
        last = len(lines) - 1
        short = [line.title.replace("Variance of", "Var").replace("Covariance of", "Cov") for line in lines]
        cells = [
            Panel(
                points(lines[column], lines[row]),
                short[column] * (row == last),
                short[row] * (column == 0),
                x_numbers=row == last,
                y_numbers=column == 0,
            )
            if column < row
            else None
            for row in range(1, last + 1)
            for column in range(last)
        ]
        drawing = Drawing(cells, last)
    return FitPage(sample.method, None, drawing)


def bootstrap(inquiry: Inquiry) -> FitPage:
    if sample := inquiry.result.bootstrap:
        return _sample(inquiry, sample, "bootstrap")
    return FitPage("A bootstrap fits the model again to many studies, each of subjects drawn from this one.")


def posterior(inquiry: Inquiry) -> FitPage:
    if sample := inquiry.result.posterior:
        return _sample(inquiry, sample, "posterior")
    return FitPage(
        "Draws from the posterior weigh the likelihood with your priors. A value without one has "
        "a flat prior."
    )
