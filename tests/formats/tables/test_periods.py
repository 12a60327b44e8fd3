"""Clocks that start again, and clock times."""

import numpy as np
import pytest

from etascope import EtascopeError, read_events
from etascope.dosing.periods import from_first_row
from formats.event_tables import ROUTES, events_by, left_of, predictions

WASHED_OUT = [left_of(100, 10), left_of(50, 10)]


def rows(text):
    return text.replace(" ", "\n")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "text",
    [
        "ID,OCC,TIME,AMT 1,1,0,100 1,1,10,0 1,2,0,50 1,2,10,0",
        "ID,Period,TIME,AMT 1,I,0,100 1,I,10,0 1,II,0.1,50 1,II,10.1,0",
        "ID,APERIOD,TIME,AMT 1,1,0,100 1,2,0,50 1,1,10,0 1,2,10,0",
        "ID,PERIOD,TIME,AMT 1,.,0,100 1,1,10,0 1,.,0,50 1,2,10,0",
        "ID,PERIOD,TIME,AMT 1,1,10,0 1,1,0,100 1,2,10,0 1,2,0,50",
        "ID,PERIOD,TIME,AMT,EVID 1,1,0,100,1 1,1,10,0,0 1,2,0,50,4 1,2,10,0,0",
        "ID,OCC,TIME,AMT 1,1,0,100 1,2,10,0 1,3,0,50 1,3,10,0",
        "ID,PERIOD,TIME,AMT 1,1,08:00,100 1,1,18:00,0 1,2,09:00,50 1,2,19:00,0",
        "ID,PERIOD,DAY,TIME,AMT 1,1,1,20:00,100 1,1,2,06:00,0 1,2,1,20:00,50 1,2,2,06:00,0",
        "PERIOD,DATE,TIME,AMT 1,2024-01-01,0,100 1,2024-01-01,10,0 2,2024-01-08,0,50 2,2024-01-08,10,0",
    ],
)
def test_a_clock_that_starts_again_with_a_period_marks_a_washout(tmp_path, route, text):
    np.testing.assert_allclose(predictions(events_by(route, tmp_path, rows(text))), WASHED_OUT)


def test_a_sample_before_a_later_periods_dose_is_washed_out_too(tmp_path):
    text = "ID,OCC,TIME,AMT 1,1,0,100 1,1,10,0 1,2,-1,0 1,2,0,50 1,2,10,0 2,1,0,100 2,1,10,0"
    events = events_by("python", tmp_path, rows(text))
    np.testing.assert_allclose(predictions(events), [WASHED_OUT[0], 0, WASHED_OUT[1], WASHED_OUT[0]])
    assert "washout" in events.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "OCC,TIME,AMT 1,0,100 1,25,0 2,24,50 2,30,0",  # A late trough.
        "OCC,TIME,AMT 1,0,100 2,24,50 1,25,0 2,30,0",
        "OCC,TIME,AMT 0,0,100 0,24,50 1,25,0 2,30,0",
        "OCC,TIME,AMT 2,24,50 2,25,0 2,30,0 1,0,100",
        "VISIT,TIME,AMT 1,0,100 2,24,50 2,30,0 99,25,0",
        "TIME,AMT 25,0 30,0 24,50 0,100",
    ],
)
def test_rows_that_are_only_out_of_order_stay_on_one_clock(tmp_path, text):
    expected = left_of(100, [25, 30]) + left_of(50, [1, 6])
    np.testing.assert_allclose(predictions(events_by("python", tmp_path, rows(text))), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ID,DAY,TIME,AMT 1,1,0,100 1,1,10,0 1,7,0,50 1,7,10,0", "line 4: TIME starts again with DAY"),
        ("ID,VISIT,TIME,AMT 1,1,0,100 1,1,1,0 1,1,8,0 1,2,1,0 1,2,8,0", "line 5: .* with VISIT"),
        ("ID,Leg,TIME,AMT 1,a,0,100 1,a,10,0 1,b,0,50 1,b,10,0", "Leg=PERIOD"),
        ("ID,TIME,AMT 1,0,100 1,10,0 1,0,50 1,10,0", "line 4: TIME starts again"),
        ("ID,TIME,AMT,CMT 1,0,100,1 1,10,0,2 1,0,50,2 1,10,0,2", "line 4: TIME starts again"),
        ("Rat,TIME,AMT a,0,100 a,10,0 b,0,50 b,10,0", "Rat=ID"),
        ("Drawn,TIME,AMT 2024-01-01,08:00,100 2024-01-02,10:00,0", "Drawn=DATE"),
        ("DATE,TIME,AMT 2024-01-01,0800,100 2024-01-01,1030,0", "time of day"),
        ("TIME,AMT 45322.33,100 45323.5,0", "could be a date"),
        ("DATE,TIME,AMT 240102,08:00,100 240103,10:00,0", "the day or the month"),
        ("DATE,TIME,AMT 24-01-30,08:00,100 24-01-31,10:00,0", "or the year"),
        ("DATE,TIME,AMT 20240131,08:00,100 20240132,10:00,0", "line 3: “20240132” is not a date"),
    ],
)
def test_a_clock_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(EtascopeError, match=cause):
        events_by("python", tmp_path, rows(text))


def test_any_column_can_be_named_as_the_period(tmp_path):
    text = rows("ID,VISIT,TIME,AMT 1,1,0,100 1,1,10,0 1,7,0,50 1,7,10,0")
    events = events_by("command", tmp_path, text, columns={"VISIT": "PERIOD"})
    np.testing.assert_allclose(predictions(events), WASHED_OUT)


@pytest.mark.parametrize(
    "text",
    [
        "DATE,TIME,AMT 20240131,08:00,100 20240201,10:00,0",
        "DATE,TIME,AMT 31012024,08:00,100 01022024,10:00,0",
        "MDY,TIME,AMT 013124,08:00,100 020124,10:00,0",
        "DATE,TIME,AMT 013124,08:00,100 020124,10:00,0",
        "DATE,TIME,AMT 45322,08:00,100 45323,10:00,0",
        "TIME,AMT 202401310800,100 202402011000,0",
        "DATETIME,AMT 20240131T0800,100 20240201T10:00,0",
    ],
)
def test_dates_without_separators(tmp_path, text):
    assert events_by("python", tmp_path, rows(text))["TIME"].tolist() == [0, 26]


def test_clock_times_count_from_the_first_dose_and_for_nonmem_from_the_first_row(tmp_path):
    text = "ID,DAY,TIME,AMT 1,1,16:00,0 1,2,08:00,100 1,3,10:00,0 2,2,08:00,100 3,5,09:00,0 3,5,11:00,0"
    (tmp_path / "a.csv").write_text(rows(text))
    events = read_events(tmp_path / "a.csv")
    assert events["TIME"].tolist() == [-16, 0, 26, 0, 0, 2]
    assert from_first_row(events)["TIME"].tolist() == [0, 16, 42, 0, 0, 2]
