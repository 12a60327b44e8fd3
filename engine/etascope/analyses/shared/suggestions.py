"""Levels, windows and limits that work, for a question that lacks them. All come from the typical subject."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from etascope.analyses.shared.choices import (
    TYPICAL,
    falls,
    fitting_measures,
    misfit,
    repeats,
    span_text,
    treatment_span,
    usual_windows,
)
from etascope.analyses.shared.display_units import read_output
from etascope.analyses.shared.measuring import Measurer
from etascope.analyses.shared.questions import (
    MeasureQuestion,
    is_mic,
    parse_levels,
    parse_window,
    read_question,
    sound_targets,
)
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.language.meaning.concentrations import is_drug_concentration
from etascope.metrics import measures
from etascope.metrics.measures import METRICS, Dimension, Metric
from etascope.project.checks import read_study
from etascope.project.document import Project
from etascope.project.part import Place
from etascope.project.reading.problems import CellReader
from etascope.project.study import Study

EXPOSURE_PLACE: Place = ("exposure",)

_ROUND = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])


def round_below(value: float) -> float:
    if value <= 0:
        return -round_above(-value) if value else 0.0
    steps = _ROUND * 10.0 ** math.floor(math.log10(value))
    return float(format_number(steps[steps <= value * (1 + 1e-9)][-1]))


def round_above(value: float) -> float:
    if value <= 0:
        return -round_below(-value) if value else 0.0
    steps = _ROUND * 10.0 ** math.floor(math.log10(value))
    return float(format_number(steps[steps >= value * (1 - 1e-9)][0]))


def _around(value: float) -> tuple[str, str]:
    low, high = round_below(value - 0.2 * abs(value)), round_above(value + 0.25 * abs(value))
    return format_number(low), format_number(high or (0 if value else 1))


@lru_cache(maxsize=1)
def _measurer(study: Study) -> Measurer:
    """It keeps the typical subject's solutions, which several measures share."""
    return Measurer(study, TYPICAL)


def typical_value(study: Study, question: MeasureQuestion) -> float:
    """On the reference regimen. It raises an error if the question has no meaning on some regimen."""
    # Regimens differ in what can be measured only where the window has an end on some and not on others.
    arms = {question.window.period(arm).is_open: arm for arm in (*study.arms, study.reference)}
    values = {arm: _measurer(study).values(arm, question) for arm in arms.values()}
    return float(values[study.reference][0])


def _first_measurable(study: Study, question: MeasureQuestion, windows: Sequence[str]) -> tuple[str, float]:
    """The first window in which the typical subject has a value, and that value."""
    without_value = []
    for window in windows:
        try:
            asked = replace(question, window=parse_window(window, study.model.unit("time")))
            if math.isfinite(value := typical_value(study, asked)):
                return window, value
            without_value.append(window)
        except EtascopeError:
            continue
    return (without_value or windows)[0], math.nan


def usual_window(study: Study, question: MeasureQuestion) -> str:
    return _first_measurable(study, question, usual_windows(study, question.output, question.metric))[0]


def _typical(study: Study, output: int, metric: Metric, first: Sequence[str] = ()) -> float:
    windows = [*first, *usual_windows(study, output, metric)]
    question = MeasureQuestion(metric, parse_window(windows[-1], study.model.unit("time")), output)
    return _first_measurable(study, question, windows)[1]


def _level_for(study: Study, output: int, metric: Metric, window: str) -> str:
    """That of a target on this output; or else round values that the typical subject passes."""
    for target in sound_targets(study.project, study.model):
        own = target.question
        is_level = own.metric.dimension is Dimension.LEVEL and not own.levels
        known = [
            each for each in ((target.low, target.high) if is_level else own.levels) if abs(each) < math.inf
        ]
        if own.output == output and len(known) >= metric.levels and not own.is_mic:
            known = known[-1:] if metric.levels == 1 and metric.direction > 0 else known[: metric.levels]
            return " to ".join(map(format_number, known))
    bounded = [window, span_text(study.model, *treatment_span(study))]
    low, high = (
        np.nan_to_num(_typical(study, output, each, bounded)) for each in (measures.CMIN, measures.CMAX)
    )
    if metric.levels == 1:
        return format_number(round_below((low + high) / 2) or 1)
    return f"{_around(low + (high - low) / 4)[0]} to {_around(high - (high - low) / 4)[1]}"


def _count_of(level: str, unit: str) -> int:
    try:
        return len(parse_levels(level, unit, 1.0))
    except EtascopeError:
        return 0


def _output_at(project: Project, study: Study, place: Place) -> int:
    if place == EXPOSURE_PLACE:
        return read_output(CellReader(project), study.model)
    names, name = [each.name.casefold() for each in study.model.outputs], project.at(place).output
    return names.index(name.strip().casefold()) if name.strip().casefold() in names else 0


def metric_at(project: Project, place: Place) -> Metric | None:
    typed = project.at(place).measure.strip().casefold()
    return next((each for each in METRICS if each.name.casefold() == typed), None)


def with_measure(project: Project, place: Place, metric: Metric, *, is_new_output: bool = False) -> Project:
    """Choose the measure of the Exposure page or of a target, with the level and the window that it needs.

    A target whose limits were in other terms gets round ones about the typical subject's value.
    """
    before, entry, is_target = metric_at(project, place), project.at(place), place != EXPOSURE_PLACE
    cells = {"measure": metric.name}
    read = read_study(project)
    if read.study is None or read.problems:
        return project.having(place, entry.model_copy(update=cells))
    study, output = read.study, _output_at(project, read.study, place)
    if is_new_output:
        entry = entry.model_copy(update={"level": "", "unbound": ""})
    count = _count_of(entry.level, study.model.unit(study.model.outputs[output].name))
    if metric.levels and (count < metric.levels or (is_target and count > metric.levels)):
        cells["level"] = _level_for(study, output, metric, entry.window)
    elif is_target and not metric.levels and not (metric.is_proportional and is_mic(entry.level)):
        cells["level"] = ""
    if is_target and not metric.of_samples:
        cells["values"] = ""
    project = project.having(place, entry := entry.model_copy(update=cells))
    question = read_question(CellReader(project), place, study.model, output)
    kept = [] if is_new_output else [entry.window]
    window, value = _first_measurable(study, question, [*kept, *usual_windows(study, output, metric)])
    cells = {"window": window}
    if is_target and (is_new_output or before is not metric):
        cells |= _limits(metric, value)
    return project.having(place, entry.model_copy(update=cells))


def _limits(metric: Metric, value: float) -> dict[str, str]:
    low, high = _around(value if math.isfinite(value) else 1.0)
    if metric.dimension is Dimension.PERCENT and metric.levels:
        return {"low": "", "high": "10"} if metric.direction < 0 else {"low": "50", "high": ""}
    return {"low": low, "high": high}


def with_output(project: Project, place: Place, name: str) -> Project:
    """Choose the output. A measure, a level or a window that suited only the old one is replaced."""
    cell = ("view", "output") if place == EXPOSURE_PLACE else (*place, "output")
    changed, read = project.having(cell, name), read_study(project)
    if read.study is None or read.problems:
        return changed
    study, output = read.study, _output_at(changed, read.study, place)
    if output == _output_at(project, study, place):
        return changed
    metric, fitting = metric_at(project, place), fitting_measures(study, output)
    is_alike = is_drug_concentration(study.model, output) == is_drug_concentration(
        study.model, _output_at(project, study, place)
    )
    if metric not in fitting or metric is None or not is_alike:
        metric = fitting[0]
    elif place == EXPOSURE_PLACE and not metric.levels:
        return changed
    if place != EXPOSURE_PLACE:
        changed = changed.having((*place, "values"), "")
    return with_measure(changed, place, metric, is_new_output=True)


def suggested_targets(study: Study, output: int) -> list[str]:
    """Illustrative lines for `add_target`. The usual one is first."""
    model = study.model
    name = model.outputs[output].name
    unit, is_repeated = re.sub(r"^(?=10\^)", "× ", model.unit(name)), all(map(repeats, study.arms))
    # Each has its measure, and its words with places for the lower and the upper limit.
    if not is_drug_concentration(model, output):
        extreme = (measures.CMAX, f"peak {name} < {{1}} {unit}")
        if falls(study, output):
            extreme = (measures.CMIN, f"nadir {name} > {{0}} {unit}")
        forms = [(measures.CAVG, f"average {name} {{0}} to {{1}} {unit}")]
        forms.insert(int(is_repeated and not falls(study, output)), extreme)
    elif is_repeated:
        forms = [
            (measures.CAVG, f"Cavg {{0}} to {{1}} {unit}"),
            (measures.TROUGH, f"trough {{0}} to {{1}} {unit}"),
            (measures.DAILY_AUC, "AUC24 {0} to {1}"),
            (measures.CMAX, f"Cmax < {{1}} {unit}"),
        ]
    else:
        forms = [(measures.CMAX, f"Cmax {{0}} to {{1}} {unit}"), (measures.AUC, "AUC {0} to {1}")]
    values = [
        (words, _typical(study, output, metric))
        for metric, words in forms
        if not misfit(study, output, metric)
    ]
    lines = [words.format(*_around(value)).strip() for words, value in values if math.isfinite(value)]
    return lines or [forms[0][1].format(1, 10).strip()]
