import numpy as np
import pytest
from scipy import stats

from asking import stages
from etascope import EtascopeError
from etascope.analyses.registry import check
from etascope.formats.library.bundled import first_example
from etascope.project.checks import study_of
from etascope.project.document import DoseRow
from etascope.project.reading.quantities import parse_quantity, parse_times
from etascope.project.study import SubjectSample

DOSES = ("regimens", 0, "doses")


def with_doses(*rows):
    return first_example().having(
        DOSES, tuple(DoseRow(**{"time": "0", "amount": "100", "route": "IV"} | row) for row in rows)
    )


def picture(project):
    return list(stages("profiles", project))[-1]


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("30 min", "h", 0.5),
        ("2 Weeks", "day", 14),
        ("1,5 g", "mg", 1500),
        ("250µg", "mg", 0.25),
        ("5 mL/min", "L/h", 0.3),
        ("1e3", "", 1000),
    ],
)
def test_typed_units_are_converted(text, unit, value):
    assert parse_quantity(text, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("2, 1,4", None),
        ("1,2,4", [1, 2, 4]),
        ("1 2 4", [1, 2, 4]),
        ("0,5; 1,5", [0.5, 1.5]),
        ("0,5 1,5", None),
        ("30 min, 1 to 1.3 by 0.1", [0.5, 1, 1.1, 1.2, 1.3]),
        ("1, 1", [1, 1]),
        ("1 to 2 days by 12 h", [24, 36, 48]),
        ("0-24", None),
        ("0 to 1e9 by 1", None),
    ],
)
def test_lists_of_times(text, times):
    if times is None:
        with pytest.raises(EtascopeError):
            parse_times(text, "h")
    else:
        assert parse_times(text, "h").tolist() == times


@pytest.mark.parametrize(
    ("row", "cell", "cause"),
    [
        ({"amount": "lots"}, "amount", "not a number"),
        ({"amount": "-5"}, "amount", "cannot be negative"),
        ({"amount": "1,000"}, "amount", "could mean"),
        ({"amount": "5 mL"}, "amount", "cannot be converted"),
        ({"time": ""}, "time", "needed"),
        ({"route": "nasal"}, "route", "no route"),
        ({"count": "3"}, "interval", "need an interval"),
        ({"interval": "12"}, "count", "needs a number of doses"),
        ({"count": "2.5", "interval": "1"}, "count", "whole"),
        ({"start": "steady state"}, "interval", "needs an interval"),
        ({"infusion": "modelled rate"}, "infusion", "no rate(central)"),
        ({"route": "IV infusion"}, "infusion", "needs a length"),
    ],
)
def test_a_wrong_cell_is_named(row, cell, cause):
    checked = check(with_doses({}, row))
    assert checked.study is None and list(checked.problems) == [(*DOSES, 1, cell)]
    assert str(checked.problems[*DOSES, 1, cell]).startswith(f"Dosing table, row 2, {cell}: ")
    assert cause in checked.problems[*DOSES, 1, cell].cause


@pytest.mark.parametrize(
    ("rows", "amount_at_6"),
    [
        ([{"interval": "4", "count": "2"}], lambda k: 100 * (np.exp(-6 * k) + np.exp(-2 * k))),
        ([{"infusion": "120 min"}], lambda k: 50 / k * (np.exp(-4 * k) - np.exp(-6 * k))),
        ([{"infusion": "0.05 g/h"}], lambda k: 50 / k * (np.exp(-4 * k) - np.exp(-6 * k))),
        (
            [{"interval": "12", "start": "Steady state"}],
            lambda k: 100 * np.exp(-6 * k) / (1 - np.exp(-12 * k)),
        ),
        ([{"amount": "", "infusion": "2/h", "start": "Steady state"}], lambda k: 2 / k * np.exp(-6 * k)),
        (
            [{}, {"time": "5", "amount": "1"}, {"time": "5", "amount": "", "start": "Reset"}],
            lambda k: np.exp(-k),
        ),
    ],
)
def test_the_dosing_table_means_what_it_says(rows, amount_at_6):
    study = study_of(with_doses(*rows).having(("sampling",), "6"))
    assert study.sampled(study.arms[0], SubjectSample(1, typical=True))["central"].item() == pytest.approx(
        amount_at_6(0.135 / 8)
    )


def test_bands_with_only_the_volume_varying_match_the_closed_form():
    (curves,) = picture(with_doses({}).having(("subjects",), 20_000)).curves
    volumes = 8 * np.exp(0.5 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000))
    exact = 100 / volumes * np.exp(-0.135 / volumes * curves.times[:, None])
    for drawn, level in (
        (curves.median, 50),
        (curves.bands[90][0], 5),
        (curves.bands[90][1], 95),
        (curves.bands[50][1], 75),
    ):
        # Within Monte Carlo error: the drawn curve lies between the true ones of neighbouring percentiles.
        low, high = np.percentile(exact, [level - 1.2, level + 1.2], axis=1)
        assert ((low <= drawn) & (drawn <= high)).all()


def test_bands_with_residual_error_are_those_of_measurements():
    project = with_doses({}).having(("subjects",), 20_000).having(("view", "residual"), True)
    (curves,) = picture(project.having(("model",), project.model.replace("~ 0.25", "~ 0"))).curves
    np.testing.assert_allclose(
        curves.bands[90][1], 12.5 * np.exp(-0.135 / 8 * curves.times) * (1 + 0.25 * 1.645), rtol=0.01
    )


def test_the_plot_shows_both_sides_of_a_bolus_whatever_the_sampling():
    project = with_doses({"interval": "7.3", "count": "2"})
    (curves,), (other,) = (
        picture(project.having(("sampling",), text).having(("view", "until"), "20")).curves
        for text in ("1", "")
    )
    at = np.searchsorted(curves.times, 7.3)
    assert curves.times[at] - curves.times[at - 1] < 1e-6
    assert curves.median[at] - curves.median[at - 1] == pytest.approx(12.5, rel=0.06)
    np.testing.assert_array_equal(curves.median, other.median)
