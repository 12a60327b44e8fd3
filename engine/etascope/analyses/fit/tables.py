"""The kept fits side by side, and one fit's numbers, as tables."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from etascope.analyses.answer import TextTable
from etascope.analyses.fit.fits import data_of
from etascope.analyses.fit.page import FitPage, Inquiry
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, format_result
from etascope.dosing.events import as_text
from etascope.estimation.comparison import LEAST_SUBJECTS, MAX_GROUPS, ratio_test, why_not_comparable
from etascope.estimation.methods.registry import estimator_named
from etascope.estimation.results import Result
from etascope.estimation.summary import EstimateRow, Limits
from etascope.language.unit_labels import with_unit
from etascope.population.uncertainty import estimate_of
from etascope.project.document import KeptFit, Project

INTERVAL_KINDS = ("covariance", "profile", "bootstrap", "posterior")


def _cells(rows: Iterable[dict[str, str]]) -> TextTable:
    """Without the columns that are empty."""
    rows = list(rows)
    headings = tuple(name for name in rows[0] if any(row[name] for row in rows))
    return TextTable(headings, tuple(tuple(row[name] for name in headings) for row in rows))


def _number(value: float | None) -> str:
    return "" if value is None else format_result(value)


def _interval(limits: Limits | None) -> str:
    return " to ".join(_number(each) or "?" for each in limits) if limits else ""


def _chance(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {format_number(p_value, 2)}"


def _difference(result: Result, reference: Result) -> str:
    added = [f"with {name}" for name in result.estimated if name not in reference.estimated]
    lost = [f"no {name}" for name in reference.estimated if name not in result.estimated]
    return ", ".join([*added, *lost]) if len(added + lost) < 3 else f"{len(added)} new, {len(lost)} gone"


def _test(kept: KeptFit, reference: KeptFit) -> tuple[str, str]:
    """For a cell, and in full."""
    if kept is reference:
        return "Reference", ""
    lead = f"{kept.name} against {reference.name}:"
    if cause := why_not_comparable(kept.result, reference.result):
        if kept.data == reference.data and kept.result.data != reference.result.data:
            cause = "They read the table differently, as with another limit of quantification."
        return "Not comparable", f"{lead} no test, and no comparison of OFV, AIC or BIC. {cause}"
    try:
        test = ratio_test(kept.result, reference.result)
    except EtascopeError as error:
        return "No test", f"{lead} no test. {error}"
    larger = max(kept, reference, key=lambda each: len(each.result.estimated))
    verdict = "fits better" if test.p_value < 0.05 else "does not fit clearly better"
    return _chance(test.p_value), (
        f"{lead} likelihood ratio {test.statistic:.2f} on {test.freedom} df, {_chance(test.p_value)}. At the "
        f"5% level the larger model, {larger.name}, {verdict}. {test.note}"
    ).strip()


def comparison(project: Project, reference: KeptFit) -> tuple[TextTable, list[str]]:
    """The table of all fits, and for each a sentence on its test. What cannot be compared is in brackets."""
    rows, verdicts = [], []
    for kept in project.fitting.fits:
        result, (brief, verdict) = kept.result, _test(kept, reference)
        is_apart = kept is not reference and bool(why_not_comparable(result, reference.result))
        scores = {"OFV": result.ofv, "AIC": result.aic, "BIC": result.bic}
        change = "" if is_apart or kept is reference else f"{result.aic - reference.result.aic:+.2f}"
        rows.append(
            {
                "Fit": kept.name,
                "Model": _difference(result, reference.result),
                "Data": data_of(project, kept).source,
                "Method": estimator_named(result.method).abbreviation or result.method,
                "Converged": "Yes" if result.converged else "No",
                "Values": str(len(result.estimated)),
                **{name: f"({value:.2f})" if is_apart else f"{value:.2f}" for name, value in scores.items()},
                "ΔAIC": change,
                "Ratio test": brief * (len(project.fitting.fits) > 1),
            }
        )
        verdicts.append(verdict)
    return _cells(rows), verdicts


def true_value(inquiry: Inquiry, line: EstimateRow) -> float:
    """Of a fit to simulated data, which started from the truth."""
    return line.scale.natural(estimate_of(inquiry.model, line.name))


def estimates(inquiry: Inquiry) -> FitPage:
    result, shrinkage = inquiry.result, inquiry.diagnostics.shrinkage

    def cells(line: EstimateRow) -> dict[str, str]:
        truth = true_value(inquiry, line) if inquiry.kept.is_simulated else None
        low, high = line.intervals.get("covariance", (None, None))
        is_missed = truth is not None and low is not None and high is not None and not low <= truth <= high
        remarks = (line.remark, line.status * (line.status != "estimated"), "misses the truth" * is_missed)
        return {
            "Parameter": with_unit(line.title, line.unit),
            "True value": _number(truth),
            "Estimate": _number(line.value),
            "SE": format_number(line.error, 3) if line.error else "",
            "RSE %": format_number(line.relative_error, 3) if line.relative_error else "",
            "95% CI": _interval(line.intervals.get("covariance")),
            "Shrinkage %": f"{round(shrinkage[line.name])}" if line.name in shrinkage else "",
            "Remark": ", ".join(filter(None, remarks)),
        }

    residual = "".join(
        f" The residuals of {each.name} shrink by {round(shrinkage[each.name])}%."
        for each in inquiry.model.outputs
        if each.name in shrinkage
    )
    caption = (
        f"{result.observations:,} observations in {result.subjects:,} subjects, by {result.method}; "
        f"log-likelihood {result.loglik:.2f}.{residual}"
    )
    if inquiry.kept.is_simulated:
        bias = estimator_named(result.method).known_bias
        caption += f" One interval in twenty misses the truth by chance. {bias}".rstrip()
    return FitPage(" ".join([caption, *result.notes]), _cells(map(cells, inquiry.lines.values())))


def intervals(inquiry: Inquiry) -> TextTable:
    return _cells(
        {"Parameter": with_unit(line.title, line.unit), "Estimate": _number(line.value)}
        | {kind.capitalize(): _interval(line.intervals.get(kind)) for kind in INTERVAL_KINDS}
        for line in inquiry.lines.values()
    )


def correlations(inquiry: Inquiry) -> FitPage:
    titles = [inquiry.lines[name].title for name in inquiry.result.errors]
    if len(titles) < 2:
        raise EtascopeError("Correlations need two estimates with standard errors.")
    rows = (
        (title, *(f"{value:.2f}" * (column <= index) for column, value in enumerate(values)))
        for index, (title, values) in enumerate(zip(titles, inquiry.result.correlations, strict=True))
    )
    return FitPage(
        "Between the estimates, on the scale of the model text. Near 1 or −1, the data can "
        "hardly tell two apart.",
        TextTable(("Estimate of", *titles), tuple(rows)),
    )


def individuals(inquiry: Inquiry) -> FitPage:
    people, shared = inquiry.diagnostics.individuals, inquiry.diagnostics.shared
    which = inquiry.choice(
        "Of", "Subjects, or the levels of an effect that they share.", ["Subjects", *shared]
    )
    if which in shared:
        rows = tuple((level, _number(value)) for level, value in shared[which].items())
        return FitPage("The most likely effect of each level.", TextTable(("Level", which), rows))
    columns: dict[str, Sequence[str]] = {"ID": people.ids}
    for name, values in (people.parameters | people.effects | people.covariates).items():
        columns[name] = [
            as_text(each) if values.dtype == object else _number(each) for each in values.tolist()
        ]
    return FitPage(
        "Each subject's most likely values. What changes with time is that of their first observation.",
        TextTable(tuple(columns), tuple(zip(*columns.values(), strict=True))),
    )


def group_columns(inquiry: Inquiry) -> list[str]:
    """Those whose values each have enough subjects. The ones with the fewest values come first."""
    covariates = inquiry.diagnostics.individuals.covariates
    sizes = {name: np.unique(each.astype(str), return_counts=True)[1] for name, each in covariates.items()}
    usable = (
        name for name, each in sizes.items() if 1 < len(each) <= MAX_GROUPS and each.min() >= LEAST_SUBJECTS
    )
    return sorted(usable, key=lambda name: len(sizes[name]))


def groups(inquiry: Inquiry) -> FitPage:
    found, columns = inquiry.result.groups, group_columns(inquiry)
    if not columns:
        raise EtascopeError(
            f"No column makes 2 to {MAX_GROUPS} groups of at least {LEAST_SUBJECTS} subjects. For a number "
            "such as weight, add a covariate effect and compare the two fits."
        )
    columns.sort(key=lambda name: not found or name != found.column)
    inquiry.choice("Column", "The column whose values each get a fit of their own.", columns)
    if not found:
        return FitPage(
            f"Fit each group of {columns[0] if len(columns) == 1 else 'a column'} by itself, to test whether "
            "the groups differ in any value."
        )
    rows = [
        ("Subjects", f"{inquiry.result.subjects:,}", *(f"{each.subjects:,}" for each in found.fits)),
        ("Log-likelihood", f"{inquiry.result.loglik:.2f}", *(f"{each.loglik:.2f}" for each in found.fits)),
        ("Converged", "Yes", *("Yes" if each.converged else "No" for each in found.fits)),
    ]
    values = [{each.name: each.value for each in group.estimates} for group in found.fits]
    for line in inquiry.lines.values():
        own = (_number(line.scale.natural(each.get(line.name, math.nan))) for each in values)
        rows.append((with_unit(line.title, line.unit), _number(line.value), *own))
    test = "not every fit converged, so there is no test" if found.p_value is None else _chance(found.p_value)
    return FitPage(
        f"Separate fits by {found.column} against one: likelihood ratio {found.statistic:.2f} on "
        f"{found.freedom} df, {test}.",
        TextTable(("", "Together", *(f"{found.column} {each.label}" for each in found.fits)), tuple(rows)),
    )
