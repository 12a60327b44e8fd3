"""The dose finder, against what its answers give when they are typed in as regimens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asking import answer, stages
from etascope import EtascopeError
from etascope.analyses.dose_finder.candidates import adopt
from etascope.project.document import Project
from support import function

MODEL = function(
    "lCL <- 0\neta.CL ~ 0.04\ns <- 0.1",
    "CL <- exp(lCL + eta.CL)\ncp <- central / 10\nd/dt(central) <- -CL * cp\ncells <- 5 / (1 + cp)\n"
    "cp ~ add(s)\ncells ~ add(s)",
).replace("  ini(", '  units <- list(time = "h", dosing = "mg", concentration = "mg/L")\n  ini(')
DAILY = {"time": "0", "amount": "100", "interval": "24", "count": "7"}
LOADING = {"time": "0", "amount": "300"}


def project(doses, target, finder, **parts):
    return Project.model_validate(
        {
            "model": MODEL,
            "subjects": 200,
            "regimens": [{"doses": doses}],
            "population": {"covariates": [{"name": "WT", "distribution": "Uniform", "low": 45, "high": 55}]},
            "targets": {"rows": target if isinstance(target, list) else [target]},
            "finder": finder,
        }
        | parts
    )


def starred(of):
    (found,) = stages("doses", of)
    return found.candidates[found.best[0]].name, found


def test_every_repeating_row_gets_the_dose_unless_one_is_chosen():
    doses = [DAILY, DAILY | {"time": "168", "amount": "200"}]
    of = project(doses, {"measure": "AUC", "window": "Day 3", "low": "35"}, {"doses": "25, 50, 100"})
    with pytest.raises(EtascopeError, match="Under Vary, choose"):
        starred(of)
    assert starred(of.having(("regimens", 0, "doses", 1, "amount"), "100"))[0] == "50 mg every 24 h"
    name, found = starred(of.having(("finder", "vary"), "Repeating doses"))
    assert name == "50 mg every 24 h" and found.shares[0][0].within < 10
    assert "every dose of Regimen 1 from 0 to 312 h" in found.sentence
    name, found = starred(of.having(("finder", "vary"), "Row 2"))
    assert name == "25 mg every 24 h" and "in row 2. Kept: 100 at 0" in found.sentence


@pytest.mark.parametrize(
    ("amount", "doses", "expected"),
    [
        ("2 mg/kg", "1, 2, 4", "2 mg/kg"),
        ("2 mg/kg", "50, 100, 200 mg", "100 mg"),
        ("100", "1, 2, 4 mg/kg", "2 mg/kg"),
    ],
)
def test_bare_doses_are_in_the_regimens_own_terms(amount, doses, expected):
    target = {"measure": "AUC", "window": "Steady state", "low": "65"}
    assert (
        starred(project([DAILY | {"amount": amount}], target, {"doses": doses}))[0]
        == f"{expected} every 24 h"
    )


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ({"measure": "Cmax", "high": "13"}, 100),
        ({"measure": "% time above", "level": "13", "high": "0"}, 100),
        ({"measure": "Cmin", "output": "cells", "low": "0.35"}, 100),
        ({"measure": "Cmin", "output": "cells", "high": "1"}, 50),
        ({"measure": "Cmax", "low": "4", "high": "13"}, 50),
    ],
)
def test_targets_that_only_limit_the_dose_star_the_highest_that_is_safe(target, expected):
    name, found = starred(
        project([DAILY], target | {"window": "Steady state"}, {"doses": "25, 50, 100, 200"})
    )
    assert name == f"{expected} mg every 24 h" and ("highest" in found.conclusion) == (expected == 100)


def test_a_constant_infusion_has_its_rate_varied():
    doses = [{"time": "0", "infusion": "5 mg/h", "start": "Steady state"}]
    target = {"measure": "Cavg", "window": "Steady state", "low": "6"}
    assert starred(project(doses, target, {"doses": "5, 10, 20"}))[0] == "10 mg/h"


def test_it_claims_no_more_than_it_tried_and_gives_its_monte_carlo_error():
    target = {"measure": "AUC", "window": "Steady state", "low": "100"}
    _, found = starred(project([DAILY], target, {"doses": "50, 100"}))
    assert "cannot be reached with these regimens" in found.conclusion and "possible" not in found.conclusion
    low, high = map(float, found.row(1, 0)["95% MC interval"].split(" to "))
    assert low < 50 < high and high - low == pytest.approx(2 * 196 * np.sqrt(0.25 / 200), abs=0.5)
    (none,) = stages("doses", project([DAILY], target, {"doses": "1, 2"}))
    assert none.best == (None,) and "none puts anybody on target" in none.conclusion


def test_other_intervals_need_doses_that_repeat_at_one():
    doses = [DAILY, DAILY | {"time": "8"}]
    target = {"measure": "Cmax", "window": "Last interval", "low": "1"}
    with pytest.raises(EtascopeError, match="repeat at one interval"):
        starred(project(doses, target, {"doses": "50", "intervals": "12"}))


@given(
    st.sampled_from(
        [
            [DAILY],
            [DAILY | {"amount": "2 mg/kg", "rounding": "50"}],
            [LOADING, DAILY | {"time": "24"}],
            [DAILY, DAILY | {"time": "168", "amount": "50"}],
            [DAILY | {"time": "168", "infusion": "2"}, DAILY | {"infusion": "1"}],
            [DAILY | {"start": "Steady state"}],
        ]
    ),
    st.sampled_from(["Steady state", "Last interval", "Day 2", "Whole course"]),
    st.sampled_from(["Cmax", "AUC"]),
    st.sampled_from(
        [{}, {"intervals": "12, 24"}, {"infusions": "0, 2"}, {"vary": "Every dose"}, {"vary": "Row 1"}]
    ),
)
def test_an_answer_that_is_added_as_a_regimen_gives_its_figure(doses, window, measure, finder):
    low = {"Cmax": 11, "AUC": 800 if window == "Whole course" else 100}[measure]
    target = {"measure": measure, "window": window, "low": low}
    of = project(
        doses, target, {"doses": "50, 100, 200 mg", "vary": "Repeating doses", **finder}, subjects=40
    )
    (found,) = stages("doses", of)
    for candidate, (share,) in zip(found.candidates, found.shares, strict=True):
        assert answer("attainment", adopt(of, candidate), is_brief=True).on_target[candidate.name] == share


def test_a_new_interval_covers_the_whole_treatment():
    doses = [DAILY | {"interval": "12", "count": "5"}]
    target = {"measure": "Cmin", "window": "48 to 60", "low": "2"}
    name, found = starred(project(doses, target, {"doses": "100, 500", "intervals": "24"}))
    assert name == "100 mg every 24 h" and found.candidates[0].regimen.doses[0].count == "3"


def test_a_load_and_an_infusion_need_a_choice_and_rates_keep_the_infusions_length():
    doses = [LOADING, {"time": "1", "amount": "960", "infusion": "10 mg/h"}]
    of = project(doses, {"measure": "Trough", "window": "0 to 96", "low": "14"}, {"doses": "10, 20, 30 mg/h"})
    with pytest.raises(EtascopeError, match="Under Vary, choose"):
        starred(of)
    name, found = starred(of.having(("finder", "vary"), "Row 2"))
    assert name == "20 mg/h for 96 h" and found.candidates[1].regimen.doses[1].amount == "1920"


def test_an_added_regimen_of_several_rows_is_not_called_misnamed():
    of = project(
        [DAILY, DAILY | {"time": "12"}], {"measure": "Cmax", "window": "Day 2", "low": "1"}, {"doses": "50"}
    )
    name, found = starred(of)
    assert name == "50 mg every 12 h" and not answer("attainment", adopt(of, found.candidates[0])).notes


def test_each_target_has_its_own_plot_against_the_dose_and_counts_are_exported_as_numbers():
    targets = [{"measure": measure, "window": "Steady state", "low": "1"} for measure in ("AUC", "Cavg")]
    _, found = starred(project([DAILY], targets, {"doses": "100, 200"}, subjects=1000))
    lines = [next(mark.y for mark in panel.marks if mark.kind == "line") for panel in found.figures[0].panels]
    np.testing.assert_allclose(lines, np.outer([1, 1 / 24], [100, 200]), rtol=0.03)
    assert found.tables[1].to_frame().Subjects.tolist() == [1000, 1000]
