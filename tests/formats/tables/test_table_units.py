"""Units that a table states are converted to the model's, or refused."""

import numpy as np
import pandas as pd
import pytest

from etascope import EtascopeError, parse_model, read_events, simulate
from etascope.dosing.table_units import for_model
from support import function


def model_in(time="h"):
    units = f'  units <- list(time = "{time}", dosing = "mg", concentration = "mg/L")\n  ini('
    return parse_model(function("k <- 0.1", "d/dt(a) <- -k * a\ny <- a").replace("  ini(", units))


def converted(tmp_path, text, time="h"):
    (tmp_path / "events.csv").write_text(text)
    events = for_model(read_events(tmp_path / "events.csv"), model_in(time))
    return events, events.notes


@pytest.mark.parametrize(
    "text",
    [
        "TIME (min),AMT (g),RATE,II,ADDL\n60,0.12,0.001,720,1\n1440,.,.,.,.",
        "TIME,AMT,DUR,II,ADDL\ndays,µg,min,,\n0.0416666666666667,120000,120,0.5,1\n1,.,.,.,.",
        "TIME,AMT,RATE (mg/min),II (day),ADDL\n1,120,1,0.5,1\n24,.,.,.,.",
    ],
)
def test_two_infusions_are_the_same_in_any_units(tmp_path, text):
    events, notes = converted(tmp_path, text)
    expected = 60 / 0.1 * (1 - np.exp(-0.2)) * (np.exp(-2.1) + np.exp(-0.9))
    np.testing.assert_allclose(simulate(model_in(), events)["y"], [[expected]], rtol=1e-9)
    assert "is converted from" in notes[0]


def test_a_modelled_rate_keeps_its_code(tmp_path):
    assert converted(tmp_path, "TIME (min),AMT,RATE\n0,1,-2\n6,1,1")[0]["RATE"].tolist() == [-2, 60]


def test_limits_of_quantification_are_converted_with_dv(tmp_path):
    events, _ = converted(tmp_path, "TIME,DV (ng/mL),LLOQ\n1,1500,50\n2,<50,50\n3,BLQ,50")
    assert events["DV"].tolist() == ["1.5", "<0.05", "BLQ"]
    np.testing.assert_allclose(events["LLOQ"], 0.05)


def test_a_limit_in_the_models_unit_needs_no_unit_on_dv(tmp_path):
    assert converted(tmp_path, "TIME,DV,LLOQ (ug/mL)\n1,2,0.5")[0]["LLOQ"].tolist() == [0.5]


def test_clock_times_become_the_models_days(tmp_path):
    assert converted(tmp_path, "TIME\n8:00\n20:00", "day")[0]["TIME"].tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TIME,AMT (mg/kg)\n0,1", "AMT is in mg/kg"),
        ("TIME,AMT (mmol)\n0,1", "AMT is in mmol"),
        ("TIME (months)\n1", "TIME is in months"),
        ("TIME,DV (nmol/L)\n1,1", "DV is in nmol/L"),
        ("TIME,DV (ng/mL),LLOQ (nM)\n1,1,1", "LLOQ is in nM"),
        ("TIME,Amount (tablets)\n0,2", r"tablets, which is not a known unit.*Amount=AMT \(mg\)"),
        ("TIME,DV,LLOQ (ng/mL)\n1,1,1", "its DV states no unit"),
        ("TIME,AMT,II,ADDL\n8:00,1,12,1", "unit of II is in doubt"),
    ],
)
def test_a_conversion_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(EtascopeError, match=cause):
        converted(tmp_path, text, "day")


@pytest.mark.parametrize("heading", ["Minutes", "time_min"])
def test_a_renamed_column_keeps_the_unit_in_its_name(heading):
    events = read_events(pd.DataFrame({heading: [90]}), columns={heading: "TIME"})
    assert for_model(events, model_in())["TIME"] == 1.5


def test_python_is_warned_of_a_conversion(tmp_path):
    (tmp_path / "events.csv").write_text("Minutes (min)\n90")
    with pytest.warns(UserWarning, match="TIME is converted from min to h"):
        events = read_events(tmp_path / "events.csv", columns={"Minutes (min)": "TIME"}, model=model_in())
    assert events["TIME"] == 1.5
