import random
from datetime import datetime, timedelta

import pytest

from etascope.project.checks import read_study, study_of
from etascope.project.edits.regimens import add_regimen, change_dose
from prescribing import USUAL, doses, project


def at(*times, **options):
    return project(*({"time": time, "amount": "1"} for time in times), **options)


def times(of):
    return [dose[0] for dose in doses(of)]


def cause(of):
    return next(iter(read_study(of).problems.values())).cause


@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        (["day 1", "Day 3", "week 2", "day -1"], [-24, 0, 48, 336]),
        (["0", "week 1"], [0, 168]),
        (["week 1", "0"], [0, 168]),
        (["week 0", "week 2", "day 3"], [0, 48, 336]),
        (["week 3", "week 1"], [0, 336]),
        (["week 1", "day 3", "week 2"], [0, 48, 168]),
        (["day 0 08:00", "day 1 09:00", "day 7"], [0, 25, 168]),
        (["day 1 08:00", "day 1 8 pm", "day 3 07:30", "day 4", "6"], [0, 6, 12, 47.5, 72]),
        (["2 Mar 2028 06:00", "2028-02-28T18:00", "day 2 18:00"], [0, 24, 60]),
        (["12/03/2026", "13/03/2026"], [0, 24]),
        (["03/12/2026", "03/13/2026", "Mar 14, 2026"], [0, 24, 48]),
    ],
)
def test_days_weeks_and_dates_count_from_the_first_dose(typed, hours):
    assert times(at(*typed)) == hours


def test_dates_in_any_order_and_spelling_give_the_elapsed_times():
    draw = random.Random(1)
    moments = [datetime(2027, 12, 20) + timedelta(minutes=30 * each) for each in draw.sample(range(4000), 12)]
    forms = ("%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%Y/%m/%d %H:%M:%S")
    typed = [each.strftime(draw.choice(forms)) for each in moments]
    days = sorted((each - min(moments)) / timedelta(days=1) for each in moments)
    assert times(at(*typed, time="day")) == pytest.approx(days)


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        (["03/04/2026"], "is the day or the month first"),
        (["13/04/26"], "is the year"),
        (["2026-02-30"], "not a date"),
        (["0", "day 3 08:00"], "give that a clock time"),
        (["0", "day 1 20:00"], "give that a clock time"),
        (["2026-03-01", "2026-03-02 08:00"], "give that a clock time"),
        (["0", "2026-03-02"], "give that a date"),
        (["day 1 25:00"], "no such time"),
        (["08:00"], "is not a time"),
    ],
)
def test_a_time_that_could_mean_two_things_is_refused(typed, named):
    assert named in cause(at(*typed))


@pytest.mark.parametrize(
    ("first", "sampling", "days"),
    [("0", "weeks 0, 4", [0, 28]), ("week 1", "weeks 1, 4", [0, 21]), ("day 0", "day 0, day 7", [0, 7])],
)
def test_sampling_counts_as_the_first_dose_is_labelled(first, sampling, days):
    assert study_of(at(first, time="day").having(("sampling",), sampling)).sampling.tolist() == days


def test_every_and_doses_take_a_prescriptions_words():
    assert times(project(USUAL | {"interval": "TID", "count": "2 days"})) == [0, 8, 16, 24, 32, 40]
    assert times(project(USUAL | {"interval": "Q2W", "count": "5 weeks"})) == [0, 336, 672]
    assert "needs an interval" in cause(project(USUAL | {"interval": "", "count": "2 days"}))


def test_single_doses_visits_and_sampling_take_the_same_words():
    of = project(
        USUAL | {"time": "day 1 08:00", "count": "4"},
        changes=[{"planned": "day 2 08:00", "time": "day 2 11:00"}],
        rules=[{"visits": "days 4, 7 to 21 by 7", "above": "4", "action": "Hold"}],
    ).having(("sampling",), "1, 2, day 2 07:30, day 3 to day 5 by 1 day")
    study = study_of(of)
    assert times(of) == [0, 12, 27, 36] and times(change_dose(of, 0, 27, 30)) == [0, 12, 30, 36]
    assert study.arms[0].regimen.visits.tolist() == [72, 144, 312, 480]
    assert study.sampling.tolist() == [1, 2, 23.5, 48, 72, 96]
    assert "5 needs its unit" in cause(of.having(("sampling",), "day 3, 5, 7"))
    assert "start at different times" in cause(add_regimen(of, "1 mg at day 1 20:00"))
