"""Pages that set a fit beside its data: predictions, residuals, subjects, effects and predictive checks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etascope.analyses.fit.page import FitPage, Inquiry
from etascope.analyses.profiles.observed import MAX_POINTS
from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, parse_number
from etascope.dosing.events import as_text
from etascope.estimation.adoption import Source, sources
from etascope.estimation.diagnostics import curves
from etascope.estimation.diagnostics.vpc import AFTER_DOSE, TIME, CheckPanel, predictive_check
from etascope.figures.drawing import INK, Drawing, Mark, Panel, histogram, levels, uprights
from etascope.language.meaning.parameters import describe_effects
from etascope.language.unit_labels import with_unit

_PER_PAGE = 12
_FEW_VALUES = 4  # A column of numbers with no more is taken for categories.
_LOG_TIP = "Use a logarithmic axis."
_NO_PREDICTION = "An ll() line has no prediction. The Bands page draws any of the model's variables."


def smooth(x: Array, y: Array) -> tuple[Array, Array]:
    """Straight lines fitted locally, with tricube weights over the nearest two thirds, or 12 points."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) < 8 or not np.ptp(x):
        return np.empty(0), np.empty(0)
    places, heights = np.unique(np.quantile(x, np.linspace(0, 1, 60))), []
    for place in places:
        distance = np.abs(x - place)
        reach = max(1.1 * np.quantile(distance, min(max(2 / 3, 12 / len(x)), 1)), 1e-9 * np.ptp(x))
        root = np.clip(1 - (distance / reach) ** 3, 0, 1) ** 1.5
        heights.append(np.linalg.lstsq(np.column_stack([root, root * (x - place) / reach]), root * y)[0][0])
    return places, np.array(heights)


def _observed(x: Array, y: Array, is_censored: Array, colour: int = INK) -> list[Mark]:
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:MAX_POINTS])
    name = "Observed" if len(x) <= MAX_POINTS else f"Observed ({MAX_POINTS:,} at random)"
    plain, censored = rows[~is_censored[rows]], rows[is_censored[rows]]
    marks = [Mark("points", x[plain], y[plain], colour, name)]
    return marks + [Mark("censored", x[censored], y[censored], 1, "Censored, at the limit")] * bool(
        len(censored)
    )


def _trend(x: Array, y: Array) -> Mark:
    return Mark("line", *smooth(x, y), 1, "Smooth")


def _off_axis(is_log: bool, *columns: Array) -> str:
    count = np.count_nonzero(np.any([each <= 0 for each in columns], axis=0)) * is_log
    return f" Points at or below 0 are not drawn: {count:,}." * bool(count)


def _rows(inquiry: Inquiry) -> tuple[int, Array]:
    output = inquiry.output()
    rows = inquiry.diagnostics.residuals.output == output
    if not inquiry.model.outputs[output].observation.has_prediction:
        raise EtascopeError(_NO_PREDICTION)
    if not rows.any():
        raise EtascopeError(f"The data have no observation of {inquiry.model.outputs[output].name}.")
    return output, rows


def _axis_title(inquiry: Inquiry, against: str) -> str:
    return with_unit(against, inquiry.model.unit("time") * (against in (TIME, AFTER_DOSE)))


def predictions(inquiry: Inquiry) -> FitPage:
    (output, rows), found = _rows(inquiry), inquiry.diagnostics.residuals
    is_log, y, censored = inquiry.switch("Log axis", _LOG_TIP), found.observed[rows], found.is_censored[rows]
    predicted = {
        "Population prediction, PRED": found.pred[rows],
        "Individual prediction, IPRED": found.ipred[rows],
    }
    values = np.concatenate([y, *predicted.values()])
    values = values[np.isfinite(values) & ((values > 0) | (not is_log))]
    ends = np.array([values.min(), values.max()] if len(values) else [])
    panels = []
    for title, x in predicted.items():
        used = ~censored & ((x > 0) & (y > 0) | (not is_log))
        trend = np.exp(smooth(np.log(x[used]), np.log(y[used]))) if is_log else smooth(x[used], y[used])
        marks = [
            *_observed(x, y, censored, 0),
            Mark("dashed", ends, ends, INK, "Identity"),
            Mark("line", trend[0], trend[1], 1, "Smooth"),
        ]
        titles = inquiry.titled(output, title), inquiry.titled(output, "Observed")
        panels.append(Panel(marks, *titles, log_x=is_log, log_y=is_log))
    caption = "In a good fit the points scatter evenly about the line of identity."
    return FitPage(caption + _off_axis(is_log, y, *predicted.values()), None, Drawing(panels, 2))


def residuals(inquiry: Inquiry) -> FitPage:
    (output, rows), found, panels = _rows(inquiry), inquiry.diagnostics.residuals, []
    for name, scores, title, predicted in (
        ("CWRES", found.cwres, "PRED", found.pred),
        ("IWRES", found.iwres, "IPRED", found.ipred),
    ):
        known = rows & np.isfinite(scores)
        axes = {_axis_title(inquiry, TIME): found.time, inquiry.titled(output, title): predicted}
        for x_title, x in axes.items():
            if known.any() and (x is predicted or np.ptp(x[known])):
                points = _observed(x[known], scores[known], found.is_censored[known], 0)
                panels.append(
                    Panel([levels(-2, 0, 2), *points, _trend(x[known], scores[known])], x_title, name)
                )
    if not panels:
        raise EtascopeError("No observation of this output has a residual.")
    missing = np.count_nonzero(rows & ~np.isfinite(found.iwres))
    caption = (
        "In a good fit the smooth stays near 0, and about 95% of the points lie between −2 and 2."
        + " CWRES needs a normal or log-normal error." * (not np.isfinite(found.cwres[rows]).any())
        + f" Observations with no residual, such as censored ones: {missing:,}." * bool(missing)
    )
    return FitPage(caption, None, Drawing.of(panels, 2))


def subjects(inquiry: Inquiry) -> FitPage:
    (output, rows), found = _rows(inquiry), inquiry.diagnostics.residuals
    ids, present = inquiry.diagnostics.individuals.ids, np.unique(found.subject[rows]).tolist()
    if not _times(inquiry):
        raise EtascopeError(
            "Every observation has the same time, so subjects have no curves. See Predictions."
        )
    parts = (present[first : first + _PER_PAGE] for first in range(0, len(present), _PER_PAGE))
    pages = {f"ID {ids[part[0]]} to {ids[part[-1]]}": part for part in parts}
    shown = pages[inquiry.choice("Subjects shown", f"Which {_PER_PAGE} subjects to draw.", list(pages))]
    is_log, panels = inquiry.switch("Log axis", _LOG_TIP), list[Panel]()
    across = Drawing.of([Panel(())] * len(shown), 4).across
    for index, curve in enumerate(curves.subject_curves(inquiry.fit, shown, output, inquiry.progress)):
        own = rows & (found.subject == curve.subject)
        restarts = np.flatnonzero(np.diff(curve.time) < 0) + 1
        time, pred, ipred = (
            np.insert(each, restarts, np.nan) for each in (curve.time, curve.pred, curve.ipred)
        )
        marks = [
            Mark("dashed", time, pred, 1, "Population, PRED"),
            Mark("line", time, ipred, 0, "Individual, IPRED"),
            *_observed(found.time[own], found.observed[own], found.is_censored[own]),
        ]
        x_title = _axis_title(inquiry, TIME) * (index >= len(shown) - across)
        y_title = inquiry.titled(output) * (index % across == 0)
        panels.append(Panel(marks, x_title, y_title, f"ID {ids[curve.subject]}", log_y=is_log))
    values = found.observed[rows & np.isin(found.subject, shown)]
    return FitPage(f"Each panel has its own axes.{_off_axis(is_log, values)}", None, Drawing(panels, across))


def _by_category(labels: Array, values: Array, names: Sequence[str]) -> list[Mark]:
    marks, scatter = [], np.random.default_rng(0).uniform(-0.18, 0.18, len(values))
    for place, name in enumerate(names):
        if (own := (labels == name) & np.isfinite(values)).any():
            low, median, high = np.repeat(np.percentile(values[own], [25, 50, 75])[:, None], 2, axis=1)
            sides = place + np.array([-0.3, 0.3])
            marks += [
                Mark("band", sides, low, 0, "Quartiles", high),
                Mark("points", place + scatter[own], values[own], 0, "Subjects"),
                Mark("line", sides, median, 1, "Median"),
            ]
    return marks


def effects(inquiry: Inquiry) -> FitPage:
    people, views = inquiry.diagnostics.individuals, describe_effects(inquiry.model)
    if not people.effects:
        raise EtascopeError("The model has no random effects of subjects.")
    tip = "A covariate of the data, or nothing for the effects' own distributions."
    varying = [name for name, values in people.covariates.items() if len(np.unique(values.astype(str))) > 1]
    # A column that the model does not use may name real people, so it is drawn only when it is chosen.
    in_model = {name.casefold() for name in inquiry.model.covariates}
    used = [name for name in varying if name.casefold() in in_model]
    against = inquiry.choice("Covariate of the data", tip, list(dict.fromkeys([*used, "Nothing", *varying])))
    x, panels = people.covariates.get(against), []
    for name, values in people.effects.items():
        title = f"Eta of {views[name].title}" if name in views else name
        if x is None:
            panels.append(
                Panel([histogram(values[np.isfinite(values)]), uprights(0)], title, y_numbers=False)
            )
        elif x.dtype == object or len(np.unique(x)) <= _FEW_VALUES:
            labels = np.array([as_text(each) or "missing" for each in x.tolist()])
            names = list(dict.fromkeys(labels[np.argsort(x, kind="stable")].tolist()))
            panels.append(
                Panel([levels(0), *_by_category(labels, values, names)], against, title, x_names=names)
            )
        else:
            known = np.isfinite(x) & np.isfinite(values)
            varies = known.sum() > 2 and np.ptp(x[known]) and np.ptp(values[known])
            remark = f"r = {np.corrcoef(x[known], values[known])[0, 1]:.2f}" if varies else ""
            marks = [levels(0), Mark("points", x, values, 0, "Subjects"), _trend(x, values)]
            panels.append(Panel(marks, against, title, remark))
    caption = (
        "A trend suggests a covariate that the model lacks. With shrinkage above about 30%, "
        "these plots mislead."
    )
    return FitPage(caption, None, Drawing.of(panels, 3))


def _percentiles(panel: CheckPanel) -> list[Mark]:
    # A band needs two ends, also where there is one bin.
    repeats = 2 if len(panel.centres) == 1 else 1
    x = panel.centres if repeats == 1 else panel.centres + np.array([-0.5, 0.5]) * (np.ptp(panel.x) or 1)
    (low, _, high), observed = (
        np.repeat(each, repeats, axis=-1) for each in (panel.simulated, panel.observed)
    )
    return [
        *(Mark("band", x, low[each], 0, "Simulated 5th and 95th", high[each]) for each in (0, 2)),
        Mark("band", x, low[1], 1, "Simulated median", high[1]),
        *_observed(panel.x, panel.y, panel.is_censored),
        *(Mark("dashed", x, observed[each], 0, "Observed 5th and 95th") for each in (0, 2)),
        Mark("line", x, observed[1], 1, "Observed median"),
    ]


def _share_below(panel: CheckPanel, x_title: str) -> Panel:
    low, _, high = 100 * panel.simulated_below
    marks = [
        Mark("band", panel.centres, low, 2, "Simulated share below the limit", high),
        Mark("line", panel.centres, 100 * panel.observed_below, 2, "Observed share"),
        Mark("points", panel.x, np.full(len(panel.x), np.nan)),  # The same axis as the panel above.
    ]
    return Panel(marks, x_title, "% below")


def _times(inquiry: Inquiry) -> list[str]:
    """Time, unless every observation has the same."""
    return [TIME] * bool(np.ptp(inquiry.diagnostics.residuals.time))


def check(inquiry: Inquiry) -> FitPage:
    output, covariates = inquiry.output(), inquiry.diagnostics.individuals.covariates
    numbers = [name for name, values in covariates.items() if values.dtype != object]
    axes = [*_times(inquiry), *[AFTER_DOSE] * bool(inquiry.fit.events.is_dose.any()), *numbers] or [TIME]
    against = inquiry.choice("Against", "What runs along the plot.", axes)
    split = inquiry.choice(
        "Split", "A panel for each category, or each half, of a column.", ["Nothing", *covariates]
    )
    corrected = inquiry.switch(
        "Prediction-corrected",
        "Scale each value by its bin's median PRED, so that doses and covariates can be pooled.",
    )
    is_log = inquiry.switch("Log axis", _LOG_TIP)
    found = inquiry.cache.get(
        ("check", inquiry.kept, output, against, split, corrected),
        lambda: predictive_check(
            inquiry.fit,
            output,
            corrected=corrected,
            against=against,
            split=split * (split in covariates),
            progress=inquiry.progress,
        ),
        lambda _: 3 * inquiry.result.observations,
    )
    if not found.panels:
        raise EtascopeError(f"No observation has a value of {against}.")
    x_title, y_title = _axis_title(inquiry, against), inquiry.titled(output) + ", corrected" * corrected
    panels = [Panel(_percentiles(each), x_title, y_title, each.label, log_y=is_log) for each in found.panels]
    drawing = Drawing.of(panels, 4)
    if any(each.observed_below.any() for each in found.panels):
        above = (replace(each, x_title="", x_numbers=False) for each in panels)
        shares = (_share_below(each, x_title) for each in found.panels)
        drawing = Drawing([*above, *shares], len(panels), ends_in_strip=True)
    return FitPage(
        found.method + _off_axis(is_log, np.concatenate([each.y for each in found.panels])), None, drawing
    )


def _scenario(inquiry: Inquiry, output: int, varied: str, variable: str = "") -> curves.Scenario:
    events, held, time = inquiry.fit.events, {}, ""
    subject = ""
    if events.ids and events.is_dose.any():
        subject = inquiry.entry("Doses of ID", "Whose doses are given; empty for a middling subject's.")
    if varied != TIME and _times(inquiry):
        time = inquiry.entry("At time", "The time of the observation; empty for the data's median.")
    for name in (name for name in inquiry.model.covariates if name not in (varied, "DV")):
        tip, column = f"The value at which {name} is held", events[events.find(name) or name]
        if inquiry.model.covariates[name].categories:
            names = sorted({as_text(each) for each in column.tolist()} - {""})
            held[name] = inquiry.choice(f"At {name}", f"{tip}.", names)
        elif text := inquiry.entry(f"At {name}", f"{tip}; empty for the data's middle."):
            held[name] = text
    known: dict[str, Source] = {source: source for source in sources(inquiry.result) or ["covariance"]}
    source = inquiry.choice("Uncertainty", "Where the draws of the parameters come from.", list(known))
    return curves.Scenario(
        output, variable, subject, parse_number(time) if time else None, held, known[source]
    )


def bands(inquiry: Inquiry) -> FitPage:
    model, output, variable = inquiry.model, inquiry.output(), ""
    numbers = [name for name, each in model.covariates.items() if not each.categories and name != "DV"]
    against = inquiry.choice("Against", "What runs along the plot.", [*_times(inquiry), *numbers] or [TIME])
    if not model.outputs[output].observation.has_prediction:
        given = {*model.parameters, *model.effects, *model.covariates}
        if names := [name for name in model.variables if name not in given]:
            variable = inquiry.choice("Draw", "An ll() line has no prediction, so choose a variable.", names)
    scenario, is_log = _scenario(inquiry, output, against, variable), inquiry.switch("Log axis", _LOG_TIP)
    with_data = not variable or inquiry.switch(
        "Data", "Draw the observations too, if this variable is on their scale."
    )
    found = curves.bands(inquiry.fit, against, scenario, inquiry.progress)
    spreads = (
        (found.prediction, 0, "95% of new observations"),
        (found.confidence, 1, "95% CI of the typical curve"),
    )
    marks = [
        Mark("band", found.x, each[0], colour, name, each[1])
        for each, colour, name in spreads
        if each is not None
    ]
    marks += _observed(found.observed_x, found.observed, found.is_censored) * with_data
    marks.append(Mark("line", found.x, found.typical, 1, "Typical"))
    panel = Panel(marks, _axis_title(inquiry, against), variable or inquiry.titled(output), log_y=is_log)
    method = found.method if with_data else found.method.partition(" The points")[0]
    return FitPage(method + _off_axis(is_log and with_data, found.observed), None, Drawing([panel], 1))


def new_observations(inquiry: Inquiry) -> FitPage:
    output = inquiry.output()
    if not inquiry.model.outputs[output].observation.has_prediction:
        raise EtascopeError("An ll() line gives no way to simulate observations.")
    found = curves.new_observations(inquiry.fit, _scenario(inquiry, output, ""), inquiry.progress)
    marks = [
        histogram(found.values, f"{len(found.values):,} new subjects"),
        uprights(found.typical, name="Typical"),
        uprights(*found.limits, colour=1, name="95% of observations"),
    ]
    typical, low, high = (format_number(each, 3) for each in (found.typical, *found.limits))
    panel = Panel(
        marks, inquiry.titled(output), title=f"Typical {typical}; 95% from {low} to {high}", y_numbers=False
    )
    return FitPage(found.method, None, Drawing([panel], 1))
