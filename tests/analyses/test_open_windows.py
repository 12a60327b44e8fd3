"""Windows without an end: areas to infinity, and responses that are followed until they have recovered."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from asking import chosen_measure, stages
from etascope import EtascopeError
from etascope.project.document import Project
from etascope.project.study import SubjectSample

ORAL = "d/dt(depot) = -ka * depot\nd/dt(central) = ka * depot - cl * central / 50\n"
ONE_DOSE = [{"time": "0", "amount": "100"}]


def project(model, measure="AUC", window="Last interval", level="", doses=ONE_DOSE, regimen=(), **parts):
    exposure = {"measure": measure, "window": window, "level": level}
    regimens = [{"doses": doses, **dict(regimen)}]
    return Project.model_validate({"model": model, "regimens": regimens, "exposure": exposure, **parts})


def measured(of, **values):
    count = max((np.size(each) for each in values.values()), default=1)
    return chosen_measure(of, SubjectSample(count, values=values))


def with_covariates(**values):
    return {"covariates": [{"name": name, "value": str(value)} for name, value in values.items()]}


@pytest.mark.parametrize("extra", ["", " - 1e-15 * central^2"], ids=["exact", "stepped"])
@pytest.mark.parametrize("window", ["Last interval", "First dose", "Whole course", "0 to inf"])
def test_a_single_doses_area_runs_to_infinity_for_half_lives_of_minutes_to_years(extra, window):
    model = ORAL.rstrip() + f"{extra}\ncp = central / 50"
    clearance = np.geomspace(0.002, 600, 12)
    of = project(model, window=window, population=with_covariates(ka=1.2, cl=1))
    np.testing.assert_allclose(measured(of, cl=clearance), 100 / clearance, rtol=2e-4)


def test_a_deep_compartment_that_barely_shows_still_counts():
    model = "cl = 10; v = 5; q = 3; vp = 40000; cp = linCmt()"
    assert measured(project(model)) == pytest.approx(10, rel=1e-4)


def test_a_dose_that_enters_after_weeks_is_waited_for():
    model = "ka = 1; cl = 20\n" + ORAL + "alag(depot) = 2000\ncp = central / 50"
    doses = [{"time": "0", "amount": "100", "route": route} for route in ("IV", "Oral")]
    assert measured(project(model, doses=doses)) == pytest.approx(10, rel=1e-4)


def test_a_saturable_drugs_area_has_its_closed_form():
    model = "d/dt(central) = -2 * central / (5 + central)\ncp = central"
    assert measured(project(model)) == pytest.approx((100**2 / 2 + 5 * 100) / 2, rel=1e-4)


@pytest.mark.parametrize("regimen", [{}, {"timing": "2"}, {"rules": [{"visits": "24", "action": "Keep"}]}])
def test_a_whole_course_has_the_area_of_all_its_doses(regimen):
    doses = [{"time": "0", "amount": "100", "interval": "12", "count": "6"}]
    of = project("ka = 1\n" + ORAL + "cp = central / 50", "AUC", "Whole course", "", doses, regimen)
    of = of.having(
        ("population",), Project.model_validate({"model": "", "population": with_covariates(cl=1)}).population
    )
    np.testing.assert_allclose(measured(of, cl=[0.1, 1, 10]), [6000, 600, 60], rtol=1e-4)


def test_the_time_above_a_level_ends_and_an_effect_is_followed_while_it_is_saturated():
    model = "d/dt(central) = -0.001 * central\neffect = central^6 / (central^6 + 0.1^6)"
    assert measured(project(model, "Time above", level="0.5")) == pytest.approx(1000 * np.log(1000), rel=1e-3)


NEUTROPHILS = """
d/dt(central) = -0.1 * central
d/dt(dividing) = 0.032 * dividing * ((1 - 0.1 * central) * (5 / anc)^0.17 - 1)
d/dt(first) = 0.032 * (dividing - first)
d/dt(second) = 0.032 * (first - second)
d/dt(anc) = 0.032 * (second - anc)
dividing(0) = 5; first(0) = 5; second(0) = 5; anc(0) = 5
count = anc
"""


@pytest.fixture(scope="module")
def counts():
    def slopes(time, y):
        growth = (1 - 10 * np.exp(-0.1 * time)) * (5 / y[3]) ** 0.17 - 1
        return 0.032 * np.array([y[0] * growth, *-np.diff(y)])

    times = np.linspace(0, 6000, 120_001)
    return times, solve_ivp(slopes, (0, 6000), [5.0] * 4, t_eval=times, rtol=1e-10, atol=1e-12).y[3]


@pytest.mark.parametrize(
    ("measure", "level", "expected"),
    [
        ("Cmin", "", lambda times, anc: anc.min()),
        ("Tmin", "", lambda times, anc: times[anc.argmin()]),
        ("Cmax", "", lambda times, anc: anc.max()),
        ("Time below", "1", lambda times, anc: 0.05 * (anc < 1).sum()),
        ("Time until back in range", "2 to 50", lambda times, anc: times[anc < 2].max()),
    ],
)
def test_a_response_is_followed_past_its_nadir_and_its_rebound(counts, measure, level, expected):
    of = project(NEUTROPHILS, measure, level=level, sampling="24", view={"until": "48"})
    assert measured(of) == pytest.approx(expected(*counts), rel=2e-3)


WASHOUT = "ka = 1; cl = 5\n" + ORAL + "cp = central / 50"


@pytest.mark.parametrize(
    ("model", "measure", "level", "why"),
    [
        (WASHOUT, "Cavg", "", "Cavg needs one"),
        (WASHOUT, "Trough", "", "Trough needs one"),
        (WASHOUT, "% time above", "1", "needs one"),
        (WASHOUT, "Cmin", "", "falls to zero"),
        (WASHOUT, "Time below", "1", "for good"),
        (NEUTROPHILS, "AUC", "", "does not return to zero"),
        (NEUTROPHILS, "Time above", "1", "for good"),
        (WASHOUT + " + 3 + sin(t * pi / 12)", "Cmin", "", "never comes to rest"),
        (WASHOUT + " + t / 1000", "Cmax", "", "never comes to rest"),
    ],
)
def test_what_has_no_value_without_an_end_asks_for_one(model, measure, level, why):
    with pytest.raises(EtascopeError, match=f"{why}.*State its times"):
        measured(project(model, measure, level=level))


def test_the_page_gives_what_has_a_meaning_and_says_why_the_rest_has_none():
    (view,) = stages("exposure", project(NEUTROPHILS, subjects=3))
    measures = [row[0] for row in view.tables[0].rows]
    assert measures == ["Nadir", "Time of nadir"] and not view.boxes
    assert "does not return to zero" in view.notes[0] and "0 to infinity" in view.sentence


def test_a_subject_whose_baseline_is_below_the_level_stays_there_for_good():
    model = "d/dt(central) = -0.1 * central\ny = base - central / 50"
    of = project(model, "Time below", level="2", population=with_covariates(base=3))
    assert measured(of, base=[3, 1]).tolist() == pytest.approx([10 * np.log(2), np.inf], rel=1e-4)
