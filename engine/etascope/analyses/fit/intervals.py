"""Pages on a fit's uncertainty: its intervals, profiles, contour, bootstrap and posterior."""

import math
from collections.abc import Iterable

import numpy as np

from etascope.analyses.answer import Answer
from etascope.analyses.fit.context import PageContext, page_answer
from etascope.analyses.fit.tables import INTERVAL_KINDS, interval_table, true_value
from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.estimation.intervals.profile import THRESHOLD, can_profile
from etascope.estimation.results import Contour, ResampledEstimates
from etascope.estimation.summary import EstimateRow
from etascope.figures.drawing import Drawing, Mark, Panel, histogram, levels, uprights
from etascope.figures.styles import INK
from etascope.language.unit_labels import with_unit

_MOST_PAIRED = 8
# Quantiles of chi-squared with two degrees of freedom.
_REGIONS = {f"{percent}%": -2 * math.log(1 - percent / 100) for percent in (50, 95, 99)}


def _natural(row: EstimateRow, values: Iterable[float]) -> Array:
    return np.array([row.scale.natural(value) for value in values])


def _title(row: EstimateRow) -> str:
    return with_unit(row.title, row.unit)


def _limits(row: EstimateRow, kind: str) -> Array:
    return np.array(row.intervals.get(kind, (None, None)), dtype=float)


def _estimate_marks(context: PageContext, row: EstimateRow) -> list[Mark]:
    marks = [uprights(row.value, name="Estimate")]
    if context.kept.is_simulated:
        marks.append(uprights(true_value(context, row), colour=4, name="True value"))
    return marks


def intervals(context: PageContext) -> Answer:
    sentence = f"95% intervals of the estimates of {context.name}."
    caption = (
        "The covariance's is an approximation that suits large studies. ? is a limit that was not found."
    )
    rows = [row for row in context.estimates.values() if row.intervals]
    if not rows or not context.switch("Plot", "Draw the intervals in place of the table."):
        return page_answer(sentence, caption, table=interval_table(context))
    kinds, panels = [kind for kind in INTERVAL_KINDS if any(kind in row.intervals for row in rows)], []
    for row in rows:
        marks = _estimate_marks(context, row)
        for place, kind in enumerate(kinds):
            ends, height, colour = _limits(row, kind), np.full(2, -float(place)), INTERVAL_KINDS.index(kind)
            marks += [
                Mark("line", ends, height, colour, kind.capitalize()),
                Mark("points", ends, height, colour),
            ]
        marks.append(Mark("line", np.full(2, np.nan), np.array([0.5, 0.5 - len(kinds)])))  # Room at the ends.
        panels.append(Panel(marks, title=_title(row), y_numbers=False))
    return page_answer(
        sentence,
        "Where there is a single point, the other limit was not found.",
        drawing=Drawing.of(panels, 4),
    )


def profiles(context: PageContext) -> Answer:
    from scipy import interpolate

    panels: list[Panel] = []
    for each in context.result.profiles:
        row, rises = context.estimates[each.name], np.array(each.rises)
        values, first = np.unique(each.values, return_index=True)
        marks = [levels(THRESHOLD, name=f"95% threshold, {THRESHOLD:.2f}")]
        if len(values) > 1:
            # The signed root of the rise is nearly straight, so it is that which is interpolated.
            roots = np.sign(values - context.result.values[each.name]) * np.sqrt(np.abs(rises[first]))
            fine = np.linspace(values[0], values[-1], 80)
            curve = interpolate.pchip_interpolate(values, roots, fine) ** 2
            if rises.min() < -0.01:
                curve = np.interp(fine, values, rises[first])
            marks.append(Mark("line", _natural(row, fine), curve))
        marks.append(Mark("points", _natural(row, each.values), rises, 0, "Refits"))
        marks.append(uprights(*_limits(row, "profile"), colour=1, name="95% limits"))
        panels.append(Panel(marks, _title(row), "" if panels else "Rise of OFV"))
    caption = (
        "One value is held while the others are fitted again. Its 95% limits are where the OFV "
        "has risen by 3.84."
    )
    return page_answer(
        f"Likelihood profiles of {context.name}.", caption, drawing=Drawing.of(panels, 4) if panels else None
    )


def _regions(found: Contour, first: EstimateRow, second: EstimateRow) -> list[Mark]:
    import contourpy
    from scipy import interpolate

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


def contour(context: PageContext) -> Answer:
    found, names = context.result.contour, can_profile(context.fit)
    if len(names) < 2:
        raise EtascopeError("A contour needs two values that can be profiled.")
    for control, usual in zip(("First", "Second"), found.names if found else names[:2], strict=True):
        options = list(dict.fromkeys([usual, *names]))
        context.choice(control, "One of the two values to hold, by its name in the model text.", options)
    caption = (
        "Two values are held on a grid while the others are fitted again. The 95% region is "
        "where the OFV rises by less than 5.99."
    )
    if not found:
        return page_answer(f"{context.name} has no contour yet.", caption)
    first, second = (context.estimates[name] for name in found.names)
    x, y = np.meshgrid(_natural(first, found.first), _natural(second, found.second), indexing="ij")
    failed = np.isnan(np.array(found.rises, dtype=float))
    marks = [
        *_regions(found, first, second),
        Mark("points", x[~failed], y[~failed], INK, "Refits"),
        Mark("points", np.array([first.value]), np.array([second.value]), 1, "Estimate"),
    ]
    if failed.any():
        marks.append(Mark("censored", x[failed], y[failed], INK, "Failed refits"))
    sentence = f"Joint confidence regions of {first.title} and {second.title} in {context.name}."
    return page_answer(sentence, caption, drawing=Drawing([Panel(marks, _title(first), _title(second))], 1))


def _density(context: PageContext, row: EstimateRow, values: Array, kind: str) -> Panel:
    from scipy import stats

    marks = [
        histogram(values),
        *_estimate_marks(context, row),
        uprights(*_limits(row, kind), colour=1, name="95% limits"),
    ]
    if np.ptp(values) > 1e-9 * np.abs(values).max():
        x = np.linspace(values.min(), values.max(), 80)
        marks.append(Mark("line", x, stats.gaussian_kde(values)(x), 0, "Density"))
    return Panel(marks, title=_title(row), y_numbers=False)


def _sample(context: PageContext, sample: ResampledEstimates, kind: str) -> Answer:
    sentence = f"The {kind} distribution of the estimates of {context.name}."
    if not sample.rows:
        return page_answer(sentence, sample.method)
    rows = [context.estimates[name] for name in sample.names]
    values = {row.name: _natural(row, sample.column(row.name)) for row in rows}
    against = {f"Against {row.title}": row for row in rows if len(rows) > 1}
    pairs = ["Pairs"] if 1 < len(rows) <= _MOST_PAIRED else []
    options = ["Densities", *pairs, *against]
    shown = context.choice("Show", "Each value by itself, every pair, or all against one.", options)

    def points(x: EstimateRow, y: EstimateRow) -> list[Mark]:
        return [
            Mark("points", values[x.name], values[y.name], 0, "Refits" if kind == "bootstrap" else "Draws"),
            Mark("points", np.array([x.value]), np.array([y.value]), 1, "Estimate"),
        ]

    if shown == "Densities":
        drawing = Drawing.of([_density(context, row, values[row.name], kind) for row in rows], 4)
    elif base := against.get(shown):
        drawing = Drawing.of(
            [Panel(points(base, y), _title(base), _title(y)) for y in rows if y is not base], 3
        )
    else:
        last = len(rows) - 1
        short = [row.title.replace("Variance of", "Var").replace("Covariance of", "Cov") for row in rows]
        cells = [
            Panel(
                points(rows[across], rows[down]),
                short[across] if down == last else "",
                short[down] if across == 0 else "",
                x_numbers=down == last,
                y_numbers=across == 0,
            )
            if across < down
            else None
            for down in range(1, last + 1)
            for across in range(last)
        ]
        drawing = Drawing(cells, last)
    return page_answer(sentence, sample.method, drawing=drawing)


def bootstrap(context: PageContext) -> Answer:
    if sample := context.result.bootstrap:
        return _sample(context, sample, "bootstrap")
    return page_answer(
        f"{context.name} has no bootstrap yet.",
        "A bootstrap fits the model again to many studies, each of subjects drawn from this one.",
    )


def posterior(context: PageContext) -> Answer:
    if sample := context.result.posterior:
        return _sample(context, sample, "posterior")
    return page_answer(
        f"{context.name} has no posterior yet.",
        "Draws from the posterior weigh the likelihood with your priors. A value without one has "
        "a flat prior.",
    )
