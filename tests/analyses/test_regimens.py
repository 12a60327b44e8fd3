import numpy as np
import pandas as pd
import pytest
from scipy import stats

from asking import chosen_measure, dataset_of, stages
from etascope import EtascopeError, read_events, simulate
from etascope.analyses.attainment.analysis import ATTAINMENT
from etascope.analyses.dose_finder.candidates import adopt
from etascope.analyses.registry import asked_of, check
from etascope.analyses.shared.measuring import Measurer
from etascope.core.cache import Cache
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.edits import regimens as regimen_edits
from etascope.project.study import SubjectSample
from support import function

MODEL = function(
    'lCL <- log(1); label("(L/h)")\nlV <- log(10); label("(L)")\neta.CL ~ 0.09\ns <- 0.1',
    "CL <- exp(lCL + eta.CL)\nV <- exp(lV)\ncp <- central / V\nd/dt(central) <- -CL * cp\ncp ~ add(s)",
).replace("  ini(", '  units <- list(time = "h", dosing = "mg", concentration = "mg/L")\n  ini(')
WEIGHTS = {"covariates": [{"name": "WT", "distribution": "Uniform", "low": "10", "high": "100"}]}
DAILY = {"time": "0", "amount": "100", "interval": "24", "count": "5"}


def project(doses=(DAILY,), regimen=(), **parts):
    return Project.model_validate(
        {"model": MODEL, "sampling": "119", "regimens": [{"doses": doses, **dict(regimen)}], **parts}
    )


def data(of, subjects=50, typical=False, keep=()):
    return pd.concat(
        dataset_of(of, SubjectSample(subjects, typical=typical), keep=keep).frames(),
        ignore_index=True,
    )


def doses_in(of, **options):
    frame = data(of, 1, **options).query("EVID == 1")
    return [
        (time + row.II * k, row.AMT)
        for time, row in zip(frame.TIME, frame.itertuples(), strict=True)
        for k in range(int(row.ADDL) + 1)
    ]


def test_doses_by_weight_are_rounded_and_capped():
    frame = data(
        project([DAILY | {"amount": "0.025 g/kg", "rounding": "250", "cap": "2 g"}], population=WEIGHTS)
    ).query("EVID == 1")
    np.testing.assert_array_equal(frame.AMT, np.minimum(np.round(frame.WT / 10) * 250, 2000))


def test_doses_go_to_the_nearest_available_strength():
    frame = data(
        project([DAILY | {"amount": "1 mg/kg", "rounding": "25, 50, 100"}], population=WEIGHTS)
    ).query("EVID == 1")
    np.testing.assert_array_equal(frame.AMT, np.select([frame.WT < 37.5, frame.WT < 75], [25, 50], 100))


def test_doses_by_bands_and_a_subject_in_no_band_is_reported():
    bands = {
        "band_covariate": "WT",
        "bands": [{"start": "50", "amount": "300"}, {"start": "20", "amount": "100"}],
    }
    frame = data(project([DAILY | {"amount": "bands"}], bands, population=WEIGHTS))
    given = frame.query("EVID == 1")
    np.testing.assert_array_equal(given.AMT, np.select([given.WT < 20, given.WT < 50], [np.nan, 100], 300))
    assert frame.query("EVID == 0").IPRED.isna().tolist() == (given.WT < 20).tolist()


def test_cycles_have_rest_days():
    row = DAILY | {"count": "2", "cycle": "3 days", "cycles": "2"}
    assert doses_in(project([row])) == [(0, 100), (24, 100), (72, 100), (96, 100)]


def test_one_dose_in_a_series_is_moved_changed_or_skipped():
    changes = [
        {"planned": "1 day", "time": "30"},
        {"planned": "48", "amount": "skip"},
        {"planned": "72", "amount": "x2"},
    ]
    assert doses_in(project(regimen={"changes": changes})) == [(0, 100), (30, 100), (72, 200), (96, 100)]
    moved = regimen_edits.change_dose(regimen_edits.change_dose(project(), 0, 24, 27), 0, 27, 33)
    assert [time for time, _ in doses_in(moved)] == [0, 33, 48, 72, 96]


def test_a_doubled_dose_is_two_of_the_largest_strength():
    of = project([DAILY | {"rounding": "25, 50, 100"}], {"changes": [{"planned": "24", "amount": "×2"}]})
    assert [amount for _, amount in doses_in(of)] == [100, 200, 100, 100, 100]


def test_a_sample_at_a_doses_time_can_be_its_trough():
    after, before = (
        data(project(sampling="24", predose=flag), 1, typical=True).query("EVID == 0").IPRED.item()
        for flag in (False, True)
    )
    assert (before, after) == pytest.approx((10 * np.exp(-2.4), 10 + 10 * np.exp(-2.4)))


@pytest.mark.parametrize(("run_length", "again"), [("", 0.2), ("4", 0.75)])
def test_missed_doses_have_their_share_and_their_runs(run_length, again):
    frame = data(
        project([DAILY | {"interval": "2", "count": "50"}], {"missed": "20", "run_length": run_length}), 600
    )
    missed = (frame.query("EVID != 0").EVID == 2).to_numpy().reshape(600, 50)
    assert missed.mean() == pytest.approx(0.2, abs=0.02)
    assert missed[:, 1:][missed[:, :-1]].mean() == pytest.approx(again, abs=0.025)


def test_timing_errors_have_their_sd_and_the_export_reads_back_to_the_same_predictions():
    of = project(
        [DAILY | {"amount": "2 mg/kg", "infusion": "1"}],
        {"timing": "2", "missed": "10"},
        population=WEIGHTS,
        sampling="23, 25, 119",
    )
    frame = data(of, 400, keep=["eta.CL"])
    times = frame.query("EVID != 0").TIME.to_numpy().reshape(400, 5)
    assert (
        not times[:, 0].any()
        and stats.kstest((times[:, 1:] - [24, 48, 72, 96]).ravel() / 2, "norm").pvalue > 0.001
    )
    again = simulate(study_of(of).model, read_events(frame))
    np.testing.assert_allclose(again["IPRED"].ravel(), frame.query("EVID == 0").IPRED, rtol=1e-9)


RULES = [
    {"visits": "24, 48, 72", "above": "4", "action": "Hold, -50%"},
    {"below": "0.8", "action": "+60 mg", "most": "200"},
]


def test_adjustment_rules_follow_each_subjects_own_measurements():
    of = project(regimen={"rules": RULES})
    of = of.having(("model",), MODEL.replace("s <- 0.1", "s <- 0").replace("0.09", "1"))
    frame = data(of, 40, keep=["CL"]).query("EVID != 0")
    for _, rows in frame.groupby("ID"):
        level, dose, expected = 0, 100, []
        for day in range(5):
            held = 1 <= day <= 3 and level > 4
            dose = dose / 2 if held else min(dose + 60, 200) if 1 <= day <= 3 and level < 0.8 else dose
            # A hold lasts until the next visit, and after the last one for good.
            expected.append(0 if held or (day == 4 and not expected[-1]) else dose)
            level = (level + expected[-1] / 10) * np.exp(-2.4 * rows.CL.iloc[0])
        assert rows.AMT.tolist() == expected
    assert frame.AMT.nunique() > 4


def test_rules_measure_with_the_residual_error():
    of = project(
        regimen={"rules": [{"visits": "24", "below": f"{10 * np.exp(-2.4) + 0.1}", "action": "= 1"}]}
    )
    frame = data(of.having(("model",), MODEL.replace("0.09", "0")), 2000).query("TIME == 24")
    assert (frame.AMT == 1).mean() == pytest.approx(stats.norm.cdf(1), abs=0.03)


def test_regimens_share_their_subjects_and_a_scenario_overrides_parameters_and_covariates():
    overrides = [
        {"name": "CL", "value": "×0.5"},
        {"name": "V", "value": "20000 mL"},
        {"name": "WT", "value": "x2"},
    ]
    of = project(population=WEIGHTS)
    of = regimen_edits.add_regimen(of, project(regimen={"overrides": overrides}).regimens[0])
    first, second = (
        rows.groupby("SUBJECT").first() for _, rows in data(of, keep=["CL", "V"]).groupby("REGIMEN")
    )
    np.testing.assert_allclose(second[["CL", "V", "WT"]] / first[["CL", "V", "WT"]], [[0.5, 2, 2]] * 50)


@pytest.mark.parametrize(
    ("measure", "window", "level", "expected"),
    [
        ("Cmax", "Steady state", "", 10 / (1 - np.exp(-2.4))),
        ("Trough", "Last interval", "", 10 * np.exp(-2.4 * np.arange(1, 6)).sum()),
        ("AUC", "First dose", "", 100 * (1 - np.exp(-2.4))),
        ("AUC per 24 h", "Steady state", "", 100),
        ("Cmax", "day 2", "", 10 + 10 * np.exp(-2.4)),
        ("Cavg", "0 to 1 day", "", 100 * (1 - np.exp(-2.4)) / 24),
        ("Time above", "First dose", "2500 µg/L", 10 * np.log(2)),
        ("% time below", "First dose", "2.5", 100 - 1000 * np.log(2) / 24),
        ("Time within", "First dose", "1 to 2.5", 10 * np.log(2.5)),
        ("Time until back in range", "First dose", "0.1 to 2.5", 10 * np.log(2)),
        ("Accumulation", "Steady state", "", 1 / (1 - np.exp(-2.4))),
        ("Half-life", "Last interval", "", 10 * np.log(2)),
        ("Time to steady state", "Last interval", "", 10 * np.log(10)),
    ],
)
def test_each_measure_and_window_matches_its_closed_form(measure, window, level, expected):
    of = project(exposure={"measure": measure, "window": window, "level": level, "unbound": "0.5"})
    assert measured(of) == pytest.approx(expected, rel=1e-4)


def test_the_terminal_half_life_of_two_compartments_and_a_steady_state_of_two_daily_doses():
    text = "cl = 1; v = 10; q = 2; vp = 30; ka = 1; cp = linCmt()"
    doses = [DAILY, DAILY | {"time": "10", "amount": "50"}]
    of = project(doses, model=text, exposure={"measure": "Half-life", "window": "Steady state"})
    slowest = -np.roots([1, 0.1 + 0.2 + 2 / 30, 0.1 * 2 / 30]).max()
    assert measured(of) == pytest.approx(np.log(2) / slowest)
    assert measured(of.having(("exposure", "measure"), "AUC")) == pytest.approx(150, rel=1e-5)


AUC_TARGET = {"measure": "AUC", "window": "Steady state", "low": "80", "high": "150"}


def table_of(result):
    return pd.DataFrame(result.tables[0].rows, columns=result.tables[0].headings)


def test_attainment_matches_the_log_normal_distribution_within_its_error():
    row = table_of(next(stages("attainment", project(subjects=4000, targets={"rows": [AUC_TARGET]})))).iloc[0]
    below, not_above = 100 * stats.norm.cdf(np.log([0.8, 1.5]) / 0.3)
    exact = stats.binomtest(round(40 * float(row["Within %"])), 4000).proportion_ci()
    assert list(map(float, row["95% MC interval"].split(" to "))) == pytest.approx(
        100 * np.array(exact), abs=0.15
    )
    assert [float(row[name]) for name in ("Below %", "Within %", "Above %")] == pytest.approx(
        [below, not_above - below, 100 - not_above], abs=2.6
    )


def test_attainment_over_mics_gives_the_breakpoint_and_the_response_from_one_solve():
    target = {"measure": "AUC", "window": "Steady state", "level": "MIC", "low": "50"}
    mics = [{"mic": mic, "isolates": count} for mic, count in (("1", "3"), ("2", "1"), ("4", "0"))]
    result = next(
        stages(
            "attainment", project(subjects=4000, targets={"rows": [target], "mics": mics}), cache := Cache()
        )
    )
    expected = 100 * stats.norm.cdf(np.log(2 / np.array([1, 2, 4])) / 0.3)
    np.testing.assert_allclose(result.plots[0].curves[0].percent, expected, atol=2.6)
    assert table_of(result).Breakpoint[0] == "1" and len(cache._entries) == 1
    assert float(table_of(result)["Response %"][0]) == pytest.approx(expected @ [0.75, 0.25, 0], abs=1)


def test_under_uncertainty_attainment_has_an_interval_and_regimens_a_chance_to_win():
    uncertainty = {"method": "Standard errors", "errors": [{"name": "lCL", "value": "10%"}], "draws": "150"}
    of = project(subjects=600, uncertainty=uncertainty, targets={"rows": [AUC_TARGET | {"high": "125"}]})
    of = regimen_edits.add_regimen(of, project([DAILY | {"amount": "110"}]).regimens[0])
    rows = table_of(list(stages("attainment", of))[-1])
    low, high = map(float, rows["95% from parameters alone"][0].split(" to "))
    assert low == pytest.approx(45.5, abs=5) and high == pytest.approx(54.3, abs=4)
    # The larger dose wins where clearance is more than 4.9% above its estimate.
    assert float(rows.iloc[1, -1]) == pytest.approx(stats.norm.sf(np.log(1.1) / 2 / 0.1), abs=0.14)


@pytest.mark.parametrize("extra", ["", " - 1e-15 * cp^2"], ids=["by linearity", "each solved"])
def test_the_finder_picks_the_least_drug_that_reaches_the_goal(extra):
    of = project(
        subjects=300,
        targets={"rows": [{"measure": "AUC per 24 h", "window": "Steady state", "low": "100"}]},
        finder={"doses": "50 to 200 by 50", "intervals": "12, 24"},
    )
    (found,) = stages("doses", of.having(("model",), MODEL.replace("-CL * cp", f"-CL * cp{extra}")))
    clearance = data(of, 300, keep=["CL"]).groupby("ID").CL.first()
    assert [each[0].within for each in found.shares] == pytest.approx(
        [100 * np.mean(each.dose * 24 / each.interval / clearance >= 100) for each in found.candidates]
    )
    best = found.candidates[found.best[0]]
    assert best.name == "150 mg q24h" and "is reached" in found.conclusion
    assert study_of(adopt(of, best.regimen)).arms[1].regimen.series[0].amount == 150


def test_exposure_against_a_covariate_has_each_regimen_and_the_selected_subject():
    question = {"measure": "Cmax", "window": "First dose", "against": "WT"}
    of = project([DAILY | {"amount": "1 mg/kg"}], population=WEIGHTS, exposure=question, subjects=600)
    of = regimen_edits.add_regimen(of, project([DAILY | {"amount": "2 mg/kg"}]).regimens[0])
    scatter = next(stages("exposure", of.having(("view", "subject"), 555))).scatter
    assert scatter.subjects.tolist() == [*range(1, 501), 555] * 2
    np.testing.assert_allclose(scatter.y, (1 + scatter.colours) * scatter.x / 10, rtol=1e-6)


def test_sensitivity_to_parameters_and_covariates():
    of = project(population=WEIGHTS, subjects=20_000, exposure={"measure": "AUC", "window": "Steady state"})
    (result,) = next(
        stages("sensitivity", of.having(("model",), MODEL.replace("eta.CL)\n", "eta.CL) * WT / 55\n")))
    ).strata
    assert [(each.label, each.ratios) for each in result.parameters] == [
        ("CL", pytest.approx((1.25, 1 / 1.2), rel=1e-4)),
        ("V", pytest.approx((1, 1), rel=1e-4)),
    ]
    assert [each.ratios[0] for each in result.covariates] == pytest.approx([55 / 14.5, 55 / 95.5], rel=0.03)


@pytest.mark.parametrize("value", ["2", "×2"])
def test_sensitivity_moves_a_parameter_from_the_value_that_the_regimen_gives_it(value):
    of = project(
        regimen={"overrides": [{"name": "CL", "value": value}]},
        exposure={"measure": "AUC", "window": "Steady state"},
    )
    (result,) = next(stages("sensitivity", of)).strata
    assert result.typical == pytest.approx(100 / 2, rel=1e-4)
    assert result.parameters[0].ratios == pytest.approx((1 / 0.8, 1 / 1.2), rel=1e-4)


def test_sensitivity_applies_the_regimens_factor_on_a_covariate_once():
    of = project(
        regimen={"overrides": [{"name": "WT", "value": "×2"}]},
        population=WEIGHTS,
        exposure={"measure": "AUC", "window": "Steady state"},
    )
    text = MODEL.replace("eta.CL)\n", "eta.CL) * (1 + WT / 100)\n")
    (result,) = next(stages("sensitivity", of.having(("model",), text))).strata
    weights = [float(each.label.split()[1]) for each in result.covariates]
    assert weights == pytest.approx([29, 191], abs=4)
    assert [each.ratios[0] for each in result.covariates] == pytest.approx(
        [(100 + 110) / (100 + weight) for weight in weights], rel=1e-3
    )


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"doses": [DAILY | {"amount": "5 mg/kg"}]}, "needs a covariate named WT"),
        ({"doses": [DAILY | {"cycle": "2 days", "cycles": "2"}]}, "length must be above 96"),
        ({"doses": [DAILY | {"start": "Steady state"}] * 2}, "Add steady state"),
        ({"regimen": {"changes": [{"planned": "25"}]}}, "No unchanged dose is planned"),
        ({"regimen": {"rules": [{"visits": "24", "action": "25%"}]}}, r"write \+25%"),
        ({"regimen": {"overrides": [{"name": "CL", "value": "-1"}]}}, "must be above 0"),
        ({"regimen": {"missed": "80", "run_length": "2"}}, "at least 4"),
        (
            {"population": {"covariates": [{"name": "WT", "value": "70", "spread": "10"}]}},
            "Fixed does not use this cell",
        ),
    ],
)
def test_a_wrong_entry_is_named(parts, cause):
    with pytest.raises(EtascopeError, match=cause):
        study_of(project(**parts))


def test_a_wrong_target_stops_only_the_views_that_need_it():
    checked = check(
        project(targets={"rows": [{"measure": "% time above", "window": "First dose", "low": "40"}]})
    )
    assert (
        checked.study and not checked.blocking() and "needs a level" in checked.blocking(ATTAINMENT)[0].cause
    )


def measured(of, subjects=1, typical=True):
    return chosen_measure(of, SubjectSample(subjects, typical=typical))


def test_a_dose_taken_early_does_not_spoil_the_trough_at_a_visit():
    rules = [{"visits": "48", "above": "9", "action": "-50%"}]
    frame = data(project(regimen={"rules": rules, "timing": "2"}), 200).query("EVID == 1")
    assert (frame.AMT == 100).all()
    assert frame.groupby("ID").TIME.nth(2).min() >= 48


def test_a_rules_limit_never_turns_a_change_round():
    rules = [{"visits": "24", "action": "-25%", "least": "150"}]
    assert {amount for _, amount in doses_in(project(regimen={"rules": rules}))} == {100}


def test_a_resized_dose_under_rules_is_refused():
    regimen = {"rules": [{"visits": "24", "action": "= 50"}], "changes": [{"planned": "48", "amount": "×2"}]}
    assert "rules set this dose" in str(*check(project(regimen=regimen)).problems.values())


@pytest.mark.parametrize(
    ("row", "rules", "note"),
    [
        ({"rounding": "500"}, [], "down to nothing"),
        ({"rounding": "50"}, [{"visits": "24", "action": "+20%"}], "undoes"),
    ],
)
def test_rounding_that_removes_a_dose_or_a_change_is_reported(row, rules, note):
    study = study_of(project([DAILY | row], {"rules": rules}))
    assert note in " ".join(study.sampled(study.reference, SubjectSample(3)).notes)


def test_doses_after_the_last_sample_leave_no_row_that_looks_missed():
    frame = data(project(regimen={"missed": "20"}, sampling="1"))
    assert len(frame) == 50 * 6


def test_the_last_interval_of_listed_doses_is_that_of_a_series():
    rows = [{"time": str(time), "amount": "100"} for time in range(0, 120, 24)]
    question = {"measure": "Cavg", "window": "Last interval"}
    assert measured(project(rows, exposure=question, sampling="500")) == pytest.approx(
        measured(project(exposure=question))
    )


@pytest.mark.parametrize("window", ["Steady state", "Last interval"])
def test_morning_and_evening_doses_have_their_trough_before_the_morning_one(window):
    rows = [DAILY | {"count": "30"}, DAILY | {"time": "12", "amount": "300", "count": "30"}]
    trough, ratio = (
        measured(project(rows, exposure={"measure": each, "window": window}))
        for each in ("Trough", "Accumulation")
    )
    assert trough == pytest.approx((10 * np.exp(-2.4) + 30 * np.exp(-1.2)) / -np.expm1(-2.4))
    assert ratio == pytest.approx(400 / (400 - 100 * np.exp(-2.4) - 300 * np.exp(-1.2)))


def test_a_subject_who_is_not_back_in_range_has_no_time_for_it():
    question = {"measure": "Time until back in range", "window": "0 to 20"}
    assert measured(project(exposure=question | {"level": "1 to 5"})) == pytest.approx(
        10 * np.log(2), rel=1e-4
    )
    assert np.isinf(measured(project(exposure=question | {"level": "0.1 to 0.2"})))


@pytest.mark.parametrize(
    ("row", "unbound", "verdict"),
    [
        ({"measure": "% time within", "level": "0.01 to 0.1", "low": "90"}, "", 1),
        ({"measure": "% time within", "level": "50 to 100", "low": "90"}, "", -1),
        ({"measure": "% time below", "level": "50", "high": "10"}, "", -1),
        ({"measure": "Cavg", "low": "3"}, "", 0),
        ({"measure": "Cavg", "low": "3"}, "0.5", -1),
    ],
)
def test_verdicts_speak_of_unbound_exposure(row, unbound, verdict):
    of = project(targets={"rows": [row | {"window": "Steady state", "unbound": unbound}]})
    study, asked = asked_of(of, ATTAINMENT)
    assert (
        Measurer(study, SubjectSample(1, typical=True)).verdicts(study.reference, asked.targets)[-1]
        == verdict
    )


def test_the_finder_names_the_doses_that_it_gives():
    found = next(
        stages(
            "doses",
            project(
                [DAILY | {"rounding": "250", "cap": "400"}],
                {"changes": [{"planned": "24", "amount": "Skip"}]},
                targets={"rows": [{"measure": "AUC", "window": "Steady state", "low": "100"}]},
                finder={"doses": "125 to 1000 by 125"},
                subjects=20,
            ),
        )
    )
    assert [each.dose for each in found.candidates] == [250, 400]
    assert "single doses are left out" in " ".join(found.notes)


@pytest.mark.parametrize(
    "rows", [[DAILY | {"start": "Steady state"}], [{"time": "0", "amount": "900"}, DAILY | {"time": "24"}]]
)
def test_accumulation_is_against_a_first_maintenance_dose_in_an_empty_body(rows):
    ratio = measured(project(rows, exposure={"measure": "Accumulation", "window": "Steady state"}))
    assert ratio == pytest.approx(1 / (1 - np.exp(-2.4)))


def test_subjects_who_never_settle_rank_highest():
    text = MODEL.replace("-CL * cp", "-4.5 * CL * cp / (1 + cp)")
    asked = {"measure": "Cavg", "window": "Steady state"}
    constant = DAILY | {"infusion": "24"}
    (view,) = stages("exposure", project([constant], model=text, subjects=200, exposure=asked))
    most = 4.5 * data(project(model=text), 200, keep=["CL"]).groupby("ID").CL.first().to_numpy()
    levels = np.where(most > 100 / 24, (100 / 24) / (most - 100 / 24), 1e99)
    summary = view.boxes[0].summary
    assert summary.missing > 50 and summary.median == pytest.approx(np.median(levels), rel=1e-3)
    assert (
        np.isnan(summary.percentiles[4])
        and np.isnan(summary.geometric_mean)
        and "rank highest" in view.notes[0]
    )
    assert float(view.tables[0].rows[0][view.tables[0].headings.index("Typical")]) == pytest.approx(
        12.5, rel=1e-3
    )


@pytest.mark.parametrize(
    ("name", "is_stale"),
    [("100 mg every 24 h", False), ("250 mg every 24 h", True), ("100 mg every 12 h", True), ("Low", False)],
)
def test_a_name_that_no_longer_describes_the_doses_is_pointed_out(name, is_stale):
    assert bool(list(study_of(project(regimen={"name": name})).validity())) == is_stale
