"""Workbooks, transport files and clock times read like the plain table."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart

from etascope import EtascopeError, parse_model, read_events, simulate
from etascope.dosing.measured import measured
from etascope.formats.exports.dataset_file import write_dataset
from etascope.simulation.dataset import Dataset
from support import function

FRAME = pd.DataFrame(
    {"ID": ["a", "a", "b"], "TIME": [0, 1 / 3, 0], "AMT": [1500, np.nan, 100], "DV": [np.nan, 2.125, np.nan]}
)


def read(tmp_path, text, **options):
    (tmp_path / "events.csv").write_text(text)
    return read_events(tmp_path / "events.csv", **options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.XLSX", lambda path: FRAME.to_excel(path, index=False, startrow=2, engine="openpyxl")),
        ("a.xpt", lambda path: pyreadstat.write_xport(FRAME, path)),
        ("a.parquet", FRAME.to_parquet),
        ("a.parquet", FRAME.set_index("ID").to_parquet),
    ],
)
def test_each_format_reads_like_the_frame(tmp_path, name, write):
    write(tmp_path / name)
    events = read_events(tmp_path / name)
    assert events.ids == ("a", "b")
    np.testing.assert_allclose(events["TIME"], FRAME.TIME, rtol=1e-15)
    np.testing.assert_array_equal(events["AMT"], [1500, 0, 100])
    np.testing.assert_array_equal(events["DV"], FRAME.DV)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xpt", "a.parquet", "a.xls"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a table")
    with pytest.raises(EtascopeError, match=name):
        read_events(tmp_path / name)


def test_a_sheet_is_chosen_only_where_there_is_no_doubt(tmp_path):
    rows = [["TIME", "AMT"], [0, 5], [2]]
    assert len(read_events(workbook(tmp_path / "a.xlsx", Notes=[["Hello"]], Data=rows))) == 2
    path = workbook(tmp_path / "b.xlsx", First=rows, Second=rows[:2])
    with pytest.raises(EtascopeError, match="First, Second"):
        read_events(path)
    assert len(read_events(path, sheet="Second")) == 1


@pytest.mark.parametrize(("cell", "where"), [("=1+1", "cell A3"), ("#REF!", "line 3")])
def test_a_formula_without_a_result_is_not_a_missing_value(tmp_path, cell, where):
    with pytest.raises(EtascopeError, match=where):
        read_events(workbook(tmp_path / "a.xlsx", Data=[["AMT", "TIME"], [5, 0], [cell, 1]]))


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


@pytest.mark.parametrize(
    ("cell", "amount"),
    [
        (b'<c r="A3"><f>1+1</f><v>2</v></c>', 2),
        (b'<c r="A3"><f t="shared" si="0"/><v>0.5</v></c>', 0.5),
        (b'<c r="A3" t="str"><f>""</f><v></v></c>', 0),
        (b'<c r="A3"><f t="shared" si="0"/></c>', None),
        (b'<c r="A3"><f>1+1</f><v></v></c>', None),
        (b'<c r="A3"><f>1+1</f><v>0</v></c>', None),  # In a workbook that asks to be calculated.
    ],
)
def test_a_formula_counts_only_with_its_stored_result(tmp_path, cell, amount):
    path = workbook(tmp_path / "a.xlsx", Data=[["AMT", "TIME"], [5, 0], [77, 1]])
    rewritten(path, b'<c r="A3" t="n"><v>77</v></c>', cell)
    if amount is None:
        with pytest.raises(EtascopeError, match="cell A3: the formula has no stored result"):
            read_events(path)
    else:
        assert read_events(path)["AMT"].tolist() == [5, amount]


def test_a_chart_on_a_sheet_of_its_own_is_passed_over(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", Data=[["TIME"], [2]]))
    book.create_chartsheet("Figure", 0).add_chart(BarChart())
    book.save(path)
    assert read_events(path)["TIME"] == 2


def test_an_error_cell_is_not_an_id(tmp_path):
    with pytest.raises(EtascopeError, match="line 3, column ID: #REF!"):
        read_events(workbook(tmp_path / "a.xlsx", Data=[["ID", "TIME"], [1, 0], ["#REF!", 1]]))


@pytest.mark.parametrize(
    ("cells", "where"), [("C4:C5", "line 5, column AMT"), ("B4:C4", "line 4, column TIME")]
)
def test_a_title_may_be_merged_but_not_the_data(tmp_path, cells, where):
    rows = [[None, "Study 7"], [], [None, "TIME", "AMT"], [None, 0, 5], [None, 12]]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", Data=rows))
    book["Data"].merge_cells("B1:C2")
    book.save(path)
    assert read_events(path).lines.tolist() == [4, 5]
    book["Data"].merge_cells(cells)
    book.save(path)
    with pytest.raises(EtascopeError, match=f"{where}: cells are merged"):
        read_events(path)


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_held(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "TIME", 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(EtascopeError, match="row 1048576 and column XFD; the limit"):
        read_events(tmp_path / "a.xlsx")


def test_durations_are_elapsed_hours(tmp_path):
    frame = pd.DataFrame({"TIME": pd.to_timedelta(["30min", "36h"]), "AMT": [5, None]})
    frame.assign(DUR=pd.to_timedelta(["15min", None])).to_parquet(tmp_path / "a.parquet")
    events = read_events(tmp_path / "a.parquet")
    assert (events["TIME"].tolist(), events["DUR"].tolist()) == ([0.5, 36], [0.25, 0])
    assert read_events(frame).units == {"TIME": "h"} and frame.TIME.dtype.kind == "m"


def test_a_workbooks_own_dates_and_times(tmp_path):
    rows = [
        ["Date", "Time"],
        [datetime.date(2024, 3, 4), datetime.time(20)],
        [datetime.date(2024, 3, 5), datetime.time(8, 30)],
    ]
    assert read_events(workbook(tmp_path / "a.xlsx", Data=rows))["TIME"].tolist() == [0, 12.5]


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("DATE,TIME", "%Y-%m-%d,%H:%M"),
        ("Date,Time", "%d-%b-%Y,%I:%M %p"),
        ("DATE,TIME", "%d%b%y,%H:%M:%S"),
        ("DATE,TIME", '"%B %d, %Y",%H:%M'),
        ("DMY,TIME", "%d.%m.%Y,%H:%M"),
        ("MDY,TIME", "%m/%d/%y,%H:%M"),
        ("TIME", "%Y-%m-%dT%H:%M:%S+01:00"),
        ("DATETIME", "%d%b%Y:%H:%M"),
        ("DMY", "%d/%m/%Y %H:%M"),
    ],
)
@given(start=st.integers(0, 1_000_000), gaps=st.lists(st.integers(0, 100_000), min_size=1, max_size=4))
def test_clock_times_become_hours(header, spelling, start, gaps):
    minutes = np.cumsum([0, *gaps])
    first = datetime.datetime(2023, 1, 1) + datetime.timedelta(minutes=start)
    rows = [(first + datetime.timedelta(minutes=each)).strftime(spelling) for each in minutes.tolist()]
    frame = pd.read_csv(io.StringIO("\n".join([header, *rows])), dtype=str)
    np.testing.assert_allclose(read_events(frame)["TIME"], minutes / 60, atol=1e-8)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("ID,TIME\n1,8:00\n1,9:30\n2,7:00\n2,31:00", [0, 1.5, 0, 24]),
        ("DATE,TIME\n12/03/2024,08:00\n13/03/2024,08:00", [0, 24]),
        ("DATE,TIME\n03/04/2024,08:00\n03/04/2024,09:00", [0, 1]),
        ("Day,TIME\n1,08:00\n2,09:00", [0, 25]),
        ("DATE,TIME\n1,20:00\n2,08:00", [0, 12]),
        ("DATE,TIME\n2024-01-01,0\n2024-01-03,48", [0, 48]),
        ("TIME\n2024-03-31T01:00+01:00\n2024-03-31T03:00+02:00", [0, 1]),
    ],
)
def test_times_that_leave_no_doubt(tmp_path, text, hours):
    assert read(tmp_path, text)["TIME"].tolist() == hours


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("DATE,TIME\n03/04/2024,08:00\n04/04/2024,08:00", "line 3.*day or the month.*DMY or MDY"),
        ("DATE,TIME\n13/04/2024,08:00\n04/14/2024,08:00", "not a date like the others"),
        ("DATE,TIME\n2024-01-01,08:00\n,09:00", "line 3: the date is missing"),
        ("DATE,TIME\n2024-03-04,8\n2024-03-05,9.5", "line 3: the date changes"),
        ("TIME\n20:00\n08:00", "line 3: the clock goes back"),
        ("TIME\n08:00\n9.5", "line 3: among clock times"),
        ("DATE,TIME\n2024-01-01,20\n2024-01-02,8", "line 3: the date changes"),
    ],
)
def test_times_in_doubt_are_refused(tmp_path, text, cause):
    with pytest.raises(EtascopeError, match=cause):
        read(tmp_path, text)


def test_columns_can_be_renamed_and_left_out(tmp_path):
    events = read(tmp_path, "Hours,Dose,AMT\n1,5,x", columns={"Hours": "TIME", "Dose": "AMT", "AMT": ""})
    assert (events["TIME"], events["AMT"]) == (1, 5)


def test_values_below_the_limit(tmp_path):
    data = measured(read(tmp_path, "TIME;DV\n1;BLQ\n2;< 0,05\n3;<LLOQ\n4;1,5\n5;."))
    np.testing.assert_array_equal(data.values, [np.nan, 0.05, np.nan, 1.5, np.nan])
    assert data.is_below.tolist() == [True, True, True, False, False]
    with pytest.raises(EtascopeError, match="line 2: in DV"):
        measured(read(tmp_path, "TIME,DV\n1,haemolysed"))


def test_ids_come_back_from_an_export_as_they_were(tmp_path):
    model = parse_model(function("a <- 1", "y <- a"))
    run = simulate(model, read(tmp_path, "ID,TIME\n01,1\n001,1\n=1+1,1"))
    write_dataset(Dataset(run), tmp_path / "out.csv")
    assert read_events(tmp_path / "out.csv").ids == ("01", "001", "=1+1")
    run = simulate(model, read(tmp_path, "ID,TIME\n01,1\n001,1"))
    write_dataset(Dataset(run), tmp_path / "out.csv", for_nonmem=True)
    assert len(read_events(tmp_path / "out.csv").ids) == 2


def test_a_sample_on_a_dose_row_and_a_covariates_unit_are_pointed_out(tmp_path):
    model = parse_model("d/dt(a) <- -a / WT\ny <- a")
    notes = " ".join(simulate(model, read(tmp_path, "TIME,AMT,DV,WT (g)\n0,5,9,154\n1,.,2,154")).notes)
    assert "Dose rows that have a DV: 1." in notes and "WT is in g" in notes
