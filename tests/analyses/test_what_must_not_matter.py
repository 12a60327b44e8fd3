"""View settings, the order of regimens, units and the way a series is written change no answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asking import question, stages
from etascope import EtascopeError
from etascope.analyses.shared.measuring import Measurer
from etascope.core.cache import Cache
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.study import SubjectSample
from support import function

MODEL = function(
    "lka <- 0\nlCL <- log(2)\nlV <- log(30)\neta.CL ~ 0.2\neta.V ~ 0.1\nocc.F ~ 0.05 | OCC\ns <- 0.2",
    "ka <- exp(lka)\nCL <- exp(lCL + eta.CL) * WT / 70\nV <- exp(lV + eta.V)\ncp <- central / V\n"
    "d/dt(depot) <- -ka * depot\nd/dt(central) <- ka * depot - CL * cp\nf(depot) <- exp(occ.F)\ncp ~ prop(s)",
).replace("  ini(", '  units <- list(time = "h", dosing = "mg", concentration = "mg/L")\n  ini(')

few = settings(max_examples=12)
courses = st.fixed_dictionaries(
    {"amount": st.integers(1, 40).map(lambda each: 25 * each), "interval": st.sampled_from([8, 12, 24])},
    optional={"infusion": st.just(2)},
)
counts = st.integers(2, 9)
windows = st.sampled_from(["Last interval", "First dose", "Whole course", "Steady state", "6 to 30"])


def series(course, count, time=0):
    return {**course, "time": time, "count": count} | ({"interval": ""} if count == 1 else {})


def project(regimens, window, target=None, **parts):
    target = {"measure": "Cmax", "window": window, "low": "4", "high": "20"} | (target or {})
    return Project.model_validate(
        {
            "model": MODEL,
            "subjects": 12,
            "regimens": [
                {"name": f"Arm {number}"} | (each if isinstance(each, dict) else {"doses": each})
                for number, each in enumerate(regimens)
            ],
            "population": {"covariates": [{"name": "WT", "distribution": "Uniform", "low": 40, "high": 100}]},
            "exposure": {"measure": "AUC", "window": window, "level": "2 to 6"},
            "targets": {"rows": [target], "goal": "50"},
            "finder": {"doses": "100, 300"},
        }
        | parts
    )


def answers(of):
    """Every number that the pages give, by regimen where it has one."""
    study, cache, found = study_of(of), Cache(), {}
    try:
        for arm in study.arms:
            questions = question("exposure", of).measures(study.model)
            for measure, values in zip(
                questions, Measurer(study, SubjectSample(), cache).answers(arm, questions), strict=True
            ):
                found[arm.name, measure.metric.name] = values if isinstance(values, np.ndarray) else np.nan
        bars = next(stages("attainment", of, cache)).plots[0].bars
    except EtascopeError as error:
        return {"refused": float("no steady state" in str(error))}
    for label, each in bars:
        found["on target", label] = each.below, each.within, each.above
    (doses,) = stages("doses", of, cache)
    found["finder"] = [each[0].within for each in doses.shares]
    (effects,) = next(stages("sensitivity", of, cache)).strata
    found["tornado"] = [each.ratios for each in sorted(effects.parameters, key=lambda each: each.label)]
    return found


def assert_same(first, second, tolerance=1e-9):
    assert first.keys() == second.keys() and first.get("refused", 1)
    for key in first:
        np.testing.assert_allclose(first[key], second[key], rtol=tolerance, atol=tolerance, err_msg=str(key))


views = st.fixed_dictionaries(
    {
        "until": st.sampled_from(["", "1", "30", "2000"]),
        "bands": st.sampled_from([(), (99,)]),
        "time_unit": st.sampled_from(["", "day"]),
        "output_unit": st.sampled_from(["", "ng/mL"]),
        "subject": st.integers(0, 12),
    }
    | dict.fromkeys(["residual", "individuals", "log_axis", "panels"], st.booleans())
)


@few
@given(courses, st.integers(1, 4), windows, views, st.sampled_from(["", "1, 2", "500"]))
def test_view_settings_and_sampling_times(course, count, window, view, sampling):
    regimens = [[series(course, count)]]
    assert_same(
        answers(project(regimens, window)), answers(project(regimens, window, view=view, sampling=sampling))
    )


@few
@given(st.lists(st.tuples(courses, counts), min_size=2, max_size=3), windows, st.randoms())
def test_the_order_of_regimens(listed, window, random):
    regimens = [{"name": f"Arm {number}", "doses": [series(*each)]} for number, each in enumerate(listed)]
    shuffled = random.sample(regimens, len(regimens))
    assert_same(
        answers(project(regimens, window)),
        answers(project(shuffled, window, reference=shuffled.index(regimens[0]))),
    )


@few
@given(courses, counts, windows, st.sampled_from([("g", 1e-3), ("µg", 1e3), ("mcg", 1e3)]))
def test_the_unit_of_entry(course, count, window, mass):
    unit, factor = mass
    typed = {name: f"{60 * value} min" for name, value in course.items()}
    typed["amount"] = f"{course['amount'] * factor:g} {unit}"
    other = project(
        [[series(typed, count)]],
        window.replace("6 to 30", "0.25 to 1.25 days"),
        {"low": "4000 ng/mL", "high": "0.02 g/L"},
        finder={"doses": f"{100 * factor:g}, {300 * factor:g} {unit}"},
    ).having(("exposure", "level"), "2000 to 6000 µg/L")
    assert_same(answers(project([[series(course, count)]], window)), answers(other))


@few
@given(
    courses,
    counts,
    st.integers(1, 8),
    windows,
    st.sampled_from([{}, {"missed": "20"}, {"timing": "1"}]),
    st.booleans(),
)
def test_a_series_written_as_two(course, count, cut, window, adherence, is_reversed):
    cut = min(cut, count - 1)
    rows = [series(course, cut), series(course, count - cut, cut * course["interval"])]
    one, two = (
        {"doses": each, **adherence} for each in ([series(course, count)], rows[:: -1 if is_reversed else 1])
    )
    assert_same(answers(project([one], window)), answers(project([two], window)), 1e-6)


@few
@given(courses, st.integers(1, 5))
def test_a_series_written_as_two_under_rules(course, cut):
    rules = [{"visits": "16, 32", "above": "5", "action": "-25%"}, {"action": "+10%"}]
    rows = [series(course, cut), series(course, 6 - cut, cut * course["interval"])]
    one, two = ({"doses": each, "rules": rules} for each in ([series(course, 6)], rows))
    assert_same(answers(project([one], "Last interval")), answers(project([two], "Last interval")), 1e-6)


def test_display_units_change_a_number_by_its_unit_alone():
    plain = project([[{"time": 0, "amount": 100}]], "0 to 48")
    shown = plain.having(("view", "time_unit"), "day").having(("view", "output_unit"), "ng/mL")
    before, after = (
        {row[0]: float(row[1] or "nan") for row in next(stages("exposure", each)).tables[0].rows}
        for each in (plain, shown)
    )
    for old, new, factor in (
        ("Cmax (mg/L)", "Cmax (ng/mL)", 1000),
        ("AUC (mg·h/L)", "AUC (ng·day/mL)", 1000 / 24),
        ("AUC per 24 h (mg·h/L)", "AUC per 24 h (ng·h/mL)", 1000),
        ("Half-life (h)", "Half-life (day)", 1 / 24),
        ("% time below 2", "% time below 2 mg/L", 1),
    ):
        assert after[new] == pytest.approx(before[old] * factor, rel=1e-3)
    assert "0 to 2 day" in next(stages("exposure", shown)).sentence
