"""The unit of entry and the spelling of a table change no answer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etascope import fitting, parse_model, read_events, simulate
from etascope.dosing.table_units import for_model
from etascope.formats.exports.dataset_file import write_dataset
from etascope.simulation.dataset import Dataset
from formats.event_tables import BY_WEIGHT, left_of, model_text, predictions

# How many of each unit make one of the model's.
PER_UNIT = {
    "TIME": {"h": 1, "min": 60, "days": 1 / 24, "Hours": 1},
    "AMT": {"mg": 1, "µg": 1e3, "g": 1e-3, "MCG": 1e3},
    "DV": {"mg/L": 1, "ng/mL": 1e3, "ug/ml": 1, "mg/dL": 0.1},
    "WT": {"kg": 1, "lb": 1 / 0.45359237, "g": 1e3},
}
TIMES = np.array([0, 3, 7, 15.0])
# Each subject has one infusion of 100 mg over 2 h, and a second 12 h later.
LEFT = 50 / 0.1 * (left_of(1, TIMES[1:] - 2) - left_of(1, TIMES[1:]))
LEFT[-1] += 50 / 0.1 * (left_of(1, 1) - left_of(1, 3))
EXPECTED = np.concatenate([LEFT * 70 / 50, LEFT * 70 / 80])
STUDY = pd.DataFrame(
    {
        "ID": np.repeat([1, 2], 4),
        "TIME": np.tile(TIMES, 2),
        "AMT": np.tile([100, 0, 0, 0], 2),
        "RATE": np.tile([50, 0, 0, 0], 2),
        "II": np.tile([12, 0, 0, 0], 2),
        "ADDL": np.tile([1, 0, 0, 0], 2),
        "DV": np.insert(EXPECTED * [1.01, 0.98, 1.02, 0.99, 1.03, 0.97], [0, 3], np.nan),
        "WT": np.repeat([50, 80], 4),
    }
)

units = st.fixed_dictionaries({name: st.sampled_from(list(each)) for name, each in PER_UNIT.items()})
styles = st.sampled_from(["brackets", "row", "columns"])


def in_units(chosen, style):
    per = {name: PER_UNIT[name][unit] for name, unit in chosen.items()}
    per |= {"II": per["TIME"], "RATE": per["AMT"] / per["TIME"]}
    frame = STUDY.assign(**{name: STUDY[name] * factor for name, factor in per.items()})
    if style == "brackets":
        return frame.rename(columns={name: f"{name} ({unit})" for name, unit in chosen.items()})
    if style == "row":
        return pd.concat([pd.DataFrame([chosen]), frame.astype(object)])[frame.columns]
    return frame.assign(**{f"{name}U": unit for name, unit in chosen.items()})


@settings(max_examples=40, derandomize=True, deadline=None)
@given(units, styles)
def test_the_unit_of_entry_changes_no_prediction_and_no_observation(chosen, style):
    events = read_events(in_units(chosen, style))
    np.testing.assert_allclose(predictions(events, BY_WEIGHT), EXPECTED, rtol=1e-9)
    twice = for_model(for_model(events, parse_model(BY_WEIGHT)), parse_model(BY_WEIGHT))
    for name in ("TIME", "AMT", "RATE", "II", "DV", "WT"):
        np.testing.assert_allclose(twice[name], STUDY[name], rtol=1e-12)


def test_the_unit_of_entry_changes_no_fit():
    chosen = {"TIME": "min", "AMT": "g", "DV": "ng/mL", "WT": "lb"}
    plain, other = (
        fitting.fit(parse_model(BY_WEIGHT), read_events(frame))
        for frame in (STUDY, in_units(chosen, "columns"))
    )
    assert other.result.estimates[0].value == pytest.approx(0.1, rel=0.03)
    assert other.result.ofv == pytest.approx(plain.result.ofv, abs=1e-6)
    np.testing.assert_allclose(other.events["DV"], STUDY.DV)


def test_clock_times_reach_a_model_in_days():
    frame = pd.DataFrame({"TIME": ["8:00", "20:00"], "AMT": [100, 0]})
    np.testing.assert_allclose(predictions(read_events(frame), model_text(time="day")), left_of(100, [0.5]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    columns=st.permutations(list(STUDY.columns)),
    order=st.permutations(range(4)),
    amount=st.sampled_from(["AMT", "amt", "Amount"]),
    subject=st.sampled_from(["ID", "id", "USUBJID", "Subject"]),
    separator=st.sampled_from(",;\t|"),
    missing=st.sampled_from(["", ".", "NA"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    extra=st.sets(st.sampled_from(["RACE", "SITE", "DOSE", "Größe", "OCC", "VISIT", "ANALYTE", "TRT"])),
)
def test_the_spelling_of_a_table_changes_no_prediction(
    tmp_path_factory, columns, order, amount, subject, separator, missing, encoding, extra
):
    frame = STUDY.iloc[[*order, *(4 + at for at in order)]][columns].assign(**dict.fromkeys(sorted(extra), 2))
    frame = frame.assign(AMT=frame.AMT * 1000, RATE=frame.RATE * 1000)
    path = tmp_path_factory.mktemp("table") / "events.txt"
    frame.rename(columns={"AMT": f"{amount} (µg)", "ID": subject}).to_csv(
        path,
        sep=separator,
        na_rep=missing,
        encoding=encoding,
        index=False,
        decimal="," if separator == ";" else ".",
    )
    np.testing.assert_allclose(predictions(read_events(path), BY_WEIGHT), EXPECTED, rtol=1e-9)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.xpt"])
def test_a_simulated_data_set_reads_back(tmp_path, name):
    text = model_text("tau <- 12\ndur1 <- 2\nd/dt(central) <- -k * central\ncp <- central")
    frame = pd.DataFrame(
        {
            "PERIOD": [1, 1, 2, 1, 1, 2, 2],
            "TIME": [0, 0, 0, 2, 2, 2, 90],
            "AMT": [50, 50, 30, 0, 0, 0, 0],
            "TABLET": [1, 2, 1, 0, 0, 0, 0],
        }
    )
    run = simulate(parse_model(text), read_events(frame), typical=True, lloq=0.5)
    write_dataset(Dataset(run, keep=["tau", "dur1"]), tmp_path / name)
    events = read_events(tmp_path / name, model=parse_model(text))
    np.testing.assert_allclose(
        predictions(events, text), left_of(np.array([100, 100, 30, 30]), [2, 2, 2, 90])
    )
