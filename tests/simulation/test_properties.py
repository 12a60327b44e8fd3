"""What must hold for any event table."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from support import assert_within_peak, run, samples

LINEAR = """
d/dt(depot) = -ka*depot
d/dt(central) = ka*depot - (k + 0.3)*central + 0.2*tissue
d/dt(tissue) = 0.3*central - 0.2*tissue
f(depot) = bio; f(central) = bio; alag(depot) = lag; alag(central) = lag
rate(depot) = pace; rate(central) = pace; dur(depot) = span; dur(central) = span
y = central
"""
NEARLY_LINEAR = LINEAR.replace("- (k + 0.3)*central", "- 1e-17*central^2 - (k + 0.3)*central")
SATURABLE = LINEAR.replace("- (k + 0.3)*central", "- 20*central/(30 + central) - (k + 0.3)*central")
SUBJECTS = 3

tenths = st.integers(0, 400).map(lambda value: value / 10)
times = st.lists(tenths, min_size=1, max_size=12).map(sorted)


def each_subject(*options):
    return st.lists(st.sampled_from(options), min_size=SUBJECTS, max_size=SUBJECTS)


people = st.fixed_dictionaries(
    {
        "ka": each_subject(0.2, 0.5, 3.0),
        "k": each_subject(0.2, 0.7),
        "bio": each_subject(1.0, 0.6, 1.5),
        "lag": each_subject(0.0, 0.1, 0.73, 6.0, 13.0),
        "pace": each_subject(7.0, 50.0),
        "span": each_subject(0.3, 6.0, 14.0),
    }
)


def doses(steady=(0,), evid=(1,)):
    items = {
        "TIME": tenths,
        "EVID": st.sampled_from(evid),
        "AMT": st.sampled_from([10, 100]),
        "CMT": st.integers(1, 2),
        "RATE": st.sampled_from([0, 0, 8, 200, -1, -2]),
        "II": st.sampled_from([3.1, 6, 12]),
        "ADDL": st.integers(0, 3),
        "SS": st.sampled_from(steady),
    }
    return st.fixed_dictionaries(items)


# A dose row that stands twice is refused.
plain_doses = st.lists(doses(), min_size=1, max_size=3, unique_by=str)
any_doses = st.lists(doses(steady=(0, 0, 1, 2), evid=(1, 1, 1, 4)), min_size=1, max_size=3, unique_by=str)


def solve(text, given_doses, sampled, values):
    rows = sorted([*given_doses, *samples(*sampled)], key=lambda row: row["TIME"])
    return run(text, *rows, n=SUBJECTS, values=values)["y"]


def sum_of_single_doses(given_doses, time, ka, k, bio, lag, pace, span):
    matrix = np.array([[-ka, 0, 0], [ka, -k - 0.3, 0.2], [0, 0.3, -0.2]])
    total = np.zeros(3)
    for row in given_doses:
        amount = np.eye(3)[row["CMT"] - 1] * row["AMT"] * bio
        length = {0: 0, -1: amount.sum() / pace, -2: span}.get(row["RATE"], amount.sum() / (row["RATE"] or 1))
        for repeat in range(row["ADDL"] + 1):
            age = round(time - row["TIME"] - repeat * row["II"] - lag, 9)
            if age >= 0 and length:
                change = expm(matrix * age) - expm(matrix * max(age - length, 0))
                total += np.linalg.solve(matrix, change @ amount) / length
            elif age >= 0:
                total += expm(matrix * age) @ amount
    return total[1]


@given(plain_doses, times, people)
def test_doses_superpose(given_doses, sampled, values):
    expected = [
        [
            sum_of_single_doses(given_doses, time, **{name: each[i] for name, each in values.items()})
            for time in sampled
        ]
        for i in range(SUBJECTS)
    ]
    assert_within_peak(solve(LINEAR, given_doses, sampled, values), expected, 1e-9)


@given(any_doses, times, people)
def test_the_exact_and_the_ode_solver_agree(given_doses, sampled, values):
    sampled = sorted([*sampled, *range(0, 60, 2)])
    assert_within_peak(
        solve(NEARLY_LINEAR, given_doses, sampled, values), solve(LINEAR, given_doses, sampled, values)
    )


@given(doses(steady=(1,)), times, people, st.sampled_from([LINEAR, SATURABLE]))
def test_steady_state_equals_long_dosing(row, sampled, values, text):
    before = int(220 / row["II"])
    sampled = sorted([*sampled, *range(0, 30, 2)])
    long = row | {"SS": 0, "TIME": -before * row["II"], "ADDL": row["ADDL"] + before}
    assert_within_peak(
        solve(text, [row | {"TIME": 0}], sampled, values), solve(text, [long], sampled, values)
    )


@given(any_doses, times, st.floats(0, 80), people, st.sampled_from([LINEAR, SATURABLE]))
def test_an_added_observation_changes_nothing(given_doses, sampled, extra, values, text):
    more = np.delete(
        solve(text, given_doses, sorted([*sampled, extra]), values), np.searchsorted(sampled, extra), axis=1
    )
    np.testing.assert_allclose(more, solve(text, given_doses, sampled, values), rtol=1e-9, atol=1e-12)


@given(
    st.lists(st.tuples(any_doses, times), min_size=SUBJECTS, max_size=SUBJECTS),
    people,
    st.sampled_from([LINEAR, SATURABLE]),
)
def test_a_subject_in_a_table_of_many_gets_what_it_gets_alone(designs, values, text):
    tables = [
        [row | {"ID": index + 1} for row in sorted([*given, *samples(*sampled)], key=lambda row: row["TIME"])]
        for index, (given, sampled) in enumerate(designs)
    ]
    together = run(text, *(row for rows in tables for row in rows), values=values)["y"]
    for index, rows in enumerate(tables):
        alone = run(text, *rows, values={name: each[index] for name, each in values.items()})["y"][0]
        np.testing.assert_allclose(together[index, : len(alone)], alone, rtol=1e-6, atol=1e-9)
